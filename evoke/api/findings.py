"""From a stored run to what a person is told about it."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from evoke.api.result import Result
from evoke.checkpoints.store import Store
from evoke.nodes.frugal.failures import suspects
from evoke.state.record import RunRecord
from evoke.state.result import RowProblem, RunSummary, Stop
from evoke.state.scores import Usage
from evoke.state.search import START, Search

STOPS: dict[Stop, str] = {
    "budget": "The search ended at its limit. Resume with a higher total to carry it on.",
    "rounds": "",
    "no gain": "The search ended because its last rounds gained nothing.",
    "no failures": "The search ended because every training row was either right or had been tried three times.",
    "person": "The search was ended at a review.",
}
PROBLEMS = {
    "truncated": "the reply reached its token limit (raise --max-reply-tokens)",
    "filtered": "the provider's content filter stopped the call",
    "refused": "the model refused",
    "too long": "the request was too long for the model's context",
    "unreadable": "the program's output or the judge's rating could not be read",
}


async def read_result(store: Store, record: RunRecord) -> Result:
    search = Search.replay(await store.steps(record))
    split, journal = await store.split(record), await store.journal(record.id)
    best, final = search.candidates.get(search.best), search.final
    first = next(iter(best.prompts.values())) if best else None
    held_out = final.rows if final else []
    problems = list(dict.fromkeys(search.problems))
    for each in held_out:
        kinds = dict.fromkeys(outcome.problem for outcome in (each.baseline, each.best))
        problems += [RowProblem(row=each.row.id, problem=kind, held_out=True) for kind in kinds if kind]
    rows, by_role = search.training_rows(split), journal.usage_by_role()
    progress = {each.round: each for each in search.progress}
    if record.parent:  # the rounds before the branch cost this run nothing
        progress |= {key: each.replace(usage=Usage()) for key, each in progress.items() if key <= record.parent.round}
    summary: dict[str, Any] = {field: getattr(record, field) for field in RunSummary.model_fields}
    return Result(
        **summary | {"usage": sum(by_role.values(), Usage())},
        data=record.task.data,
        metric=record.task.metric.title,
        models=record.models,
        settings=record.settings,
        explanation=_explanation(record, search, len(split.test)),
        notes=[*record.notes, *filter(None, _notes(search, problems))],
        stopped=search.stop,
        cause=record.cause,
        traceback=record.traceback,
        best=best.id if best else None,
        instruction=first.instruction if first else "",
        messages=first.messages if first else [],
        prompts=best.prompts if best else {},
        original=search.original,
        review=record.review,
        candidates=record.review.candidates if record.review else [],
        usage_by_role=by_role,
        suspects=[rows[row] for row in suspects(search) if row in rows],
        problems=problems,
        history=list(search.candidates.values()),
        progress=list(progress.values()),
        decisions=search.decisions,
        held_out=held_out,
        student_usage=final.usage if final else {},
    )


def _explanation(record: RunRecord, search: Search, held_out: int) -> str:
    if record.status != "finished":
        state = {"awaiting_review": "is waiting for a review"}.get(record.status, f"is {record.status}")
        return f"The run {state}, so there is no verdict yet. {record.cause or ''}".strip()
    test = record.test
    if test is None:
        return (
            "The budget ran out before any held-out row was measured. Keep the original, or resume with a higher limit."
        )
    looks = test.earlier_looks
    times = f"{looks} time{'s' * (looks > 1)}"
    caution = f" These rows were looked at {times} before, and each look makes a lucky result likelier."
    if search.best == START:
        measured = "beat it" if any(each.gain is not None for each in search.candidates.values()) else "was measured"
        said = (
            f"Keep the original: no candidate {measured}. It scores {test.baseline:.1%} on {test.rows} held-out rows."
        )
        return said + caution * (looks > 0)
    low, high = (100 * end for end in test.interval)
    measured = (
        f"On {test.rows} held-out rows the original scored {test.baseline:.1%} and the new prompt {test.best:.1%}: "
        f"{100 * (test.best - test.baseline):+.1f} points (95% interval {low:+.1f} to {high:+.1f})."
    )
    settle = "They scored the same, so these rows give no reason to switch."
    if test.rows_to_settle:
        settle = f"About {test.rows_to_settle:,} more held-out rows would settle a difference of this size."
        if spare := held_out - test.rows:
            settle += f" Your data has {spare:,} more, which a resume with a higher limit or --test-rows measures."
    said = {
        "improved": f"The new prompt is better. {measured}",
        "worse": f"Keep the original: the new prompt is worse. {measured}",
        "inconclusive": f"Keep the original for now: the difference could be chance. {measured} {settle}",
    }[test.verdict]
    return said + caution * (looks > 0)


def _notes(search: Search, problems: list[RowProblem]) -> Iterator[str]:
    if search.stop:
        yield STOPS[search.stop]
    if search.discards and not any(each.origin == "author" for each in search.candidates.values()):
        reasons = ", ".join(f"{count} {reason}" for reason, count in Counter(search.discards).most_common(3))
        advice = "a higher --max-role-tokens or " * ("truncated" in search.discards)
        advice += "a higher --max-prompt-tokens or " * ("too long" in search.discards)
        yield f"The author wrote no usable candidate in any round ({reasons}). Try {advice}a stronger --author-model."
    yield from problem_notes(problems)


def problem_notes(problems: list[RowProblem]) -> Iterator[str]:
    for kind, why in PROBLEMS.items():
        if ids := sorted({each.row for each in problems if each.problem == kind}):
            listed = ", ".join(map(str, ids[:10])) + (f" and {len(ids) - 10} more" if len(ids) > 10 else "")
            yield f"Scored zero because {why}: row{'s' * (len(ids) > 1)} {listed}."
