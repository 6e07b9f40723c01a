"""All that a search knows. It is stored as the changes that each node made, so a run grows linearly."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, PrivateAttr

from evoke.state.base import Value
from evoke.state.candidate import Candidate, Origin, Prompts
from evoke.state.data import Row, Split
from evoke.state.result import Comparison, HeldOutRow, RoundSummary, RowProblem, Stop
from evoke.state.review import Reviewed
from evoke.state.scores import Usage

START = "c0"
"""The starting prompt's id."""


class Brief(Value):
    """One piece of work for the author."""

    parent: str
    rows: tuple[int, ...]


class FinalMeasurement(Value):
    comparison: Comparison | None
    """None if the budget did not cover one held-out row."""
    rows: list[HeldOutRow]
    usage: dict[Literal["baseline", "best"], Usage]


class _Fields(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    # A change replaces these.
    round: int = 0
    best: str = START
    parents: list[str] = []
    briefs: list[Brief] = []
    proposed: list[str] = []
    shortlist: list[str] = []
    block: list[int] = []
    """The training rows on which this round's candidates race."""
    rows_raced: int = 0
    rounds_without_gain: int = 0
    baseline_tested: int = 0
    """Held-out rows on which an earlier verdict has paid for the starting prompt."""
    stop: Stop | None = None
    final: FinalMeasurement | None = None

    # A change adds to these.
    candidates: dict[str, Candidate] = {}
    scores: dict[str, dict[int, float]] = {}
    """By candidate and training row."""
    difficulty: dict[int, float | None] = {}
    author_memory: list[str] = []
    reviewer_memory: list[str] = []
    """Both hold candidate ids: the edit, rating, prompt and score stand in the candidate."""
    discards: list[str] = []
    """Why each unusable reply of the author's was thrown away."""
    decisions: list[Reviewed] = []
    problems: list[RowProblem] = []
    progress: list[RoundSummary] = []


class Change(_Fields):
    marks: dict[str, dict[str, Any]] = {}
    """New values for candidates' fields."""
    forget: list[int] | Literal["all"] = []
    """Rows whose scores no longer hold."""


class Step(Value):
    """What one node did. The graph goes on from the edge that leaves `node`."""

    node: str
    round: int
    changes: list[Change]


_APPENDED = ("author_memory", "reviewer_memory", "discards", "decisions", "problems", "progress")


class Search(_Fields):
    steps: int = 0
    node: str = ""
    _unsaved: list[Change] = PrivateAttr(default_factory=list)

    @classmethod
    def replay(cls, steps: list[Step]) -> "Search":
        search = cls(steps=len(steps), node=steps[-1].node if steps else "")
        for step in steps:
            for change in step.changes:
                search._apply(change)
        return search

    def update(self, **fields: Any) -> None:
        change = Change(**fields)
        self._unsaved.append(change)
        self._apply(change)

    def close_step(self, node: str) -> Step:
        step = Step(node=node, round=self.round, changes=self._unsaved)
        self._unsaved, self.steps, self.node = [], self.steps + 1, node
        return step

    def add(self, prompts: Prompts, origin: Origin, **fields: Any) -> Candidate:
        fields.setdefault("edited", next(iter(prompts)))
        new = Candidate(id=f"c{len(self.candidates)}", prompts=prompts, origin=origin, round=self.round, **fields)
        self.update(candidates={new.id: new})
        return new

    def mark(self, candidate: str, **fields: Any) -> None:
        self.update(marks={candidate: fields})

    def get(self, ids: list[str]) -> list[Candidate]:
        return [self.candidates[each] for each in ids]

    @property
    def original(self) -> Prompts:
        """The starting prompts: none until one has been induced."""
        return self.candidates[START].prompts if self.candidates else {}

    def measured(self, key: str) -> Candidate:
        """The candidate, or the merge that it was pruned from if it has not been measured yet."""
        candidate = self.candidates[key]
        waiting = candidate.origin == "pruned" and candidate.score is None
        return self.candidates[candidate.parents[0]] if waiting else candidate

    def training_rows(self, split: Split) -> dict[int, Row]:
        """By id, less those that a person dropped, and with their corrections."""
        rows = {row.id: row for row in split.train}
        for reviewed in self.decisions:
            for row, answer in reviewed.decision.correct.items():
                rows[row] = rows[row].replace(answers=(answer,))
            for row in reviewed.decision.drop:
                rows.pop(row, None)
        return rows

    def _apply(self, change: Change) -> None:
        for name in _Fields.model_fields.keys() & change.model_fields_set:
            value = getattr(change, name)
            if name == "scores":
                for candidate, scores in value.items():
                    self.scores.setdefault(candidate, {}).update(scores)
            elif isinstance(value, dict):
                getattr(self, name).update(value)
            elif name in _APPENDED:
                getattr(self, name).extend(value)
            else:
                setattr(self, name, value)
        for candidate, fields in change.marks.items():
            self.candidates[candidate] = self.candidates[candidate].replace(**fields)
        if change.forget == "all":
            self.scores, self.difficulty, self.problems, self.reviewer_memory = {}, {}, [], []
            self.progress = [summary.replace(score=None) for summary in self.progress]
            self.candidates = {
                key: each.replace(score=None, rows=0, gain=None) for key, each in self.candidates.items()
            }
        else:
            for row in change.forget:
                for scores in self.scores.values():
                    scores.pop(row, None)
