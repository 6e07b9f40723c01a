"""Turns a table into checked rows."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evoke.state.data import DataInfo, Row
from evoke.state.errors import InputError
from evoke.tasks.data.chat import flatten_chat
from evoke.tasks.data.choice import Choice, choose
from evoke.tasks.data.columns import key
from evoke.tasks.data.files import read_file
from evoke.tasks.data.layout import PLACEHOLDER, render
from evoke.tasks.data.limits import MAX_FIELD
from evoke.tasks.data.objects import read_objects
from evoke.tasks.data.text import as_text, fold, identity, name_list, plain, row_list


@dataclass(frozen=True)
class Dataset:
    rows: list[Row]
    info: DataInfo
    instruction: str | None
    """The system message that all rows of a chat file share."""
    notes: list[str]
    """Sentences worth showing to the user."""


def load(
    source: Any,
    *,
    inputs: Sequence[str] | None = None,
    target: str | None = None,
    template: str | None = None,
    group: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    answer_separator: str | None = None,
    needs_answers: bool = True,
) -> Dataset:
    """Reads a file, an iterable of dicts, a DataFrame or a Hugging Face dataset."""
    names = [inputs] if isinstance(inputs, str) else list(inputs or ())
    template = as_text(template) or None
    if isinstance(source, str | os.PathLike):
        wanted = {key(name) for name in (*names, target, group, *PLACEHOLDER.findall(template or "")) if name}
        table = read_file(Path(source).expanduser(), encoding, sheet, wanted)
    else:
        table = read_objects(source)
    if not table.records:
        raise InputError("The data has no rows. It needs column names, then one example a row.")
    if chat := flatten_chat(table):
        names, target = names or ([] if template else [chat.input]), target or chat.target
    choice = choose(table, names, target, template, group, needs_answers)

    rows = []
    while table.records:  # each record is freed as its row is made
        rows.append(_row(*table.records.pop(), choice, template, answer_separator))
    rows.reverse()
    _refuse_gaps([row.id for row in rows if not any(row.inputs.values())], "input", list(choice.inputs))
    if needs_answers:
        _refuse_gaps([row.id for row in rows if not row.answers], "answer", [choice.target or ""])
    info = DataInfo(
        rows=len(rows),
        inputs=list(choice.inputs),
        target=choice.target,
        fingerprint=_fingerprint(rows),
        template=template,
    )
    return Dataset(rows, info, chat.instruction if chat else None, table.notes + _conflicts(rows))


def _row(number: int, record: dict[str, Any], choice: Choice, template: str | None, separator: str | None) -> Row:
    try:
        inputs = {name: as_text(record.get(column)) for name, column in choice.inputs.items()}
        answers = _answers(record.get(choice.target), separator) if choice.target else ()
        group = as_text(record.get(choice.group)) if choice.group else ""
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"Row {number} has a value that cannot be written as text ({error}).") from None
    if max(map(len, (*inputs.values(), *answers, group))) > MAX_FIELD:
        raise InputError(f"Row {number} has a field over the limit of {MAX_FIELD:,} characters. Shorten it.")
    # Setting a fifth field grows Pydantic's record of them by half a kilobyte a row.
    grouped = {"group": group} if group else {}
    return Row(id=number, inputs=inputs, text=render(inputs, template), answers=answers, **grouped)


def _answers(cell: Any, separator: str | None) -> tuple[str, ...]:
    cell = plain(cell)
    if not isinstance(cell, list | tuple):
        cell = cell.split(separator) if separator and isinstance(cell, str) else [cell]
    return tuple(dict.fromkeys(filter(None, map(as_text, cell))))


def _refuse_gaps(numbers: list[int], what: str, columns: list[str]) -> None:
    if numbers:
        raise InputError(f"There is no {what} ({name_list(columns)}) in {row_list(numbers)}. Fill or delete each row.")


def _conflicts(rows: list[Row]) -> list[str]:
    """A note on identical inputs that no one reply can satisfy."""
    alike: dict[bytes, list[Row]] = {}
    for row in rows:
        if row.answers:
            alike.setdefault(identity(row.text), []).append(row)
    clashes = [
        row_list([row.id for row in same], most=5)
        for same in alike.values()
        if len(same) > 1 and not set.intersection(*(set(map(fold, row.answers)) for row in same))
    ]
    if not clashes:
        return []
    more = f"; and {len(clashes) - 5:,} more inputs" if len(clashes) > 5 else ""
    return [f"The same input has different answers in {'; '.join(clashes[:5])}{more}. All are kept."]


def _fingerprint(rows: list[Row]) -> str:
    total = hashlib.sha256()
    for row in rows:
        total.update(json.dumps([row.text, *row.answers]).encode())
    return total.hexdigest()[:32]
