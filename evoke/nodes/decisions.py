"""Checking a person's decision, and carrying it out."""

from difflib import get_close_matches

from evoke.nodes.admission import flaw
from evoke.nodes.session import Session
from evoke.state.candidate import Prompt, Prompts
from evoke.state.errors import InputError
from evoke.state.review import Decision, Reviewed, ReviewRequest
from evoke.state.search import Search

FEWEST_ROWS = 3


def check(decision: Decision, request: ReviewRequest, session: Session) -> None:
    if decision.request not in (None, request.id):
        raise InputError(f"That decision answers review {decision.request}, but the run now waits at {request.id}.")
    ids = {*(decision.keep or ()), *decision.reject, *decision.edit}
    rows = {*decision.pin, *decision.drop, *decision.correct}
    if request.at == "selector" and (ids or decision.add or decision.keep is not None):
        raise InputError("This review is about training rows: pin, drop or correct them.")
    if request.at == "candidates" and rows:
        raise InputError("This review is about candidates. Rows are reviewed with --review-at selector.")
    offered = [each.id for each in request.candidates]
    if unknown := sorted(ids - set(offered)):
        raise InputError(f"{unknown[0]} is not up for review. The candidates are: {', '.join(offered) or 'none'}.")
    if strangers := sorted(rows - session.rows.keys()):
        raise InputError(f"Row {strangers[0]} is not one of the training rows.")
    if torn := set(decision.reject) & {*(decision.keep or ()), *decision.edit} or set(decision.drop) & {
        *decision.pin,
        *decision.correct,
    }:
        raise InputError(f"The decision both keeps and removes {', '.join(sorted(map(str, torn)))}.")
    if len(session.rows) - len(set(decision.drop)) < FEWEST_ROWS:
        raise InputError(f"At least {FEWEST_ROWS} training rows have to remain.")
    if not all(answer.strip() for answer in decision.correct.values()):
        raise InputError("A corrected answer cannot be empty.")
    labels = {label.casefold(): label for label in session.labels}
    for answer in sorted(set(decision.correct.values()) - set(session.labels)):
        if meant := get_close_matches(answer.casefold(), labels, n=1, cutoff=0.8):
            raise InputError(f"No training row has the label {answer!r}. Did you mean {labels[meant[0]]!r}?")
    if decision.finish and (decision.keep or decision.edit or decision.add):
        raise InputError("Finishing measures no more candidates. Decide on these first, and finish at the next review.")
    for _, _, prompts in _own_prompts(decision, session.search):
        if reason := flaw(session, prompts):
            raise InputError(f"That prompt cannot be used: {reason}.")


def _own_prompts(decision: Decision, search: Search) -> list[tuple[str, str, Prompts]]:
    """The parent, the name of the prompt changed and the result, for each that the person wrote."""
    written = []
    for key, text in decision.edit.items():
        edited = search.candidates[key]
        prompt = edited.prompts[edited.edited].replace(instruction=text)
        written.append((key, edited.edited, edited.prompts | {edited.edited: prompt}))
    best = search.candidates[search.best].prompts
    for given in decision.add:
        named = dict.fromkeys(best, given) if isinstance(given, str) else given
        if not named or named.keys() - best.keys() or (isinstance(given, str) and len(best) > 1):
            raise InputError(f"Say which prompt the new text is for: {', '.join(best)}.")
        own = {name: Prompt(instruction=text) for name, text in named.items()}
        written.append((search.best, next(iter(named)), best | own))
    return written


def carry_out(decision: Decision, request: ReviewRequest, search: Search, session: Session) -> None:
    search.update(decisions=[Reviewed(round=request.round, at=request.at, decision=decision)])
    if request.at == "selector":
        search.update(forget=[*decision.drop, *decision.correct])
        session.reread_rows()
    else:
        for rejected in decision.reject:
            search.mark(rejected, fate="rejected")
        chosen = request.suggested if decision.keep is None else decision.keep
        kept = [each for each in dict.fromkeys(chosen) if each not in decision.reject and each not in decision.edit]
        own = [
            search.add(prompts, "person", parents=(parent,), edited=name, edits="Written by the prompt's owner.").id
            for parent, name, prompts in _own_prompts(decision, search)
        ]
        search.update(shortlist=kept + own)
    if decision.finish:
        search.update(stop="person")
