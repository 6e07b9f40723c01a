"""How a run stands: its verdict, its prompt, and what to type next."""

from collections.abc import Iterator

from evoke import Result
from evoke.cli.options import Options, flag
from evoke.cli.terminal import Screen
from evoke.cli.views.plan import show_notes
from evoke.cli.views.review import show_request
from evoke.cli.views.rows import as_shown, show_rows
from evoke.cli.views.words import command, counted, lineage, spending, standing
from evoke.state.candidate import Prompts, as_text
from evoke.state.settings import LIMITS

COLOURS = {"improved": "green", "worse": "red"}
SUSPECTS_SHOWN = 10


def show_ending(screen: Screen, result: Result, options: Options, *, seen_review: bool = False) -> None:
    waiting = result.review if result.status == "awaiting_review" else None
    if waiting and not seen_review:
        show_request(screen, waiting)
    if not waiting:
        _show_prompts(screen, result, with_original=options["command"] == "demo")
        if result.suspects:
            screen.heading("Every prompt failed these training rows, which may be mislabelled or only hard")
            show_rows(screen, [as_shown(row) for row in result.suspects], SUSPECTS_SHOWN)
    if result.traceback:
        screen.say()
        screen.verbatim(result.traceback.rstrip())

    screen.heading(f"{result.run}: {standing(result)}", COLOURS.get(standing(result), "yellow"))
    screen.say(result.explanation)
    scores = [("before", f"{result.test.baseline:.1%}"), ("after", f"{result.test.best:.1%}")] if result.test else []
    origin = [("branch of", lineage(result))] if result.parent else []
    screen.table([*scores, ("rounds", str(result.rounds)), ("spent", spending(result.usage)), *origin])
    show_notes(screen, result.notes)

    screen.heading("Next")
    for words in _next_steps(result):
        screen.verbatim(f"  {command(options, *words)}")


def _show_prompts(screen: Screen, result: Result, *, with_original: bool) -> None:
    unchanged = result.prompts == result.original
    if with_original and not unchanged:
        _show(screen, "The original prompt", result.original)
    best = "The best prompt found" if result.status == "finished" else "The best prompt so far"
    _show(screen, best + " is the original" * unchanged, result.prompts)


def _show(screen: Screen, title: str, prompts: Prompts) -> None:
    if prompts:
        turns = sum(len(prompt.demonstrations) for prompt in prompts.values())
        screen.heading(title + f", with {counted(turns, 'demonstration')} sent as chat turns" * (turns > 0))
        screen.verbatim(as_text(prompts))


def _next_steps(result: Result) -> Iterator[list[str]]:
    run = result.run
    if result.status == "running":
        yield ["pause", run]
    elif result.status == "awaiting_review" and result.review:
        yield ["review", run]
        yield ["review", run, "--approve", "--request", result.review.id]
    elif result.status != "finished":
        yield ["resume", run]
    else:
        if result.verdict == "improved":
            names = [["--prompt-name", name] for name in result.prompts] if len(result.prompts) > 1 else [[]]
            yield from (["export", run, *name] for name in names)
        yield ["report", run]
        if result.stopped == "budget":
            caps = {name: cap for name in LIMITS if (cap := getattr(result.settings, name))}
            yield ["resume", run, *(word for name, cap in caps.items() for word in (flag(name), str(2 * cap)))]
