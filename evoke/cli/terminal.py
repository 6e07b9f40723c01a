"""Where output goes. Rows, prompts and replies pass through here, and stay text."""

import io
import json
import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

PIPED_WIDTH = 200
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str, style: str = "") -> Text:
    """With every character that could command a terminal spelled out."""
    return Text(_CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n")), style)


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """The reader has gone, as `head` does. That is no reason to break off a run."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


class Screen:
    def __init__(self, stream: TextIO) -> None:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
        self.console = _Console(file=stream, markup=False, emoji=False, highlight=False)
        if not self.console.is_terminal:
            self.console.width = PIPED_WIDTH

    def say(self, text: str = "", style: str = "") -> None:
        """Prose, which a terminal wraps between words."""
        self.console.print(plain(text, style), soft_wrap=not self.console.is_terminal)

    def verbatim(self, text: str, style: str = "") -> None:
        """Text that may be copied, so it gains no line break."""
        self.console.print(plain(text, style), soft_wrap=True)

    def heading(self, text: str, style: str = "") -> None:
        self.say()
        self.say(text, f"bold {style}")

    def diff(self, text: str) -> None:
        """A unified diff, with its signs in a margin of their own."""
        table = Table.grid(Column(width=2), Column(overflow="fold"))
        for line in text.split("\n")[1:]:
            sign, rest = (" ", "...") if line.startswith("@@") else (line[:1], line[1:])
            table.add_row(plain(sign), plain(rest), style={"+": "green", "-": "red"}.get(sign, "dim"))
        self._print_trimmed(table)

    def table(
        self, rows: Iterable[Sequence[str]], header: Sequence[str] = (), indent: int = 0, *, wrap: bool = True
    ) -> None:
        cells = [[plain(cell) for cell in row] for row in rows]
        table = Table(box=None, show_header=bool(header), pad_edge=False, header_style="bold")
        for title in header or [""] * max(map(len, cells), default=0):
            table.add_column(plain(title), overflow="fold", style="" if header or table.columns else "dim")
        for row in cells:
            table.add_row(*row)
        self._print_trimmed(Padding(table, (0, 0, 0, indent), expand=False), None if wrap else sys.maxsize)

    def columns(self, columns: dict[str, list[str]], indent: int = 0, *, wrap: bool = True) -> None:
        """A table by its columns, less the empty ones."""
        if filled := {title: cells for title, cells in columns.items() if any(cells)}:
            self.table(zip(*filled.values(), strict=True), list(filled), indent, wrap=wrap)

    def _print_trimmed(self, table: RenderableType, width: int | None = None) -> None:
        layout = self.console.options.update_width(width or self.console.width)
        for segments in self.console.render_lines(table, layout, pad=False):
            line = Text.assemble(*((each.text, each.style or "") for each in segments))
            line.rstrip()
            self.console.print(line, soft_wrap=True)


class Terminal:
    """`log` takes progress and errors. `out` takes the answer, unless JSON has standard output to itself."""

    def __init__(self, stdout: TextIO, *, as_json: bool) -> None:
        self.stdout, self.as_json = stdout, as_json
        self.log = Screen(sys.stderr)
        self._answer = Screen(stdout)
        self.out = self.log if as_json else self._answer

    @property
    def interactive(self) -> bool:
        return not self.as_json and bool(sys.stdin and sys.stdin.isatty()) and self.log.console.file.isatty()

    def send_json(self, answer: dict[str, Any]) -> None:
        if self.as_json:
            self._send(json.dumps(answer, indent=2) + "\n")

    def send_exactly(self, text: str) -> None:
        """As UTF-8 with nothing added, unless a person is reading."""
        if self.stdout.isatty():
            self.out.verbatim(text)
        else:
            self._send(text)

    def _send(self, text: str) -> None:
        try:
            self.stdout.buffer.write(text.encode())
            self.stdout.flush()
        except BrokenPipeError:
            self._answer.console.on_broken_pipe()
