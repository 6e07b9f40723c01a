"""Rows, with what was wanted and what came."""

from collections.abc import Sequence

from evoke.cli.terminal import Screen
from evoke.cli.views.words import excerpt
from evoke.state.data import Row
from evoke.state.review import ShownRow


def as_shown(row: Row, response: str | None = None) -> ShownRow:
    return ShownRow(id=row.id, input=row.text, answers=row.answers, response=response)


def show_rows(screen: Screen, rows: Sequence[ShownRow], most: int | None, *, brief: bool = False) -> None:
    """`brief` cuts the inputs to about what one line has room for."""
    shown, room = rows[:most], max(30, screen.console.width - 36) if brief else 160
    columns = {
        "row": [str(row.id) for row in shown],
        "input": [excerpt(row.input, room) for row in shown],
        "answer": [excerpt(" | ".join(row.answers), 80) for row in shown],
        "reply": ["" if row.response is None else excerpt(row.response, 80) or "(empty)" for row in shown],
    }
    screen.columns(columns, indent=2)
    if shown and len(rows) > len(shown):
        screen.say(f"  and {len(rows) - len(shown):,} more", "dim")
