"""Measuring a cell, or carrying on with it."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import evoke
from benchmarks.paper import records
from benchmarks.paper.cells import UNCAPPED, Cell, split
from benchmarks.paper.datasets import Example
from benchmarks.paper.experiments import SELECTIONS
from benchmarks.paper.records import Record, Scored
from benchmarks.paper.robenc import RobEnc


def kept(cell: Cell) -> Record | None:
    record = records.find(cell.setup.output, cell.blank.name)
    return record if record and not record.failure else None


def measure(cell: Cell) -> Record:
    """Nothing that was paid for is asked again."""
    record = kept(cell) or cell.blank.model_copy(update=_search(cell) if cell.searches else _fixed_prompt(cell))
    records.save(cell.setup.output, record)
    return record


def _evaluate(cell: Cell, rows: list[Example], prompts: Sequence[Any] = (), **changes: Any) -> Any:
    store, options = cell.setup.output / "store", cell.student | changes
    return evoke.evaluate(cell.as_task(rows), cell.setup.model, prompts, store=store, max_calls=UNCAPPED, **options)


def _scored(row: Any, outcome: Any) -> Scored:
    return Scored(inputs=row.inputs, group=row.group, reply=outcome.response, score=outcome.score)


def _fixed_prompt(cell: Cell) -> dict[str, Any]:
    rows = cell.sides[1]
    found = _evaluate(cell, _encoded(cell), typos=False) if cell.method == "robenc" else _evaluate(cell, rows)
    return {
        "calls": found.usage.calls,
        "rows": list(map(_scored, found.rows, found.scores[0].outcomes)),
        "messages": [{"role": "system", "content": cell.instruction}],
        "remark": " ".join(found.notes),
    }


def _encoded(cell: Cell) -> list[Example]:
    """The attacked rows that the undefended prompt got, encoded with a vocabulary of all the clean training rows."""
    encoder = RobEnc(text for each in split(cell.data.examples, cell.seed)[0] for text in each.inputs.values())
    return [
        replace(example, inputs={name: encoder.encode(text) for name, text in attacked.inputs.items()})
        for example, attacked in zip(cell.sides[1], measure(cell.using("format")).rows, strict=True)
    ]


def _search(cell: Cell) -> dict[str, Any]:
    store, (train, test) = cell.setup.output / "store", cell.sides
    run = evoke.Run(cell.blank.name, store)
    if not store.exists() or run.name not in {each.run for each in evoke.runs(store)}:
        run.create(cell.as_task(train, test), cell.setup.model, **cell.student | cell.search)
    result = run.resume(concurrency=cell.setup.concurrency)
    found: dict[str, Any] = {"calls": result.usage.calls}
    could_not_induce = not result.history and result.usage.calls
    if result.status != "finished" and not could_not_induce:
        raise evoke.EvokeError(f"{run.name} is paused: {result.cause}")
    if len(result.held_out) < len(test):
        return found | {"failure": result.cause or "Its limit left held-out rows unmeasured: raise --max-calls."}
    start = "an induced prompt" if cell.instruction is None else "the prompt with the format named"
    rounds = f"{result.rounds} round{'s' * (result.rounds != 1)}"
    found |= {
        "rows": [_scored(each.row, each.best) for each in sorted(result.held_out, key=lambda each: each.row.id)],
        "messages": result.messages,
        "remark": " ".join([f"From {start}, {rounds}.", result.explanation, *result.notes]),
    }
    if cell.method in SELECTIONS:
        found["by_round"], calls = _by_round(cell, result)
        found["calls"] += calls
        rated = (each for each in result.history if each.rating is not None and each.score is not None)
        found["ratings"] = [(each.rating, each.score) for each in rated]
    return found


def _by_round(cell: Cell, result: evoke.Result) -> tuple[list[float], int]:
    """The held-out score of each round's best prompt, and the calls that it took beyond the verdict's."""
    candidates = {each.id: each for each in result.history}
    scores = {
        result.history[0].id: fmean(each.baseline.score for each in result.held_out),
        result.best: fmean(each.best.score for each in result.held_out),
    }
    calls = 0
    if between := list(dict.fromkeys(each.best for each in result.progress if each.best not in scores)):
        found = _evaluate(cell, cell.sides[1], [candidates[each].prompts for each in between])
        scores |= {each: measured.score for each, measured in zip(between, found.scores, strict=True)}
        calls = found.usage.calls
    return [scores[each.best] for each in result.progress], calls
