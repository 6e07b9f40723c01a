"""A cell is one method on one task with one seed: its rows, its settings and its name."""

import hashlib
import json
import random
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

import evoke
from benchmarks.paper.datasets import Dataset, Example
from benchmarks.paper.experiments import ATTACKED, SEARCHES, SELECTIONS
from benchmarks.paper.records import Record

TRAIN_SHARE = 0.6
FRUGAL_CALLS = 1000
UNCAPPED = 10**9
"""For work that its rows and rounds bound already."""
PARAPHRASE = """\
Say the instruction below in other words. Keep its meaning, and add nothing to it.

<current_instruction>
{instruction}
</current_instruction>

Reply in this form:
<instruction>the reworded instruction</instruction>"""


@dataclass(frozen=True)
class Setup:
    model: str
    output: Path
    base_url: str | None
    rows: int | None
    start: str
    rounds: int
    candidates: int | None
    max_calls: int | None
    max_reply_tokens: int | None
    max_role_tokens: int | None
    concurrency: int


def split(examples: list[Example], seed: int) -> tuple[list[Example], list[Example]]:
    """Whole groups, 60 to 40, each side in random order. Made here so that baselines with no search share it."""
    chance, sizes = random.Random(seed), Counter(each.group for each in examples)
    training, room = set(), round(TRAIN_SHARE * len(examples))
    for group in sorted(sizes, key=lambda _: chance.random()):
        if sizes[group] <= room:
            training.add(group)
            room -= sizes[group]
    shuffled = sorted(examples, key=lambda _: chance.random())
    return [each for each in shuffled if each.group in training], [e for e in shuffled if e.group not in training]


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=vars).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Cell:
    task: str
    method: str
    seed: int
    data: Dataset
    setup: Setup

    @cached_property
    def sides(self) -> tuple[list[Example], list[Example]]:
        """The training and held-out rows, cut to --rows."""
        train, test = split(self.data.examples, self.seed)
        if rows := self.setup.rows:
            return train[: round(TRAIN_SHARE * rows)], test[: rows - round(TRAIN_SHARE * rows)]
        return train, test

    @property
    def searches(self) -> bool:
        return self.method in SEARCHES + SELECTIONS

    @property
    def instruction(self) -> str | None:
        """The prompt to measure or to start from. None if it is to be induced."""
        if self.searches and self.setup.start == "induced":
            return None
        own = self.data.instruction
        return own if self.method == "human" else f"{own}\n{self.data.answer_format}"

    def as_task(self, rows: list[Example], test: list[Example] | None = None) -> evoke.Task:
        def table(examples: list[Example]) -> list[dict[str, Any]]:
            return [each.inputs | {"answer": each.answers, "group": each.group} for each in examples]

        columns: dict[str, Any] = {"inputs": list(self.data.examples[0].inputs), "target": "answer", "group": "group"}
        held = None if test is None else table(test)
        return evoke.Task.from_rows(
            table(rows), instruction=self.instruction, metric=self.data.metric, test=held, **columns
        )

    @property
    def student(self) -> dict[str, Any]:
        """The options that searches and evaluations share."""
        shared = {key: getattr(self.setup, key) for key in ("base_url", "max_reply_tokens", "concurrency")}
        return shared | {"seed": self.seed, "typos": self.task.endswith(ATTACKED)}

    @property
    def search(self) -> dict[str, Any]:
        setup, (train, test) = self.setup, map(len, self.sides)
        calls = setup.max_calls or (FRUGAL_CALLS if self.method == "frugal" else UNCAPPED)
        options = {"test_rows": test, "max_calls": calls + 2 * test, "max_role_tokens": setup.max_role_tokens}
        preset = evoke.Settings.checked({"preset": "frugal" if self.method == "frugal" else "paper"})
        options |= {"preset": preset.preset, "candidates": setup.candidates or preset.candidates}
        if self.method == "frugal":
            return options
        # If the author saw nearly all the rows, there would be nothing to select.
        paper = options | {"rounds": setup.rounds, "hard_rows": min(preset.hard_rows, max(1, train // 3))}
        if self.method == "ape":
            ape = {"inductions": options["candidates"], "rounds": 1, "role_prompts": {"author": PARAPHRASE}}
            return paper | ape | {"selection": "random", "score_all": True}
        return paper | ({"selection": self.method, "score_all": True} if self.method in SELECTIONS else {})

    @cached_property
    def blank(self) -> Record:
        """The record before anything is measured. Its name changes with all that the result depends on."""
        setup, (train, test) = self.setup, self.sides
        basis = _digest(self.data.examples, setup.model, setup.base_url, setup.rows, setup.max_reply_tokens)
        settings = evoke.Settings.checked(self.search).model_dump() if self.searches else {}
        # The cap and the sizes in it follow from each seed's split, and seeds share a recipe.
        settings |= {"max_calls": setup.max_calls, "test_rows": None, "hard_rows": None} if settings else {}
        recipe = _digest(basis, self.instruction, settings)
        commonest = Counter(each.answers[0] for each in train).most_common(1)
        return Record(
            name=f"{self.task}.{self.method}.{self.seed}.{recipe}",
            task=self.task,
            method=self.method,
            seed=self.seed,
            basis=basis,
            recipe=recipe,
            model=setup.model,
            train_rows=len(train),
            test_rows=len(test),
            floor=fmean(commonest[0][0] in each.answers for each in test),
        )

    def using(self, method: str) -> "Cell":
        return replace(self, method=method)
