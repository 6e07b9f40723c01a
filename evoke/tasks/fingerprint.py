"""A hash of a user's code and of the plain values that it depends on.

It rests on source text, since bytecode differs between Python versions. Libraries count by name only.
"""

import ast
import dis
import inspect
import re
import sys
import sysconfig
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import partial
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType
from typing import Any, get_args

from pydantic import BaseModel

from evoke.state.base import digest

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_CHANGES = r"(?:\[[^\n=]*\] ?[-+|]?=(?!=)| ?[-+|]=|\.(?:append|add|extend|insert|update|setdefault|pop|clear)\()"


def fingerprint(obj: object) -> str:
    return digest(_Walk(obj).describe(obj))


def is_users(module: str | None) -> bool:
    """Whether a module is the user's own rather than an installed library."""
    file = str(getattr(sys.modules.get(module or ""), "__dict__", {}).get("__file__") or "")
    if not file:
        return (module or "").partition(".")[0] not in sys.stdlib_module_names
    return not (file.startswith(_STANDARD_LIBRARY) or "site-packages" in file or "dist-packages" in file)


class _Walk:
    def __init__(self, root: object) -> None:
        self.home = getattr(root, "__module__", None) if inspect.isroutine(root) or inspect.isclass(root) else None
        self.seen: dict[int, object] = {}

    def describe(self, obj: Any) -> object:
        """The object as JSON values."""
        if obj is None or isinstance(obj, str | int | float):
            return obj
        if isinstance(obj, bytes | Enum | PurePath | re.Pattern):
            return str(obj)
        if isinstance(obj, tuple):
            return [self.describe(item) for item in obj]
        if isinstance(obj, set | frozenset):
            return sorted(digest(self.describe(item)) for item in obj)
        if id(obj) in self.seen:
            return "seen"
        self.seen[id(obj)] = obj
        return self.describe(self._parts(obj))

    def _parts(self, obj: Any) -> object:
        if isinstance(obj, list):
            return tuple(obj)
        if isinstance(obj, dict):
            return tuple(obj.items())
        if isinstance(obj, partial):
            return obj.func, obj.args, obj.keywords
        if isinstance(obj, MethodType):
            return obj.__func__, obj.__self__
        if isinstance(obj, FunctionType):
            return self._function(obj) if self._follows(obj) else obj.__name__
        if isinstance(obj, type):
            return self._class(obj) if self._follows(obj) else obj.__name__
        if inspect.isbuiltin(obj) or inspect.ismodule(obj):
            return obj.__name__
        return self._instance(obj)

    def _follows(self, obj: object) -> bool:
        return obj.__module__ == self.home or is_users(obj.__module__)

    def _function(self, function: FunctionType) -> object:
        function = inspect.unwrap(function) if isinstance(inspect.unwrap(function), FunctionType) else function
        code = function.__code__
        steps = list(_instructions(code))
        names = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"} & function.__globals__.keys()
        values = {name: function.__globals__[name] for name in names}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # not assigned yet
                values[name] = cell.cell_contents
        for step in steps:
            if step.opname in ("STORE_GLOBAL", "STORE_DEREF"):
                values.pop(step.argval, None)
        source = _lambda_source(code) if code.co_name == "<lambda>" else _source(code)
        # Code typed at a prompt has no source.
        body = source or tuple((step.opname, step.argval) for step in steps)
        return body, function.__defaults__, function.__kwdefaults__, _settings(values, source)

    def _class(self, cls: type) -> object:
        source = _source(cls)
        members = [getattr(member, "__func__", member) for member in vars(cls).values()]
        methods = [m for m in members if isinstance(m, FunctionType) and m.__qualname__.startswith(cls.__qualname__)]
        # From Python 3.14 annotations are a function too, which closes over the class's whole namespace.
        methods = [method for method in methods if method.__name__ != "__annotate__"]
        fields = cls.model_fields if issubclass(cls, BaseModel) else {}
        return (
            source or (cls.__name__, [(name, repr(field.metadata), field.default) for name, field in fields.items()]),
            [method for method in methods if not source or _source(method.__code__)],
            [_classes_in(field.annotation) for field in fields.values()],
            cls.__bases__,
        )

    def _instance(self, obj: Any) -> object:
        kind = type(obj)
        bases = {base.__name__ for base in kind.__mro__}
        if "BaseLanguageModel" in bases:
            return kind, *(getattr(obj, name, None) for name in ("model_name", "model", "temperature"))
        if "CompiledStateGraph" in bases:
            graph = obj.builder
            nodes = {name: node.runnable for name, node in graph.nodes.items()}
            routes = [(start, way.path, way.ends) for start, ways in graph.branches.items() for way in ways.values()]
            return nodes, graph.edges, graph.waiting_edges, routes
        if "Pregel" in bases:
            return {name: node.bound for name, node in obj.nodes.items()}
        if self._follows(kind):
            return kind, _settings(getattr(obj, "__dict__", {}), _source(kind))
        if isinstance(obj, BaseModel):
            given = obj.model_fields_set - {"callbacks", "config"}
            return kind, [(name, getattr(obj, name)) for name in sorted(given)]
        # Wrappers: LangChain's and LangGraph's around a function, tool nodes, and functools' caches.
        held = getattr(obj, "__dict__", {})
        wrapped = (held.get(name) for name in ("_tools_by_name", "func", "afunc", "__wrapped__"))
        return kind, next(filter(None, wrapped), None)


def _settings(values: Mapping[str, object], source: str) -> object:
    """The values that the code only reads. Its counters and caches change as it runs, and are left out."""
    return [(name, values[name]) for name in sorted(values) if not re.search(rf"\b{re.escape(name)}{_CHANGES}", source)]


def _classes_in(annotation: object) -> object:
    return [_classes_in(part) for part in get_args(annotation)] or annotation


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    for step in dis.get_instructions(code):
        yield from _instructions(step.argval) if isinstance(step.argval, CodeType) else [step]


def _source(obj: CodeType | type) -> str:
    try:
        return textwrap.dedent(inspect.getsource(obj)).strip()
    except (OSError, TypeError):
        return ""


def _lambda_source(code: CodeType) -> str:
    """The lambda alone: `inspect` gives whole lines, which may hold other lambdas and unrelated arguments."""
    with suppress(OSError, SyntaxError, ValueError):
        text = "".join(inspect.findsource(code)[0])
        last = max((line, column) for _, line, _, column in code.co_positions() if line and column)
        around = [
            node
            for node in ast.walk(ast.parse(text))
            if isinstance(node, ast.Lambda)
            and node.lineno == code.co_firstlineno
            and (node.body.lineno, node.body.col_offset) < last <= (node.end_lineno or 0, node.end_col_offset or 0)
        ]
        return ast.get_source_segment(text, max(around, key=lambda node: node.col_offset)) or ""
    return _source(code)
