"""What is kept of a cell, and which kept cells belong in one table."""

import time
from pathlib import Path

from pydantic import BaseModel

from benchmarks.paper.sources import write_whole


class Scored(BaseModel):
    inputs: dict[str, str]
    """As the model got them."""
    group: str
    reply: str
    score: float


class Record(BaseModel):
    name: str
    task: str
    method: str
    seed: int
    basis: str
    """Stands for the model, data and sizes. A task's methods are comparable only on one basis."""
    recipe: str
    """Stands for the basis and the method's settings. Only seeds of one recipe are averaged."""
    model: str
    train_rows: int
    test_rows: int
    floor: float
    """The share of held-out rows that the commonest training answer gets right."""
    used: float = 0

    failure: str | None = None
    calls: int = 0
    rows: list[Scored] = []
    messages: list[dict[str, str]] = []
    remark: str = ""
    by_round: list[float] = []
    """The held-out score of each round's best prompt, from round 0."""
    ratings: list[tuple[float, float]] = []
    """Each measured candidate's rating and training score."""


def find(output: Path, name: str) -> Record | None:
    path = output / "cells" / f"{name}.json"
    return Record.model_validate_json(path.read_bytes()) if path.exists() else None


def save(output: Path, record: Record) -> None:
    record.used = time.time()
    write_whole(output / "cells" / f"{record.name}.json", record.model_dump_json(indent=1).encode())


def current(output: Path) -> list[Record]:
    """For each task the cells of the basis last used, and for each method those of the recipe last used."""
    kept = [Record.model_validate_json(path.read_bytes()) for path in (output / "cells").glob("*.json")]
    kept.sort(key=lambda each: each.used)
    bases = {each.task: each.basis for each in kept}
    kept = [each for each in kept if each.basis == bases[each.task]]
    recipes = {(each.task, each.method): each.recipe for each in kept}
    return [each for each in kept if each.recipe == recipes[each.task, each.method]]


def finished(records: list[Record], task: str, method: str) -> list[Record]:
    return [each for each in records if (each.task, each.method) == (task, method) and not each.failure]
