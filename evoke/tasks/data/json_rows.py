"""JSON and JSON Lines, told apart by what the file holds."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from evoke.state.errors import InputError
from evoke.tasks.data.limits import MAX_CELLS, check
from evoke.tasks.data.table import Table, from_records
from evoke.tasks.data.text import name_list

GAP = re.compile(r"[\s,\ufeff]*")


def read_json(text: str) -> Table:
    # An array is parsed whole, so its values are counted roughly first.
    check(sum(map(text.count, ",[{")), MAX_CELLS, "cells")
    values = _values(text)
    head = list(islice(values, 2))
    if len(head) == 1:
        return from_records(enumerate(unwrap(head[0][1]), 1))
    return from_records(chain(head, values))


def _values(text: str) -> Iterator[tuple[int, Any]]:
    """Each top-level value, with the line that it starts on."""
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_object)
    line, start, end = 1, 0, 0
    while (gap := GAP.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}, near {text[max(0, error.pos - 15) : error.pos + 15]!r}"
            raise InputError(f"The JSON that starts on line {line} is broken at {place}: {error.msg}.") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"The JSON that starts on line {line} cannot be read: {error}.") from None
        yield line, value


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        raise ValueError(f"an object repeats one of its keys ({name_list(name for name, _ in pairs)})")
    return value


def unwrap(value: Any) -> Iterable[Any]:
    """The records in a list, under a key such as "examples", keyed by id, or stored by column."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    parts = list(value.values())
    if all(isinstance(part, dict) for part in parts):
        if not all(name.isdigit() for part in parts for name in map(str, part)):
            return parts
        places = dict.fromkeys(place for part in parts for place in part)
        check(len(places) * len(parts), MAX_CELLS, "cells")
        return ({name: part.get(place) for name, part in value.items()} for place in places)
    tables = [name for name, part in value.items() if _is_table(part)]
    if len(tables) > 1:
        raise InputError(f"The data holds several lists of rows: {name_list(tables)}. Give one of them.")
    if tables:
        return list(value[tables[0]])
    if all(isinstance(part, list) for part in parts) and len({len(part) for part in parts}) == 1 < len(parts):
        return (dict(zip(value, cells, strict=True)) for cells in zip(*parts, strict=True))
    return [value]


def _is_table(value: Any) -> bool:
    is_records = isinstance(value, list) and bool(value) and isinstance(value[0], dict)
    return is_records and not {"role", "content"} <= value[0].keys()
