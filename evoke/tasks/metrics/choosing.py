"""From what the user asked for, or what was stored, to a metric."""

from collections.abc import Callable, Sequence
from typing import Any

from pydantic import BaseModel

from evoke.state.data import MetricSpec, Row
from evoke.state.errors import InputError
from evoke.tasks.code import resolve, takes_two_arguments
from evoke.tasks.metrics.custom import Custom
from evoke.tasks.metrics.judge import DEFAULT_RUBRIC, Judge
from evoke.tasks.metrics.rules import NAMES, Rule, default_name, options_for

Metric = Rule | Judge | Custom


def choose(
    given: str | Callable[..., Any] | type[BaseModel] | None, rows: Sequence[Row], *, rubric: str | None = None
) -> Metric:
    """The metric asked for, or the default for these rows. InputError if the rows do not suit it."""
    name = given.strip().lower() if isinstance(given, str) and ":" not in given else None
    if name == "judge" or (given is None and rubric is not None):
        return _judge(rubric, rows)
    if rubric is not None:
        raise InputError("A rubric is only read by the judge. Leave out either the rubric or the metric.")
    if name is not None and name not in NAMES:
        raise InputError(f"There is no metric {given!r}. Use {', '.join(NAMES)}, judge or module:function.")
    metric = _from_code(given) if given is not None and name is None else None
    if isinstance(metric, Custom):
        return metric
    _require_answers(rows, "Fill in the answers, or score with a rubric or a metric of your own.")
    if metric is None:
        name = name or default_name(rows)
        metric = Rule(MetricSpec(name=name, options=options_for(name, rows)))
    faults = {row.id: fault for row in rows for answer in row.answers if (fault := metric.misfit(answer, row))}
    if faults:
        cause = " ".join(next(iter(faults.values())).split())
        raise InputError(
            f"The {metric.spec.name} metric cannot score {_rows(list(faults))}: the answer {cause}. "
            "Correct the data or choose another metric."
        )
    return metric


def restore(spec: MetricSpec, given: object | None = None) -> Metric:
    """A stored metric. The user's code is loaded afresh, so the result's spec holds its present fingerprint."""
    if spec.code is None:
        if spec.name not in (*NAMES, "judge"):
            raise InputError(f"This run uses the metric {spec.name!r}, which this version lacks. Upgrade Evoke.")
        return Judge(spec) if spec.name == "judge" else Rule(spec)
    if given is not None:
        return _from_code(given)
    again = f"This run is scored by {spec.code.name}: pass it as metric= again."
    if not spec.code.importable:
        raise InputError(f"{again} It cannot be imported by name.")
    try:
        return _from_code(spec.code.name)
    except InputError as error:
        raise InputError(f"{again} {error}") from error


def _from_code(given: object) -> Rule | Custom:
    obj, code = resolve(given)
    if isinstance(obj, type) and issubclass(obj, BaseModel):
        return Rule(MetricSpec(name="json", code=code), obj)
    if isinstance(obj, type) or not callable(obj) or not takes_two_arguments(obj):
        raise InputError(
            f"The metric {code.name} must be a function of two arguments, (reply, row), or a Pydantic class."
        )
    return Custom(MetricSpec(name="custom", code=code), obj)


def _judge(rubric: str | None, rows: Sequence[Row]) -> Judge:
    if rubric is None:
        _require_answers(rows, "Give the judge a rubric that says what a good reply is.")
    elif not rubric.strip():
        raise InputError("The rubric is empty. Say what a good reply is.")
    return Judge(MetricSpec(name="judge", options={"rubric": (rubric or DEFAULT_RUBRIC).strip()}))


def _require_answers(rows: Sequence[Row], fix: str) -> None:
    missing = [row.id for row in rows if not row.answers or not all(map(str.strip, row.answers))]
    if len(missing) == len(rows):
        raise InputError(f"The data has no answers. {fix}")
    if missing:
        raise InputError(f"There is no answer in {_rows(missing)}. {fix}")


def _rows(ids: list[int]) -> str:
    more = f" and {len(ids) - 5:,} more" if len(ids) > 5 else ""
    return f"row{'s' * (len(ids) > 1)} {', '.join(map(str, ids[:5]))}{more}"
