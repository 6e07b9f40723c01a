"""CSV and TSV."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile, islice
from typing import Literal, TextIO

from evoke.state.errors import InputError
from evoke.tasks.data.limits import MAX_FIELD, MAX_LINES
from evoke.tasks.data.table import HEAD_ROWS, Table, familiar, find_header, from_grid

SEPARATORS = ",\t;|"
QUOTED = re.compile(r' *"(?:[^"]++|"")*+"\s*')
MAX_LINE = 4 * MAX_FIELD


def read_delimited(file: TextIO, wanted: set[str]) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FIELD))
    separator = max(SEPARATORS, key=lambda separator: _fit(file, separator, wanted))
    quoted = separator != "\t" or not _quotes_are_text(file)
    return from_grid(_rows(file, separator, quoted), wanted)


def _lines(file: TextIO) -> Iterator[str]:
    file.seek(0)
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), ""), 1):
        if len(line) > MAX_LINE:
            raise InputError(f"Line {number} is over the limit of {MAX_LINE:,} characters. Shorten it.")
        yield line


def _rows(file: TextIO, separator: str, quoted: bool) -> Iterator[list[str]]:
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    number = 1
    try:
        for row in csv.reader(_lines(file), delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True):
            yield row
            number += 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise InputError(
                f"Row {number} has a field over the limit of {MAX_FIELD:,} characters. Shorten it or close its quote."
            ) from None
        raise InputError(
            f'Row {number} has a stray or unclosed quote. Quote the whole value, and write a quote inside it as "".'
        ) from None


def _fit(file: TextIO, separator: str, wanted: set[str]) -> tuple[int, bool, float]:
    """How well a separator explains the top of the file: familiar names, several columns, even rows."""
    head = []
    with suppress(csv.Error):
        reader = csv.reader(_lines(file), delimiter=separator, skipinitialspace=True)
        for row in islice(reader, HEAD_ROWS):
            head.append([cell.strip() for cell in row[:1000]])
    if not any(map(any, head)):
        return 0, False, 0
    header, *body = filter(any, head[find_header(head, wanted) :])
    even = sum(len(row) == len(header) for row in body) / (len(body) or 1)
    return familiar(header, wanted), len(header) > 1 and even > 0.5, even


def _quotes_are_text(file: TextIO) -> bool:
    """Whether each line is one whole row and some quote is not a spreadsheet's, as in GLUE's files."""
    widths = set()
    stray = False
    for line in dropwhile(lambda line: "\t" not in line, islice(_lines(file), MAX_LINES)):
        if line.strip():
            widths.add(line.count("\t"))
        if not stray and '"' in line:
            stray = any('"' in cell and not QUOTED.fullmatch(cell) for cell in line.split("\t"))
    return stray and len(widths) == 1
