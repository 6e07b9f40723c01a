"""What a run, an estimate or an evaluation reports."""

from datetime import datetime
from typing import Literal

from evoke.state.base import Message, Role, Value
from evoke.state.candidate import Candidate, Prompts
from evoke.state.data import DataInfo, Row
from evoke.state.review import Reviewed, ReviewRequest, ShownCandidate
from evoke.state.scores import Outcome, Problem, Usage
from evoke.state.settings import Settings, StoredModel

Status = Literal["running", "paused", "awaiting_review", "finished", "damaged"]
Verdict = Literal["improved", "inconclusive", "worse"]
Stop = Literal["budget", "rounds", "no gain", "no failures", "person"]


class Comparison(Value):
    """Two prompts on the same rows."""

    rows: int
    baseline: float
    best: float
    interval: tuple[float, float]
    """The 95% interval of the gain."""
    verdict: Verdict
    rows_to_settle: int | None = None
    """If inconclusive: about how many more rows would tell a difference of this size from none."""
    earlier_looks: int = 0
    """Verdicts given before this one on the same rows, by this run or its relatives."""


class HeldOutRow(Value):
    row: Row
    baseline: Outcome
    best: Outcome


class RoundSummary(Value):
    round: int
    best: str
    score: float | None
    """The best prompt's training score. The search chose it for that score, so it flatters."""
    rows: int = 0
    """That the score was measured on."""
    usage: Usage
    """Spent up to the end of this round."""


class RowProblem(Value):
    row: int
    problem: Problem
    held_out: bool = False


class Lineage(Value):
    run: str
    round: int


class RunSummary(Value):
    run: str
    status: Status
    created: datetime
    parent: Lineage | None = None
    rounds: int = 0
    verdict: Verdict | None = None
    test: Comparison | None = None
    usage: Usage = Usage()


class Findings(RunSummary):
    """Everything known about a run, finished or not."""

    data: DataInfo
    metric: str
    models: dict[Role, StoredModel]
    settings: Settings
    explanation: str
    """The verdict, or why there is none yet, in plain words."""
    notes: list[str]
    """What else the user should know, a sentence each."""
    stopped: Stop | None
    cause: str | None
    """Why the run is paused."""
    traceback: str | None
    """Of the user's metric or program, if that paused the run."""

    best: str | None
    instruction: str
    messages: list[Message]
    """All that goes before the input. With several prompts, these two are the first one's."""
    prompts: Prompts
    original: Prompts

    review: ReviewRequest | None
    candidates: list[ShownCandidate]
    """Those awaiting review."""
    usage_by_role: dict[Role, Usage]
    suspects: list[Row]
    """Training rows that every prompt failed, even those written for them. They may be mislabelled, or only hard."""
    problems: list[RowProblem]
    history: list[Candidate]
    """Every candidate, in the order written."""
    progress: list[RoundSummary]
    decisions: list[Reviewed]
    held_out: list[HeldOutRow]
    student_usage: dict[Literal["baseline", "best"], Usage]
    """What each prompt took on the held-out rows."""


class Estimate(Value):
    """What a run will work with and about what it will spend."""

    data: DataInfo
    metric: str
    train_rows: int
    test_rows: int
    """Those that the verdict will measure."""
    spare_rows: int
    """Held-out rows that the limits leave unmeasured."""
    settings: Settings
    estimate: Usage
    notes: list[str]


class PromptScore(Value):
    prompts: Prompts
    score: float
    interval: tuple[float, float]
    against_first: Comparison | None
    outcomes: list[Outcome]
    """One for each of the evaluation's rows."""


class Evaluation(Value):
    data: DataInfo
    metric: str
    rows: list[Row]
    scores: list[PromptScore]
    usage: Usage
    notes: list[str]
