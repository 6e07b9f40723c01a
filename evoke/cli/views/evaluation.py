"""Prompts' scores on a file, and the rows that they fail."""

from evoke.cli.terminal import Screen
from evoke.cli.views.plan import show_notes
from evoke.cli.views.rows import as_shown, show_rows
from evoke.cli.views.words import gain, spending
from evoke.state.result import Evaluation

VERDICTS = {"improved": "better", "worse": "worse", "inconclusive": "could be chance"}


def show_evaluation(screen: Screen, evaluation: Evaluation, labels: list[str], most_failures: int) -> None:
    scores = evaluation.scores
    for number, each in enumerate(scores, 1):
        ranked = sorted(zip(evaluation.rows, each.outcomes, strict=True), key=lambda pair: pair[1].score)
        failing = [as_shown(row, outcome.response) for row, outcome in ranked if outcome.score < 1]
        if failing and most_failures:
            screen.heading(f"Prompt {number} fell short on {len(failing):,} of {len(ranked):,} rows")
            show_rows(screen, failing, most_failures)
    screen.say()
    screen.columns(
        {
            "prompt": [f"{number}. {label}" for number, label in enumerate(labels, 1)],
            "score": [f"{each.score:.1%}" for each in scores],
            "95% interval": [f"{each.interval[0]:.1%} to {each.interval[1]:.1%}" for each in scores],
            "against the first": [
                f"{VERDICTS[paired.verdict]}: {gain(paired)}" if (paired := each.against_first) else ""
                for each in scores
            ],
        }
    )
    screen.say(f"Spent {spending(evaluation.usage)}.")
    show_notes(screen, evaluation.notes)
