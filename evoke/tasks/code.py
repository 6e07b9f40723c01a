"""Naming a user's code so that another process can find it again."""

import importlib
import inspect
import sys
from functools import reduce
from pathlib import Path

from evoke.state.data import CodeRef
from evoke.state.errors import InputError
from evoke.tasks.fingerprint import fingerprint, is_users


def reference(obj: object) -> CodeRef:
    module = getattr(obj, "__module__", None) or type(obj).__module__
    attribute = getattr(obj, "__qualname__", None) or type(obj).__qualname__
    # An app or a partial does not know what it is called, so look for a module that holds it.
    places = [(module, attribute)] + [
        (holder, name)
        for holder in sorted(sys.modules)
        if is_users(holder)
        for name, value in list(getattr(sys.modules.get(holder), "__dict__", {}).items())
        if value is obj
    ]
    found = next((place for place in places if _leads_to(obj, *place)), None)
    return CodeRef(name=":".join(found or places[0]), importable=found is not None, fingerprint=fingerprint(obj))


def resolve(given: str | object) -> tuple[object, CodeRef]:
    """The object itself, or the one that a `module:attribute` string names."""
    if not isinstance(given, str):
        return given, reference(given)
    path, _, attribute = given.strip().partition(":")
    module = path.removeprefix("./").removesuffix(".py").replace("/", ".")
    if not all(part.isidentifier() for part in attribute.split(".")) or not module or module.startswith("."):
        raise InputError(f"{given!r} does not name code: write module:attribute, such as scoring:score for scoring.py.")
    # A console script, unlike `python`, does not look in the current directory.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, here)
    importlib.invalidate_caches()
    try:
        obj = reduce(getattr, attribute.split("."), importlib.import_module(module))
    except (Exception, SystemExit) as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise InputError(f"Cannot load {given} from {here} or the installed packages ({cause}).") from error
    return obj, CodeRef(name=given, importable=module != "__main__", fingerprint=fingerprint(obj))


def takes_two_arguments(function: object) -> bool:
    if not callable(function):
        return False
    try:
        inspect.signature(function).bind(None, None)
    except TypeError:
        return False
    except ValueError:  # compiled code may have no signature to check
        pass
    return True


def _leads_to(obj: object, module: str, attribute: str) -> bool:
    try:
        found = reduce(getattr, attribute.split("."), sys.modules[module])
    except (KeyError, AttributeError):
        return False
    # A module that was loaded straight from a file is in sys.modules, yet no other process would find it.
    package = module.partition(".")[0]
    return found is obj and package != "__main__" and any(finder.find_spec(package, None) for finder in sys.meta_path)
