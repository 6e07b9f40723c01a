"""Commands that look at stored runs, stop them or delete them."""

import evoke
from evoke.cli.arguments import pick, stored_run
from evoke.cli.exits import DONE
from evoke.cli.options import Options
from evoke.cli.terminal import Terminal
from evoke.cli.views.ending import show_ending
from evoke.cli.views.listing import show_pair, show_runs
from evoke.cli.views.words import command
from evoke.state.candidate import diff
from evoke.state.errors import InputError


def runs(options: Options, terminal: Terminal) -> int:
    found = evoke.runs(**pick(options, "store"))
    if not terminal.as_json:
        show_runs(terminal.out, found)
    terminal.send_json({"runs": [each.model_dump(mode="json") for each in found]})
    return DONE


def show(options: Options, terminal: Terminal) -> int:
    result = stored_run(options).result()
    if not terminal.as_json:
        show_ending(terminal.out, result, options)
    terminal.send_json(result.brief())
    return DONE


def compare(options: Options, terminal: Terminal) -> int:
    first, second = (stored_run(options, options[name]).result() for name in ("run", "other"))
    changes, comparison, obstacle = diff(first.prompts, second.prompts), None, None
    try:
        comparison = first.compare(second)
    except InputError as error:  # the runs can still be set side by side
        obstacle = str(error)
    if not terminal.as_json:
        show_pair(terminal.out, first, second, changes, comparison or str(obstacle))
    paired = comparison.model_dump(mode="json") if comparison else None
    both = [first.brief(), second.brief()]
    terminal.send_json({"runs": both, "diff": changes, "comparison": paired, "not_compared": obstacle})
    return DONE


def pause(options: Options, terminal: Terminal) -> int:
    run = stored_run(options)
    was_running = run.result().status == "running"
    if was_running:
        terminal.log.say("Waiting for the calls in flight to be saved.")
    run.pause(wait=True)
    result = run.result()
    status = result.status.replace("_", " ")
    terminal.out.say(f"{result.run} {'has stopped' if was_running else 'was not running'}: it is {status}.")
    if result.status != "finished":
        terminal.out.verbatim(f"To go on: {command(options, 'resume' if status == 'paused' else 'review', result.run)}")
    terminal.send_json(result.brief() | {"was_running": was_running})
    return DONE


def delete(options: Options, terminal: Terminal) -> int:
    stored_run(options).delete()
    terminal.out.say(f"Deleted {options['run']}.")
    terminal.send_json({"run": options["run"], "deleted": True})
    return DONE
