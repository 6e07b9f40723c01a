"""The held-out rows: which changed, and under which labels."""

from collections import Counter, defaultdict
from statistics import fmean
from typing import Any, NamedTuple

from evoke.report.formats import visible
from evoke.state.result import Findings, HeldOutRow
from evoke.state.scores import Outcome
from evoke.tasks.metrics.answers import expected, tidy

KINDS = ("broken", "fixed", "wrong", "right")
"""In the order listed: what a change breaks matters most."""
CONFUSIONS_SHOWN = 8


class LabelScore(NamedTuple):
    label: str
    rows: int
    baseline: float
    best: float


class Confusion(NamedTuple):
    label: str
    predicted: str | None
    """None if the reply was not a label."""
    baseline: int
    best: int


class Summary(NamedTuple):
    counts: Counter[str]
    """By kind."""
    graded: bool
    """Whether any score lies between right and wrong."""
    labels: list[LabelScore]
    """Weakest first. Empty unless the task is a classification."""
    confusions: list[Confusion]
    records: list[dict[str, Any]]
    """For the page's script, which draws only the rows in view."""


def summarize(result: Findings) -> Summary:
    rows = sorted(result.held_out, key=lambda each: (KINDS.index(_kind(each)), each.row.id))
    outcomes = [outcome for each in rows for outcome in (each.baseline, each.best)]
    classifies = result.metric == "label" or any(outcome.predicted for outcome in outcomes)
    groups = _by_label(rows) if classifies else {}
    label_of = {each.row.id: label for label, members in groups.items() for each in members}
    scores = [
        LabelScore(
            label,
            len(members),
            fmean(each.baseline.score for each in members),
            fmean(each.best.score for each in members),
        )
        for label, members in groups.items()
    ]
    return Summary(
        counts=Counter(map(_kind, rows)),
        graded=any(0 < outcome.score < 1 for outcome in outcomes),
        labels=sorted(scores, key=lambda each: (each.best, -each.rows, each.label)),
        confusions=_confusions(groups),
        records=[_record(each, label_of.get(each.row.id, "")) for each in rows],
    )


def _kind(row: HeldOutRow) -> str:
    if row.best.score != row.baseline.score:
        return "fixed" if row.best.score > row.baseline.score else "broken"
    return "right" if row.best.score == 1 else "wrong"


def _by_label(rows: list[HeldOutRow]) -> dict[str, list[HeldOutRow]]:
    """Spellings that the metric takes for one label go together, under the commonest."""
    labelled = [(expected(each.row.answers[0]), each) for each in rows if each.row.answers]
    usual: dict[str, str] = {}
    names = {
        spelling: usual.setdefault(tidy(spelling), spelling)
        for spelling, _ in Counter(spelling for spelling, _ in labelled).most_common()
    }
    groups = defaultdict(list)
    for spelling, each in labelled:
        groups[names[spelling]].append(each)
    return groups


def _confusions(groups: dict[str, list[HeldOutRow]]) -> list[Confusion]:
    rows = [(label, each) for label, members in groups.items() for each in members]
    before = Counter((label, each.baseline.predicted) for label, each in rows if each.baseline.score < 1)
    after = Counter((label, each.best.predicted) for label, each in rows if each.best.score < 1)
    pairs = sorted(after | before, key=lambda pair: (-after[pair], -before[pair]))
    return [Confusion(*pair, before[pair], after[pair]) for pair in pairs[:CONFUSIONS_SHOWN]]


def _record(each: HeldOutRow, label: str) -> dict[str, Any]:
    return {
        "id": each.row.id,
        "kind": _kind(each),
        "label": visible(label),
        "input": visible(each.row.text),
        "answer": visible("\nor ".join(each.row.answers)),
        "baseline": _reply(each.baseline),
        "best": _reply(each.best),
    }


def _reply(outcome: Outcome) -> dict[str, Any]:
    note = f"Scored zero: {outcome.problem}." if outcome.problem else outcome.feedback
    return {"text": visible(outcome.response), "score": outcome.score, "note": visible(note)}
