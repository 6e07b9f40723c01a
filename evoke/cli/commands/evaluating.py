"""Scoring prompts on a file, with no search."""

import evoke
from evoke.cli.arguments import GivenPrompt, models_and_settings, named_prompts, pick, read_task, stored_run, text_of
from evoke.cli.driving import watched
from evoke.cli.exits import DONE
from evoke.cli.options import Options, Source
from evoke.cli.progress import Progress
from evoke.cli.terminal import Terminal
from evoke.cli.views.evaluation import show_evaluation
from evoke.cli.views.plan import describe_data
from evoke.cli.views.words import excerpt
from evoke.state.errors import InputError, Interrupted

FAILURES_SHOWN = 10


def evaluate(options: Options, terminal: Terminal) -> int:
    sources: list[Source] = options.get("sources", [])
    runs = {each.run: stored_run(options, each.run).result() for each in sources if each.run}
    if empty := [name for name, run in runs.items() if not run.prompts]:
        raise InputError(f"The run {empty[0]!r} has no prompt yet. Resume it first.")
    field: list[tuple[str, GivenPrompt]] = [
        (f"run {each.run}", runs[each.run].prompts) if each.run else (excerpt(str(each.text), 50), text_of(each.text))
        for each in sources
        if not each.name
    ]
    if named := named_prompts(sources):
        field.insert(0, (", ".join(named), named))
    task = read_task(options, field[0][1] if field else None)
    if not task.prompts:
        raise InputError("Give a prompt to evaluate: --prompt, --prompt-file or --run.")
    labels = [label for label, _ in field] or ["the file's own"]

    terminal.log.table([("data", describe_data(task.spec.data)), ("metric", task.spec.metric.title)])
    progress, measure = Progress(terminal.log), evoke.evaluate
    progress.expect("scoring", len(task.rows) * len(labels) * (1 + (task.spec.metric.name == "judge")))
    given: Options = models_and_settings(options) | pick(options, "store") | {"executor": options.get("cluster")}
    try:
        with watched(progress):
            evaluation = measure(task, prompts=[prompt for _, prompt in field], on_event=progress, **given)
    except Interrupted as stop:  # the last calls were already in flight, so it is complete
        evaluation = stop.result

    flattered = [
        f"The run {name} searched on rows of this file, which flatters its score. Its verdict is the fair measure."
        for name, run in runs.items()
        if run.data.fingerprint == evaluation.data.fingerprint
    ]
    evaluation = evaluation.replace(notes=evaluation.notes + flattered)
    if not terminal.as_json:
        show_evaluation(terminal.out, evaluation, labels, max(0, options.get("failures", FAILURES_SHOWN)))
    terminal.send_json(evaluation.model_dump(mode="json"))
    return DONE
