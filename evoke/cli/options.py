"""The groups of options that commands share. An option that is not given is absent, so the API's default holds."""

import argparse
import difflib
import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias, get_args, get_origin

from evoke.state.base import Role
from evoke.state.settings import DEFAULT_MAX_CALLS, EXTENDING, Settings

Options: TypeAlias = dict[str, Any]
Parser: TypeAlias = argparse.ArgumentParser
MODELS = tuple("model" if role == "student" else f"{role}_model" for role in get_args(Role))
SETTING_GROUPS: dict[str, tuple[str, ...]] = {
    "limits": EXTENDING,
    "review": ("review", "review_at"),
    "calls": ("concurrency", "timeout", "outage_seconds", "temperature", "max_reply_tokens", "max_role_tokens"),
    "search": (),  # and every other
}
METRICS = "exact, label, numeric, choice, set, f1, entities, json, judge"


class Source(NamedTuple):
    """Where one prompt comes from."""

    text: str | Path = ""
    name: str | None = None
    run: str | None = None


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def no_such_option(given: str, known: Collection[str]) -> str:
    near = "".join(f" (did you mean {each}?)" for each in difflib.get_close_matches(given, known, 1, 0.7))
    return f"there is no option {given}{near}"


def pair(given: str) -> tuple[str, str]:
    name, equals, value = given.partition("=")
    if not (name.strip() and equals):
        raise argparse.ArgumentTypeError(f"{given[:40]!r} needs a name, then =, then a value")
    return name.strip(), value


def add_common(parser: Parser) -> None:
    add = parser.add_argument_group("output and storage").add_argument
    add("--store", metavar="PATH|URL", help="a folder or a postgresql:// URL (default: .evoke)")
    add("--json", action="store_true", help="print one JSON object on standard output")
    add("--traceback", action="store_true", help="show where an error came from")


def add_data(parser: Parser) -> Any:
    group = parser.add_argument_group("data")
    add = group.add_argument
    add("data", nargs="?", metavar="DATA", help="a CSV, TSV, Excel, JSON, JSONL or Parquet file")
    add("--config", metavar="FILE", help="a TOML file of options; the command line wins")
    add("--input", dest="inputs", action="append", metavar="COL", help="an input column; repeat it for several")
    add("--target", metavar="COL", help="the column of right answers")
    add("--template", metavar="TEXT", help="how to lay the inputs out, as in 'Q: {question}'")
    add("--group", metavar="COL", help="rows that share this column's value stay on one side of the split")
    add("--answer-separator", metavar="TEXT", help="what separates several acceptable answers in a cell")
    add("--sheet", metavar="NAME", help="the workbook's sheet")
    add("--encoding", metavar="NAME", help="the file's encoding, if not UTF-8, UTF-16 or Windows-1252")
    add("--output-key", dest="output", metavar="KEY", help="where the answer is in a --program's result")
    return group


def add_prompts(parser: Parser) -> Any:
    group = parser.add_argument_group("prompt")
    for name, metavar, source, help in (
        ("--prompt", "TEXT", Source, "the prompt"),
        ("--prompt-file", "FILE", lambda path: Source(Path(path)), "a file that holds the prompt"),
        ("--named-prompt", "NAME=TEXT", lambda given: _named(given, str), "one of a program's prompts"),
        ("--named-prompt-file", "NAME=FILE", lambda given: _named(given, Path), "the same, from a file"),
    ):
        group.add_argument(name, dest="sources", action="append", type=source, metavar=metavar, help=help)
    return group


def _named(given: str, kind: type[str] | type[Path]) -> Source:
    name, value = pair(given)
    return Source(kind(value), name)


def add_scoring(parser: Parser, *, changeable: bool = True) -> None:
    add = parser.add_argument_group("scoring").add_argument
    if changeable:
        add("--metric", metavar="NAME", help=f"{METRICS}, or module:function (default: suits the data)")
        add("--rubric", metavar="TEXT", help="what a good reply is, for a model to judge by")
        add("--program", metavar="MODULE:ATTR", help="a function, Runnable or LangGraph app that uses the prompts")
    add("--cluster", metavar="ADDRESS", help="a Dask scheduler that runs the program and the metric")


def add_models(parser: Parser, names: Collection[str] = MODELS) -> None:
    add = parser.add_argument_group("models").add_argument
    for name in names:
        help = "openai:NAME, azure:DEPLOYMENT or local:REPO" if name == "model" else "this role's own model"
        add(flag(name), metavar="SPEC", help=help)
    add("--base-url", metavar="URL", help="an OpenAI-compatible server")
    add("--api-key-env", type=_variable, metavar="VAR", help="the environment variable that holds the key")
    add("--price", nargs=2, type=float, metavar=("IN", "OUT"), help="US dollars per million input and output tokens")


def _variable(given: str) -> str:
    """A key that is given here by mistake must be neither stored nor repeated."""
    if given not in os.environ and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", given):
        raise argparse.ArgumentTypeError("give the name of an environment variable, such as MY_KEY, and never the key")
    return given


def add_settings(parser: Parser, names: Collection[str] = (), *, shown: Collection[str] = (), about: str = "") -> None:
    """An option for each field of Settings, which checks the values. `names` and `shown` are all of them by default.

    `about` is for a stored run, whose own values stand in for the defaults.
    """
    usual = f"With no cap given, --max-calls is {DEFAULT_MAX_CALLS['frugal']}."
    groups = {title: parser.add_argument_group(title) for title in SETTING_GROUPS}
    groups["limits"].description = about or usual
    for name, field in Settings.model_fields.items():
        if names and name not in names:
            continue
        add = groups[next((title for title in groups if name in SETTING_GROUPS[title]), "search")].add_argument
        kind, default = field.annotation, "on" if field.default is True else field.default
        help = f"{field.description}" + f" (default: {default})" * bool(default and not about)
        help = help.replace("%", "%%") if name in (shown or [name]) else argparse.SUPPRESS
        if name == "role_prompts":
            add("--role-prompt", dest=name, action="append", type=pair, metavar="ROLE=FILE", help=help)
        elif kind is bool:
            add(flag(name), action=argparse.BooleanOptionalAction, help=help)
        elif get_origin(kind) is Literal:
            add(flag(name), choices=get_args(kind), help=help)
        else:
            add(flag(name), type=_or_none, metavar="USD" if name == "max_cost" else "N", help=help)


def _or_none(given: str) -> str | None:
    return None if given.lower() == "none" else given


def add_decision(parser: Parser) -> None:
    group = parser.add_argument_group("decision")
    add, either = group.add_argument, group.add_mutually_exclusive_group().add_argument
    either("--approve", action="store_true", help="go on as suggested")
    either("--keep", nargs="+", action="extend", metavar="ID", help="measure these in place of the suggested ones")
    add("--reject", nargs="+", action="extend", metavar="ID", help="never measure these")
    add("--edit", action="append", type=pair, metavar="ID=FILE", help="measure a candidate with this text instead")
    add("--add", action="append", metavar="TEXT", help="measure a prompt of your own too")
    add("--add-file", dest="add", action="append", type=Path, metavar="FILE", help="the same, from a file")
    add("--prompt-name", metavar="NAME", help="which of a program's prompts the added text is for")
    add("--guidance", metavar="TEXT", help="advice that the author remembers")
    add("--pin", nargs="+", action="extend", type=int, metavar="ROW", help="show these rows to the author")
    add("--drop", nargs="+", action="extend", type=int, metavar="ROW", help="leave these rows out of the search")
    add("--correct", action="append", type=pair, metavar="ROW=ANSWER", help="give a row its right answer")
    add("--stop-reviewing", action="store_true", help="go on with no more reviews")
    add("--finish", action="store_true", help="end the search now, and give the verdict")
    add("--request", metavar="ID", help="refuse the decision unless the run waits at this review")
