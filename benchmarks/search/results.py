"""Results kept as JSON lines, so that a rerun does only what is missing."""

import json
import sys
from collections.abc import Callable, Iterable
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, NamedTuple

Record = dict[str, Any]


class Key(NamedTuple):
    method: str
    task: str
    """A simulated world, or a data set and a model."""
    seed: int
    budget: int


def matches(method: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch(method, pattern) for pattern in patterns)


def collect(path: Path, keys: list[Key], measure: Callable[[Key], Record], redo: Iterable[str] = ()) -> list[Record]:
    """A record for each key. The file is only appended to, and a key's last line counts."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    lines = map(json.loads, path.read_text("utf-8").splitlines())
    known = {Key(*(record[name] for name in Key._fields)): record for record in lines}
    missing = [key for key in keys if key not in known or matches(key.method, redo)]
    for done, key in enumerate(missing):
        print(f"[{done + 1}/{len(missing)}]", *key, file=sys.stderr)
        known[key] = key._asdict() | measure(key)
        with path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(known[key]) + "\n")
    return [known[key] for key in keys]


def table(header: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    """In Markdown."""
    names = list(header)
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in [names, ["---"] * len(names), *rows])
