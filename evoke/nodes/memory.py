"""The memory update closes a round."""

from evoke.nodes.session import Session
from evoke.state.result import RoundSummary, Stop
from evoke.state.search import Search
from evoke.state.settings import Settings


async def memory_update(search: Search, session: Session) -> None:
    for passed in search.get(search.proposed):
        if passed.fate == "pending":
            search.mark(passed.id, fate="passed over")
    written = [each for each in search.candidates.values() if each.round == search.round]
    search.update(author_memory=[each.id for each in written if each.origin != "combined"])
    end_round(search, session)


def end_round(search: Search, session: Session) -> None:
    remembered = set(search.reviewer_memory)
    summary = RoundSummary(
        round=search.round,
        best=search.best,
        score=search.measured(search.best).score,
        rows=search.measured(search.best).rows,
        usage=session.gateway.dispatcher.budget.spent,
    )
    search.update(
        reviewer_memory=[
            key for key, each in search.candidates.items() if each.score is not None and key not in remembered
        ],
        progress=[summary],
        stop=search.stop or reason_to_stop(search, session.settings),
    )


def reason_to_stop(search: Search, settings: Settings) -> Stop | None:
    if settings.rounds and search.round >= settings.rounds:
        return "rounds"
    if settings.patience and search.rounds_without_gain >= settings.patience:
        return "no gain"
    return None
