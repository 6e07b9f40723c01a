"""Several runs at once."""

from datetime import date

from evoke import Result
from evoke.cli.options import flag
from evoke.cli.terminal import Screen
from evoke.cli.views.words import counted, dollars, gain, lineage, spending, standing
from evoke.state.result import Comparison, RunSummary


def show_runs(screen: Screen, runs: list[RunSummary]) -> None:
    if not runs:
        screen.say("This store has no runs. `evoke optimize` and `evoke demo` start one.")
        return
    columns = {
        "run": [run.run for run in runs],
        "status": [standing(run) for run in runs],
        "held out": [_scores(run) for run in runs],
        "calls": [f"{run.usage.calls:,}" for run in runs],
        "cost": [dollars(run.usage.cost) if run.usage.cost else "" for run in runs],
        "started": [_started(run) for run in runs],
        "branch of": [lineage(run) for run in runs],
    }
    screen.columns(columns, wrap=False)


def _started(run: RunSummary) -> str:
    moment = run.created.astimezone()
    return "" if run.status == "damaged" else moment.strftime("%H:%M" if moment.date() == date.today() else "%Y-%m-%d")


def _scores(run: RunSummary) -> str:
    return f"{run.test.baseline:.1%} -> {run.test.best:.1%}" if run.test else ""


def show_pair(screen: Screen, first: Result, second: Result, changes: str, paired: Comparison | str) -> None:
    """`paired` is the comparison, or why there is none."""
    left, right = _facts(first), _facts(second)
    rows = [(name, left.get(name, ""), right.get(name, "")) for name in left | right]
    shown = [row for row in rows if (row[1] != row[2] if row[0].startswith("--") else row[1] or row[2])]
    screen.table(shown, ("", first.run, second.run))
    screen.heading(f"The prompts, from {first.run} to {second.run}" if changes else "The prompts are the same.")
    screen.diff(changes)
    screen.say()
    if isinstance(paired, str):
        screen.say(paired, "yellow")
        return
    winner = {"improved": second.run, "worse": first.run}.get(paired.verdict)
    verdict = f"The better prompt is that of {winner}." if winner else "The difference could be chance."
    screen.say(
        f"On {counted(paired.rows, 'shared held-out row')} {first.run} scored {paired.baseline:.1%} and {second.run} "
        f"{paired.best:.1%}: {gain(paired)}. {verdict}",
        "bold",
    )


def _facts(run: Result) -> dict[str, str]:
    """Models and settings are named as options, and shown only where two runs differ."""
    facts = {
        "status": standing(run),
        "held out": _scores(run),
        "metric": run.metric,
        "rounds": str(run.rounds),
        "spent": spending(run.usage),
        "branch of": lineage(run),
    }
    facts |= {"model" if role == "student" else flag(f"{role}_model"): each.name for role, each in run.models.items()}
    settings = run.settings.model_dump() | {"role_prompts": ", ".join(run.settings.role_prompts) or None}
    return facts | {flag(name): str(value).lower() for name, value in settings.items()}
