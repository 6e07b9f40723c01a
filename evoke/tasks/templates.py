"""What an edit must leave alone: a prompt's variables and its frozen passages."""

import re
from collections.abc import Sequence
from string import Formatter

_FIELD = r"([^\W\d]\w*)(?:\.\w+|\[\w+\])*"
# Doubled braces are matched so as to be skipped. A format spec has no space, unlike `{name: string}`.
_PLACEHOLDER = re.compile(rf"\{{\{{|\{{{_FIELD}(?:![rsa])?(?::[<>^+,.\d]*[sdfg%]?)?\}}")


def variables(text: str) -> set[str]:
    """The names of the `{name}` placeholders. JSON and `{{escaped}}` braces are not placeholders."""
    return {name for name in _PLACEHOLDER.findall(text) if name}


def violation(original: str, edited: str, *, frozen: Sequence[str], templated: bool) -> str | None:
    """Why `edited` cannot take the place of `original`, or None if it can."""
    for passage in frozen:
        if passage in original and passage not in edited:
            start = " ".join(passage.split())
            return f'alters the frozen passage "{start[:40]}{"…" * (len(start) > 40)}"'
    before, after = variables(original), variables(edited)
    if before - after:
        return f"drops {_listed(before - after)}"
    if after - before and (templated or before):
        return f"invents {_listed(after - before)}"
    is_format_string = before or "{{" in original or "}}" in original
    if templated and is_format_string and (known := _fields(original)) is not None:
        fields = _fields(edited)
        if fields is None or fields - known - {(name, "", None) for name in before}:
            return "has braces that cannot be filled in: write literal ones as {{ and }}"
    return None


def _listed(names: set[str]) -> str:
    return ", ".join(f"{{{name}}}" for name in sorted(names))


def _fields(text: str) -> set[tuple[str, str | None, str | None]] | None:
    """What str.format would fill in, or None if it would fail. Parsed only: formatting can run attribute look-ups."""
    try:
        fields = {(name, spec, cast) for _, name, spec, cast in Formatter().parse(text) if name is not None}
    except ValueError:
        return None
    return fields if all(re.fullmatch(_FIELD, name) for name, _, _ in fields) else None
