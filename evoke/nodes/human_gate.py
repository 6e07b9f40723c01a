"""The two places where a person may step in. Each interrupts only when asked to."""

from langgraph.types import interrupt

from evoke.nodes import decisions
from evoke.nodes.reviewer import top_n
from evoke.nodes.session import Session
from evoke.state.base import digest
from evoke.state.candidate import diff
from evoke.state.errors import InputError
from evoke.state.review import Decision, Gate, ReviewRequest, ShownCandidate, ShownRow
from evoke.state.search import Search

ROWS_SHOWN = 100


async def row_gate(search: Search, session: Session) -> None:
    """Before the hard rows are chosen."""
    if _wanted(search, session, "selector"):
        scores = search.scores.get(search.parents[0], {})
        ids = sorted(session.rows, key=lambda row: scores.get(row, 0.99))[:ROWS_SHOWN]
        rows = await _shown(search, session, search.parents[0], ids)
        await _ask(search, session, at="selector", round=search.round + 1, rows=rows)


async def human_gate(search: Search, session: Session) -> None:
    """Before the top n are chosen."""
    suggested = top_n(search, session.settings)
    if not _wanted(search, session, "candidates"):
        search.update(shortlist=suggested)
        return
    candidates = [
        ShownCandidate(
            id=each.id,
            instruction=each.instruction,
            rating=each.rating,
            edits=each.edits,
            diff=diff(search.candidates[each.parents[0]].prompts, each.prompts),
            failures=await _shown(search, session, each.parents[0], list(each.hard_rows)),
        )
        for each in search.get(search.proposed)
    ]
    await _ask(search, session, at="candidates", round=search.round, candidates=candidates, suggested=suggested)


def _wanted(search: Search, session: Session, gate: Gate) -> bool:
    return session.settings.review and session.settings.review_at == gate


async def _shown(search: Search, session: Session, candidate: str, ids: list[int]) -> list[ShownRow]:
    """With the candidate's response where it is known, so that looking costs nothing."""
    known = [row for row in ids if row in search.scores.get(candidate, {})]
    outcomes = dict(zip(known, await session.outcomes([(candidate, row) for row in known]), strict=True))
    rows = [ShownRow(id=row, input=session.rows[row].text, answers=session.rows[row].answers) for row in ids]
    return [
        row.replace(response=outcomes[row.id].response, score=outcomes[row.id].score) if row.id in outcomes else row
        for row in rows
    ]


async def _ask(search: Search, session: Session, **shown: object) -> None:
    record = session.record
    request = ReviewRequest.model_validate({"id": digest(record.id, search.steps)[:8], "run": record.run, **shown})
    await session.save(status="awaiting_review", review=request)
    payload = request.model_dump(mode="json")
    while True:
        answer = interrupt(payload, response_schema=Decision.model_json_schema())
        try:
            decision = Decision.checked({} if answer in (True, "approve") else answer)
            decisions.check(decision, request, session)
            break
        except InputError as error:  # raising would leave the bad answer stuck in the checkpoint
            payload = payload | {"error": str(error)}
    decisions.carry_out(decision, request, search, session)
    if decision.stop_reviewing:
        session.record = session.record.replace(settings=session.settings.replace(review=False))
