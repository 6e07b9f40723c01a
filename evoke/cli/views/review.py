"""What a person sees at a review."""

from evoke.cli.terminal import Screen
from evoke.cli.views.rows import show_rows
from evoke.cli.views.words import excerpt
from evoke.state.review import Decision, ReviewRequest, ShownCandidate

FAILURES_SHOWN, ROWS_SHOWN = 3, 20


def show_request(screen: Screen, request: ReviewRequest, most_rows: int | None = ROWS_SHOWN) -> None:
    subject = "training rows, known failures first" if request.at == "selector" else "candidates"
    screen.heading(f"Review {request.id} of {request.run}, round {request.round}: {subject}")
    show_rows(screen, request.rows, most_rows)
    for each in request.candidates:
        show_candidate(screen, each, suggested=each.id in request.suggested)
    if request.candidates:  # again in short, since the first have scrolled away
        screen.say()
        columns = {
            "candidate": [each.id for each in request.candidates],
            "rating": ["" if each.rating is None else f"{each.rating:g}" for each in request.candidates],
            "suggested": ["yes" * (each.id in request.suggested) for each in request.candidates],
            "edits": [excerpt(each.edits, 100) for each in request.candidates],
        }
        screen.columns(columns)
    elif request.at == "candidates":
        screen.say("The author wrote no usable candidate this round.")


def show_candidate(screen: Screen, candidate: ShownCandidate, *, suggested: bool = False, whole: bool = False) -> None:
    rating = "not rated" if candidate.rating is None else f"rated {candidate.rating:g}/10"
    screen.heading(f"{candidate.id}: {rating}{', suggested' * suggested}", "cyan")
    if candidate.edits:
        screen.say(f"Edits: {candidate.edits}")
    if whole:
        screen.verbatim(candidate.instruction)
    else:
        screen.diff(candidate.diff)
    if candidate.failures:
        screen.say("Written for these rows:", "dim")
        show_rows(screen, candidate.failures, None if whole else FAILURES_SHOWN, brief=not whole)


def describe_decision(decision: Decision, request: ReviewRequest) -> str:
    """What approving would do."""
    chosen = request.suggested if decision.keep is None else decision.keep
    measured = [each for each in chosen if each not in decision.reject and each not in decision.edit]
    measured += [f"{each} as edited" for each in decision.edit] + ["your own"] * len(decision.add)
    parts = {
        "measure": (measured or ["nothing"]) if request.at == "candidates" else [],
        "reject": decision.reject,
        "pin": list(map(str, decision.pin)),
        "drop": list(map(str, decision.drop)),
        "correct": [f"{row} to {excerpt(answer, 40)!r}" for row, answer in decision.correct.items()],
        "advise": [repr(excerpt(decision.guidance, 40))] if decision.guidance else [],
    }
    said = "; ".join(f"{verb} {', '.join(items)}" for verb, items in parts.items() if items)
    return f"Approving will {said or 'let the selector choose'}."
