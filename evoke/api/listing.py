"""The runs in a store."""

from evoke.api.blocking import blocking
from evoke.checkpoints import DEFAULT_STORE, Location, open_store
from evoke.state.result import RunSummary


async def aruns(store: Location = DEFAULT_STORE) -> list[RunSummary]:
    """Every run in the store, oldest first."""
    async with open_store(store) as opened:
        return await opened.summaries()


runs = blocking(aruns)
