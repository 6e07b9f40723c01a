"""Commands that carry a stored run on."""

from evoke.cli.arguments import SCORING, models_and_settings, one_prompt, pick, stored_run, text_of
from evoke.cli.driving import Driver
from evoke.cli.files import read_text
from evoke.cli.options import Options
from evoke.cli.terminal import Terminal
from evoke.state.errors import InputError, ModelError
from evoke.state.review import Decision


def resume(options: Options, terminal: Terminal) -> int:
    driver, changes = Driver(options, terminal), models_and_settings(options)
    run = stored_run(options, on_event=driver.progress)
    return driver.conclude(driver.work(lambda: run.resume(**changes)))


def branch(options: Options, terminal: Terminal) -> int:
    driver = Driver(options, terminal)
    changes = pick(options, "round", "at_review", *SCORING) | models_and_settings(options)
    if options.get("at_review"):  # or the branch of an unreviewed run would pass the gate without stopping
        changes = {"review_at": "candidates"} | changes
    parent = stored_run(options, on_event=driver.progress)
    child = parent.branch(options["name"], instruction=one_prompt(options), **changes)
    try:
        return driver.conclude(driver.work(child.resume))
    except ModelError:
        if not child.result().usage.calls:  # so that the mended command can have the name
            child.delete()
        raise


def review(options: Options, terminal: Terminal) -> int:
    driver, decision = Driver(options, terminal), _decision(options)
    run = stored_run(options, on_event=driver.progress)
    if decision:
        return driver.conclude(driver.work(lambda: run.resume(decision)))
    result = run.result()
    if result.status != "awaiting_review":
        raise InputError(f"The run {result.run!r} is not waiting for a review: it is {result.status}.")
    return driver.conclude(result)


def _decision(options: Options) -> Decision | None:
    given = pick(options, *Decision.model_fields)
    if not (given.keys() - {"request"} or options.get("approve")):
        return None
    name = options.get("prompt_name")
    given["add"] = [{name: text} if name else text for text in map(text_of, given.get("add", []))]
    given["edit"] = {candidate: read_text(path) for candidate, path in given.get("edit", [])}
    given["correct"] = dict(given.get("correct", []))
    return Decision.checked(given)
