"""Commands that make a run."""

from typing import Any

import evoke
from evoke.cli.arguments import models_and_settings, one_prompt, pick, read_task
from evoke.cli.driving import Driver
from evoke.cli.exits import DONE
from evoke.cli.options import Options, Source
from evoke.cli.terminal import Terminal
from evoke.cli.views.plan import show_plan
from evoke.demo import DATA, INSTRUCTION, MODEL

DEMO_SETTINGS: dict[str, dict[str, Any]] = {
    "any model": {"max_calls": 400},
    MODEL: {"max_reply_tokens": 16, "rounds": 2},  # to stay within minutes on two cores
}


def optimize(options: Options, terminal: Terminal) -> int:
    settings = models_and_settings(options)
    task = read_task(options, one_prompt(options))
    if options.get("dry_run"):
        estimate = evoke.estimate(task, **settings)
        show_plan(terminal.out, estimate)
        terminal.out.say("This was a dry run: no call was made, and nothing was stored.")
        terminal.send_json(estimate.model_dump(mode="json"))
        return DONE
    driver, start = Driver(options, terminal), evoke.optimize
    settings |= pick(options, "name", "store") | {"executor": options.get("cluster"), "on_event": driver.progress}
    return driver.conclude(driver.work(lambda: start(task, **settings)))


def demo(options: Options, terminal: Terminal) -> int:
    model = options.get("model", MODEL)
    task = {"data": DATA, "sources": [Source(INSTRUCTION)], "model": model}
    return optimize(task | DEMO_SETTINGS["any model"] | DEMO_SETTINGS.get(model, {}) | options, terminal)
