"""What a run says while it works."""

from evoke.state.base import Role, Value
from evoke.state.result import Estimate, RoundSummary
from evoke.state.scores import Usage


class Started(Value):
    run: str
    plan: Estimate
    usage: Usage
    """Spent before this start."""


class NodeStarted(Value):
    node: str
    round: int


class Answered(Value):
    role: Role
    usage: Usage
    """The run's total so far."""


class Waiting(Value):
    """A call failed in transport and will be sent again."""

    cause: str
    seconds: float


class RoundFinished(Value):
    summary: RoundSummary


class Notice(Value):
    """Something slow or unusual, such as a download, or a pause under way."""

    text: str


Event = Started | NodeStarted | Answered | Waiting | RoundFinished | Notice
