"""A run's entry in the store."""

from evoke.state.base import Role
from evoke.state.data import TaskSpec
from evoke.state.result import RunSummary
from evoke.state.review import ReviewRequest
from evoke.state.settings import Settings, StoredModel


class RunRecord(RunSummary):
    id: str
    """Unique for all time, unlike the name, which is free again once the run is deleted."""
    family: str
    """The id of the run that this one descends from. A family shares its held-out rows."""
    task: TaskSpec
    settings: Settings
    models: dict[Role, StoredModel]
    notes: list[str]
    program_price: tuple[float, float] | None = None
    """For any model inside the user's program that has no list price."""
    review: ReviewRequest | None = None
    cause: str | None = None
    traceback: str | None = None
