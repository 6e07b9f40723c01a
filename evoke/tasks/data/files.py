"""Opens a file with the reader that suits its content."""

import codecs
import math
import re
from pathlib import Path

from evoke.state.errors import InputError
from evoke.tasks.data.delimited import read_delimited
from evoke.tasks.data.json_rows import read_json
from evoke.tasks.data.limits import MAX_BYTES, check
from evoke.tasks.data.parquet import read_parquet
from evoke.tasks.data.table import Table

WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
MOST_CHAOS = 0.2  # the library's default measure of text that is garbled
JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')


def read_file(path: Path, encoding: str | None, sheet: str | None, wanted: set[str]) -> Table:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file. Give the path of a data file.")
        check(path.stat().st_size, MAX_BYTES, "bytes")
        with path.open("rb") as file:
            magic = file.read(4)
        if not magic:
            raise InputError(f"{path} is empty.")
        if magic in WORKBOOKS:
            from evoke.tasks.data.excel import read_excel

            return read_excel(path, sheet, wanted)
        if magic.startswith(b"\x1f\x8b"):
            raise InputError(f"{path} is compressed. Unpack it first.")
        return read_parquet(path) if magic == b"PAR1" else _read_text(path, encoding, wanted)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _read_text(path: Path, encoding: str | None, wanted: set[str]) -> Table:
    codec = encoding or _encoding(path)
    try:
        file = path.open(encoding="utf-8-sig" if codecs.lookup(codec).name == "utf-8" else codec)
    except LookupError:
        raise InputError(f"There is no encoding {codec!r}. Give --encoding a name such as utf-8 or cp1251.") from None
    try:
        with file:
            start = file.read(1000)
            if "\0" in start[:4]:
                raise UnicodeError
            is_json = path.suffix.lower() in (".json", ".jsonl", ".ndjson") or JSON_START.match(start)
            file.seek(0)
            table = read_json(file.read()) if is_json else read_delimited(file, wanted)
    except UnicodeError:
        raise InputError(f"{path} is not {codec} text. Name its encoding with --encoding.") from None
    if codec == "cp1252" and not encoding:
        table.notes.insert(0, "Read the file as Windows-1252. If its letters look wrong, give --encoding.")
    return table


def _encoding(path: Path) -> str:
    from charset_normalizer import from_path

    # The library's own ranking puts Windows-1252 above valid UTF-8 that is rich in symbols, so rank by ENCODINGS.
    matches = from_path(path, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    match = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if match is None or (match.encoding == "cp1252" and match.chaos > MOST_CHAOS):
        raise InputError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text. Name its encoding with --encoding.")
    return match.encoding
