"""The shape that every reader produces: named columns and numbered records."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

from evoke.state.errors import InputError
from evoke.tasks.data.columns import KNOWN, key
from evoke.tasks.data.limits import MAX_CELLS, MAX_LINES, MAX_ROWS, check
from evoke.tasks.data.text import as_text, plain, row_list

HEAD_ROWS = 50
"""How far down the header may stand."""


@dataclass
class Table:
    columns: list[str]
    records: list[tuple[int, dict[str, Any]]]
    notes: list[str] = field(default_factory=list)


def from_records(numbered: Iterable[tuple[int, Any]]) -> Table:
    names: dict[Any, str] = {}
    records = []
    for count, (number, item) in enumerate(numbered, 1):
        check(count, MAX_ROWS, "rows")
        record = item if isinstance(item, Mapping) else plain(item)
        if not isinstance(record, Mapping):
            kind = type(item).__name__
            raise InputError(f'Row {number} is of type {kind}. Give objects such as {{"text": ..., "label": ...}}.')
        names.update({name: as_text(name) for name in record if name not in names})
        if not all(_is_blank(value) for value in record.values()):
            records.append((number, {names[name]: value for name, value in record.items()}))
    return Table([name for name in dict.fromkeys(names.values()) if name], records)


def from_grid(grid: Iterable[Sequence[Any]], wanted: set[str]) -> Table:
    """Rows of cells from the top of a sheet. `wanted` holds the keys of the columns that the user named."""
    rows = ([as_text(cell) if cell != "" else "" for cell in row] for row in grid)
    head = list(islice(rows, HEAD_ROWS))
    if not any(map(any, head)):
        raise InputError(f"There is no header in the first {HEAD_ROWS} rows. Put the column names at the top.")
    top = find_header(head, wanted)
    header = head[top]
    table = Table([name for name in header if name], [])
    skipped = [number for number, row in enumerate(head[:top], 1) if any(row)]
    width, cells = _width(header), 0
    for number, row in enumerate(chain(head[top + 1 :], rows), top + 2):
        cells += len(row)
        check(cells, MAX_CELLS, "cells")
        check(number, MAX_LINES, "lines")
        if len(row) > len(header) and any(row[width:]):
            raise InputError(f"Row {number} has more fields than the header. Quote values that hold the separator.")
        record = {name: cell for name, cell in zip(header, row, strict=False) if name and cell}
        if row == header:
            skipped.append(number)
        elif record:
            table.records.append((number, record))
            check(len(table.records), MAX_ROWS, "rows")
    if skipped:
        table.notes.append(f"Took row {top + 1} as the header, and skipped titles or repeats in {row_list(skipped)}.")
    return table


def find_header(head: list[list[str]], wanted: set[str]) -> int:
    """The row that names the most familiar columns, or else the first that is as wide as the table."""
    widths = Counter(_width(row) for row in head if any(row))
    usual = max(widths, key=lambda width: (widths[width], width))
    wide = (at for at, row in enumerate(head) if _width(row) >= usual and _filled(row) >= min(usual, 2))
    first = next(wide, next(at for at, row in enumerate(head) if any(row)))

    def merit(at: int) -> tuple[bool, int, int]:
        row, names = head[at], familiar(head[at], wanted)
        # One familiar word in the midst of the data is a value, such as the label "question".
        starts_block = at == 0 or not any(head[at - 1])
        return at == first or names > 1 or (names == 1 and (starts_block or at < first)), names, names and _filled(row)

    return max([first, *range(len(head))], key=merit)


def familiar(row: Sequence[str], wanted: set[str]) -> int:
    """How many of the cells are usual column names, or ones that the user gave."""
    return sum(name in KNOWN or name in wanted for name in {key(cell) for cell in row if cell})


def _width(row: Sequence[str]) -> int:
    return max((at for at, cell in enumerate(row, 1) if cell), default=0)


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str | float) and not as_text(value))
