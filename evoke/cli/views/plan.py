"""What a run will work with, shown before it spends anything."""

from evoke.cli.options import flag
from evoke.cli.terminal import Screen
from evoke.cli.views.words import counted, spending
from evoke.state.data import DataInfo
from evoke.state.result import Estimate
from evoke.state.scores import Usage
from evoke.state.settings import DEFAULT_MAX_CALLS, LIMITS, Settings


def show_plan(screen: Screen, plan: Estimate, run: str | None = None, spent: Usage | None = None) -> None:
    price = " (no known price: --price gives one)" * (plan.estimate.cost is None)
    spare = f", {plan.spare_rows:,} more if the limits allow" * bool(plan.spare_rows)
    rows = [
        ("run", run),
        ("data", describe_data(plan.data)),
        ("metric", plan.metric),
        (
            "split",
            f"{counted(plan.train_rows, 'row')} to search on, {plan.test_rows:,} held out for the verdict{spare}",
        ),
        ("limits", _limits(plan.settings)),
        ("estimate", f"about {spending(plan.estimate)}{price}"),
        ("spent", spending(spent) if spent and spent.calls else None),
    ]
    screen.table((name, value) for name, value in rows if value)
    show_notes(screen, plan.notes)


def describe_data(data: DataInfo) -> str:
    target = f"answers in {data.target!r}" if data.target else "no answers"
    return f"{counted(data.rows, 'row')}; input {', '.join(map(repr, data.inputs))}; {target}"


def show_notes(screen: Screen, notes: list[str]) -> None:
    for note in notes:
        screen.say(f"Note: {note}", "yellow")


def _limits(settings: Settings) -> str:
    limits = {name: value for name in (*LIMITS, "rounds") if (value := getattr(settings, name))}
    usual = limits.keys() & set(LIMITS) == {"max_calls"} and settings.max_calls == DEFAULT_MAX_CALLS[settings.preset]
    return ", ".join(
        f"{flag(name)} {value}" + " (the default)" * (usual and name == "max_calls") for name, value in limits.items()
    )
