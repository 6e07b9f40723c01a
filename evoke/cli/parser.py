"""The commands, and their help."""

import argparse
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

from evoke.cli import config, options
from evoke.cli.options import SETTING_GROUPS, Options, Parser, Source
from evoke.state.errors import InputError
from evoke.state.settings import LIMITS, RESUMABLE

EXAMPLES = """examples:
  evoke demo
  evoke optimize tickets.csv --model openai:gpt-5-mini --prompt "Classify the ticket."
  evoke export tickets --output prompt.json

`evoke COMMAND --help` lists a command's options.
Exit status: 0 done, 3 paused or awaiting review, 2 bad input, 1 any other failure."""
MEASURING = (*LIMITS, *SETTING_GROUPS["calls"], "seed", "typos")


class _Parser(Parser):
    def __init__(self, **given: Any) -> None:
        layout = partial(argparse.RawDescriptionHelpFormatter, max_help_position=30)
        super().__init__(argument_default=argparse.SUPPRESS, allow_abbrev=False, formatter_class=layout, **given)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def parse(words: Sequence[str]) -> Options:
    """The options that were given, here or in a config file, and the command's `handler`."""
    about = "A better prompt for little money, and an honest answer to whether it is better."
    root = _Parser(prog="evoke", description=about, epilog=EXAMPLES)
    root.add_argument("--version", action="version", version=f"evoke {version('evoke-optimizer')}")
    commands = root.add_subparsers(title="commands", dest="command", metavar="COMMAND", prog="evoke", required=True)
    _add_working_commands(commands)
    _add_reading_commands(commands)
    for each in commands.choices.values():
        options.add_common(each)
    found, unknown = root.parse_known_args(words or ["--help"])
    given, parser = vars(found), commands.choices[found.command]
    if misspelt := [word.partition("=")[0] for word in unknown if word.startswith("--")]:  # its value may be a key
        parser.error(options.no_such_option(misspelt[0], parser._option_string_actions))
    if unknown:
        parser.error(f"unexpected {unknown[0]!r}: text with spaces needs quotes")
    if "config" in given:
        given = config.read(Path(given["config"]), parser, commands.choices["optimize"]) | given
    return given


def _command(commands: Any, usage: str, module: str, summary: str, *examples: str) -> Parser:
    name, *arguments = usage.split()
    parser: Parser = commands.add_parser(
        name,
        help=summary,
        description=f"{summary[0].upper()}{summary[1:]}.",
        usage=f"evoke {usage} [options]",
        epilog="examples:" + "".join(f"\n  evoke {name} {example}".rstrip() for example in examples),
    )
    parser.set_defaults(handler=f"{module}:{name}")
    for argument in ("RUN", "OTHER"):
        if argument in arguments:
            parser.add_argument(argument.lower(), metavar=argument, help="a name that `evoke runs` lists")
    return parser


def _add_working_commands(commands: Any) -> None:
    optimize = _command(
        commands,
        "optimize DATA --model SPEC",
        "starting",
        "search for a better prompt, and test it on held-out rows",
        'tickets.csv --model openai:gpt-5-mini --prompt "Classify the ticket." --max-cost 2',
        "qa.xlsx --input question --target answer --model llama3.2 --base-url http://localhost:11434/v1",
        "--config evoke.toml --dry-run",
    )
    options.add_data(optimize).add_argument("--test", metavar="FILE", help="rows to hold out, in place of a split")
    add = options.add_prompts(optimize).add_argument
    add("--description", metavar="TEXT", help="what the task is (default: the starting prompt)")
    add("--freeze", dest="frozen", action="append", metavar="TEXT", help="a passage that no edit may alter")
    options.add_scoring(optimize)

    summary = "optimize a bundled task on a small local model, with no key"
    demo = _command(commands, "demo", "starting", summary, "", "--model openai:gpt-5-mini")
    for each in (optimize, demo):
        each.add_argument("--name", metavar="RUN", help="the new run's name (default: the data file's)")
        each.add_argument("--dry-run", action="store_true", help="check the inputs and estimate the cost, with no call")
        options.add_models(each)
        options.add_settings(each)

    summary = "carry on a paused run, or a finished one with higher limits"
    resume = _command(commands, "resume RUN", "continuing", summary, "tickets", "tickets --max-calls 2000")
    options.add_settings(resume, shown=RESUMABLE, about="Limits are totals from the run's start.")

    summary = "make a new run from a past round of another, and carry it on"
    example = "tickets --round 2 --name bigger --author-model openai:gpt-5"
    branch = _command(commands, "branch RUN --name NEW", "continuing", summary, example)
    branch.add_argument("--name", metavar="NEW", required=True, help="the new run's name")
    branch.add_argument("--round", type=int, metavar="N", help="start from this round's end (default: the last)")
    branch.add_argument("--at-review", action="store_true", help="start from that round's review instead")
    options.add_prompts(branch)
    options.add_scoring(branch)
    options.add_settings(branch, about="Every setting keeps the parent's value unless it is given.")

    summary = "see the review that a run waits at, or decide it and carry on"
    examples = ("tickets", "tickets --approve", 'tickets --keep c3 c4 --guidance "Keep it short."')
    review = _command(commands, "review RUN", "continuing", summary, *examples)
    options.add_decision(review)
    for each in (resume, review):
        options.add_scoring(each, changeable=False)
    for each in (resume, branch):
        options.add_models(each)

    summary = "score a prompt on a file, or compare several"
    example = "new.csv --model openai:gpt-5-mini --prompt-file old.txt --run tickets"
    evaluate = _command(commands, "evaluate DATA --model SPEC", "evaluating", summary, example)
    options.add_data(evaluate)
    add = options.add_prompts(evaluate).add_argument
    add("--run", dest="sources", action="append", type=lambda run: Source(run=run), metavar="RUN", help="a run's best")
    evaluate.add_argument("--failures", type=int, metavar="N", help="failing rows to show a prompt (default: 10)")
    options.add_scoring(evaluate)
    options.add_models(evaluate, ("model", "judge_model"))
    options.add_settings(evaluate, MEASURING)


def _add_reading_commands(commands: Any) -> None:
    _command(commands, "runs", "managing", "list the runs, with their lineage", "", "--json")
    _command(commands, "show RUN", "managing", "show a run's verdict and prompt, or where it stands", "tickets")
    _command(commands, "compare RUN OTHER", "managing", "set two runs side by side", "tickets bigger")
    _command(commands, "pause RUN", "managing", "stop a run once its calls in flight are saved", "tickets")
    _command(commands, "delete RUN", "managing", "delete a run; its branches stay", "tickets")

    summary = "write a run's report as one HTML file"
    report = _command(commands, "report RUN", "exporting", summary, "tickets --output tickets.html")
    report.add_argument("--output", metavar="FILE", help="where to write it (default: RUN.html)")

    summary = "give a run's best prompt exactly as it was measured"
    examples = ("tickets", "tickets --format langchain --output prompt.json")
    add = _command(commands, "export RUN", "exporting", summary, *examples).add_argument
    help = "default: text, or messages if the prompt has demonstrations"
    add("--format", choices=("text", "messages", "langchain"), help=help)
    add("--prompt-name", metavar="NAME", help="which of a program's prompts")
    add("--output", metavar="FILE", help="where to write it (default: standard output)")
