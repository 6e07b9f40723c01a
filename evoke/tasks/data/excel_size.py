"""Refuses a workbook that is small on disk and huge in memory."""

import re
import zipfile
from functools import cache
from pathlib import Path
from typing import IO
from xml.parsers import expat

from evoke.tasks.data.limits import MAX_BYTES, MAX_CELLS, check

CELL = re.compile(r"([A-Za-z]{1,7})([0-9]+)")


def check_unpacked_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise ValueError("it is another kind of archive")
        check(sum(part.file_size for part in archive.infolist()), MAX_BYTES, "bytes unpacked")
        size = _Size()
        for name in sorted(archive.namelist(), key=lambda name: "sharedstrings" not in name.lower()):
            if name.lower().endswith(".xml"):
                with archive.open(name) as part:
                    size.add(part)


class _Size:
    """Measures a workbook ahead of calamine, which fills a sheet's whole rectangle and copies shared strings."""

    def __init__(self) -> None:
        self.shared: list[int] = []
        self.characters = self.cells = 0

    def add(self, part: IO[bytes]) -> None:
        self.height = self.width = self.row = self.column = 0
        self.is_shared = self.in_string = self.in_value = False
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.CharacterDataHandler = self._text
        parser.ParseFile(part)
        self.cells += self.height * self.width
        check(self.cells, MAX_CELLS, "cells, counted from A1 to the farthest value")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag = name.rpartition(":")[2]
        self.in_value = tag == "v"
        if tag == "si":
            self.in_string = True
            self.shared.append(0)
        elif tag == "row":
            self.row, self.column = int(attributes.get("r", self.row + 1)), 0
        elif tag == "c":
            self.is_shared = attributes.get("t") == "s"
            self.column += 1
            if place := CELL.fullmatch(attributes.get("r", "")):
                self.row, self.column = int(place[2]), _column_number(place[1])
        elif tag in ("v", "is"):
            self.height, self.width = max(self.height, self.row), max(self.width, self.column)

    def _text(self, text: str) -> None:
        if self.in_string:
            self.shared[-1] += len(text)
        elif self.in_value and self.is_shared and text.isdecimal() and int(text) < len(self.shared):
            self.characters += self.shared[int(text)]
            check(self.characters, MAX_BYTES, "bytes unpacked")


@cache
def _column_number(letters: str) -> int:
    return sum(26**place * (ord(letter) - ord("A") + 1) for place, letter in enumerate(reversed(letters.upper())))
