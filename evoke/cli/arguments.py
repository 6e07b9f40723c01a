"""From the options that were given to the API's arguments."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import evoke
from evoke.cli.files import read_text
from evoke.cli.options import MODELS, Options, Source
from evoke.state.candidate import Prompts
from evoke.state.errors import InputError
from evoke.state.settings import Settings

GivenPrompt = str | dict[str, str] | Prompts
COLUMNS = ("inputs", "target", "template", "group", "encoding", "sheet", "answer_separator")
SCORING = ("metric", "rubric", "program")


def pick(options: Options, *names: str) -> Options:
    return {name: options[name] for name in names if name in options}


def stored_run(options: Options, name: str | None = None, **hooks: Any) -> "evoke.Run":
    return evoke.Run(name or options["run"], **pick(options, "store"), executor=options.get("cluster"), **hooks)


def models_and_settings(options: Options) -> Options:
    found = pick(options, *MODELS, "base_url", "api_key_env", *Settings.model_fields)
    if "price" in options:
        found["price"] = tuple(options["price"])
    if "role_prompts" in found:
        found["role_prompts"] = {role: read_text(path) for role, path in found["role_prompts"]}
    return found


def read_task(options: Options, instruction: GivenPrompt | None) -> "evoke.Task":
    if "data" not in options:
        raise InputError(f"Name the file of examples: evoke {options['command']} DATA.")
    if "model" not in options:
        raise InputError("Give --model, such as openai:gpt-5-mini.")
    given = pick(options, *COLUMNS, *SCORING, "description", "output", "frozen", "test")
    return evoke.Task.from_file(options["data"], instruction=instruction, **given)


def text_of(given: str | Path) -> str:
    return read_text(given) if isinstance(given, Path) else given


def named_prompts(sources: Iterable[Source]) -> dict[str, str]:
    found: dict[str, str] = {}
    for source in sources:
        if source.name in found:
            raise InputError(f"The prompt {source.name!r} is given twice.")
        if source.name:
            found[source.name] = text_of(source.text)
    return found


def one_prompt(options: Options) -> GivenPrompt | None:
    sources: list[Source] = options.get("sources", [])
    if all(source.name for source in sources):
        return named_prompts(sources) or None
    if len(sources) > 1:
        raise InputError("Give one --prompt or --prompt-file, or give each of a program's prompts by --named-prompt.")
    return text_of(sources[0].text)
