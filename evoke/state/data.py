"""Labelled examples, and the task that they belong to."""

from typing import Any

from evoke.state.base import Value


class Row(Value):
    id: int
    """The row's number as its owner sees it: the spreadsheet row, the line, or the place in a list from 1."""
    inputs: dict[str, str]
    text: str
    """The inputs as the student receives them."""
    answers: tuple[str, ...] = ()
    """Every acceptable answer. The first is the one shown to roles."""
    group: str | None = None


class DataInfo(Value):
    rows: int
    inputs: list[str]
    target: str | None
    fingerprint: str
    """A hash of the rows as read: the same however the file was saved."""
    template: str | None = None


class Split(Value):
    """Both sides are shuffled so that any prefix is a fair sample."""

    train: list[Row]
    test: list[Row]


class CodeRef(Value):
    """A user's function, app or schema, which is never stored itself."""

    name: str
    importable: bool
    """Whether `name` is a `module:attribute` that another process can load."""
    fingerprint: str
    """Changes when the code does, as far as can be told."""


class MetricSpec(Value):
    name: str
    """A built-in metric, or `custom`."""
    options: dict[str, Any] = {}
    code: CodeRef | None = None

    @property
    def title(self) -> str:
        return self.code.name if self.code else self.name


class TaskSpec(Value):
    """A task without its rows and prompts."""

    data: DataInfo
    description: str
    metric: MetricSpec
    program: CodeRef | None = None
    output: str | None = None
    """The key of the program's result that holds the answer."""
    frozen: tuple[str, ...] = ()
    """Passages of the prompts that no edit may alter."""
