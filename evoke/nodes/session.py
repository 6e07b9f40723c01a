"""What a node works with, apart from the search itself."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from evoke.checkpoints.store import Store
from evoke.models.gateway import Gateway
from evoke.nodes.allowance import held_for_verdict, verdict_rows
from evoke.state.base import Role
from evoke.state.data import Row, Split
from evoke.state.record import RunRecord
from evoke.state.result import RowProblem
from evoke.state.scores import Outcome, Usage
from evoke.state.search import Search, Step
from evoke.state.settings import Settings


@dataclass
class Session:
    store: Store
    record: RunRecord
    split: Split
    search: Search
    gateway: Gateway

    def __post_init__(self) -> None:
        self.reread_rows()

    def reread_rows(self) -> None:
        self.rows = self.search.training_rows(self.split)
        is_label = self.record.task.metric.name == "label"
        self.labels = sorted({answer for row in self.rows.values() for answer in row.answers}) if is_label else []
        """A classification task's labels, as far as the training rows show them."""

    @property
    def settings(self) -> Settings:
        return self.record.settings

    @property
    def rows_left(self) -> float:
        """How many more times the search can afford to run a prompt on a row."""
        return self.gateway.dispatcher.budget.affords(self.gateway.usual_row)

    @property
    def test_rows(self) -> list[Row]:
        return self.split.test[: verdict_rows(self.settings, len(self.split.test), self.gateway.usual_row.calls)]

    def context_tokens(self, role: Role) -> int:
        return self.gateway.chats[role].client.context_tokens

    def random(self, purpose: str) -> random.Random:
        return random.Random(f"{self.settings.seed} {self.search.round} {purpose}")

    def begin_step(self) -> None:
        dispatcher, best = self.gateway.dispatcher, self.search.candidates.get(self.search.best)
        dispatcher.brake.check()
        dispatcher.begin_step(self.search.steps)
        most = (
            dispatcher.first_try(self.gateway.student_job(best.prompts, self.split.train[0])).most if best else Usage()
        )
        runs = 2 * len(self.test_rows) - min(len(self.test_rows), self.search.baseline_tested)
        dispatcher.budget.held = held_for_verdict(self.settings, runs, self.gateway.usual_row, most)

    async def save(self, step: tuple[int, Step] | None = None, **fields: object) -> None:
        usual = {"cause": None, "traceback": None, "review": None, "usage": self.gateway.dispatcher.budget.spent}
        self.record = self.record.replace(**usual | fields)
        await self.store.save(self.record, step)

    async def save_step(self, node: str) -> None:
        search = self.search
        fields: dict[str, object] = {"status": "running", "rounds": search.progress[-1].round if search.progress else 0}
        if search.final:
            test = search.final.comparison
            fields |= {"status": "finished", "test": test, "verdict": test.verdict if test else "inconclusive"}
        await self.save((search.steps, search.close_step(node)), **fields)

    async def outcomes(self, pairs: Sequence[tuple[str, int]]) -> list[Outcome]:
        """Run candidates on training rows, and note the scores. What was run before costs nothing."""
        search = self.search
        found = await self.gateway.measure([(search.candidates[each].prompts, self.rows[row]) for each, row in pairs])
        scores: dict[str, dict[int, float]] = {}
        problems = []
        for (candidate, row), outcome in zip(pairs, found, strict=True):
            if row not in search.scores.get(candidate, {}):
                scores.setdefault(candidate, {})[row] = outcome.score
                problems += [RowProblem(row=row, problem=outcome.problem)] if outcome.problem else []
        if scores:
            search.update(scores=scores, problems=problems)
        return found

    async def measure(self, candidates: Iterable[str], rows: Sequence[int]) -> None:
        await self.outcomes(self.unmeasured(candidates, rows))

    def unmeasured(self, candidates: Iterable[str], rows: Sequence[int]) -> list[tuple[str, int]]:
        known = self.search.scores
        return [(each, row) for each in candidates for row in rows if row not in known.get(each, {})]

    def mean(self, candidate: str, rows: Iterable[int]) -> float:
        return fmean(self.search.scores[candidate][row] for row in rows)
