"""Options from a TOML file. Each key is put to the command's own parser, so it means what the option does."""

import argparse
import tomllib
from pathlib import Path
from typing import Any

from evoke.cli.files import read_text
from evoke.cli.options import MODELS, Options, Parser, flag, no_such_option
from evoke.state.errors import InputError
from evoke.state.settings import Model


def read(path: Path, parser: Parser, fullest: Parser) -> Options:
    """Keys that only the `fullest` command takes are passed over, so that one file serves it and the others."""
    try:
        table = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    actions, found = _actions(parser), argparse.Namespace()
    known = actions | _actions(fullest)
    for key, value in table.items():
        if not (action := actions.get(flag(key))):
            if flag(key) in known:
                continue
            raise InputError(f"{path}: {no_such_option(key, [each[2:] for each in known])}.")
        try:
            if action.dest in MODELS:
                setattr(found, action.dest, _model(value, path.parent))
            else:
                parser.parse_args(_words(flag(key), action, value, path.parent), found)
        except InputError as error:
            raise InputError(f"{path}: {key}: {error}") from None
    return vars(found)


def _actions(parser: Parser) -> dict[str, argparse.Action]:
    actions = {name: action for action in parser._actions for name in action.option_strings or [flag(action.dest)]}
    return {name: action for name, action in actions.items() if action.dest not in ("help", "config")}


def _words(option: str, action: argparse.Action, value: Any, folder: Path) -> list[str]:
    if action.nargs == 0:
        if not isinstance(value, bool):
            raise InputError("write true or false.")
        return [option] if value else [name for name in action.option_strings if name != option][:1]
    if action.nargs == 2:
        return [option, *map(str, value if isinstance(value, list) else [value])]
    repeats = isinstance(action, argparse._AppendAction)
    if isinstance(value, dict) and "=" in str(action.metavar):
        items = [(f"{name}=", each) for name, each in value.items()]
    else:
        items = [("", each) for each in (value if repeats and isinstance(value, list) else [value])]
    words = []
    for name, each in items:
        if isinstance(each, bool | list | dict):
            raise InputError("write text in quotes, or a number.")
        text = str(each)
        if not name and "=" in str(action.metavar) and "=" in text:
            name, text = text[: text.index("=") + 1], text[text.index("=") + 1 :]
        if str(action.metavar).endswith(("FILE", "DATA", "PATH|URL")) and "://" not in text:
            text = str(folder / Path(text).expanduser())
        words += [f"{option}={name}{text}"] if action.option_strings else ["--", text]
    return words


def _model(value: Any, folder: Path) -> str | Model:
    if isinstance(value, str):
        return _beside(value, folder)
    if not isinstance(value, dict):
        raise InputError("write a model's name in quotes, or a table.")
    model = Model.checked({key.replace("-", "_"): each for key, each in value.items()})
    return model.replace(name=_beside(model.name, folder))


def _beside(name: str, folder: Path) -> str:
    file = folder / name.removeprefix("local:")
    return f"local:{file}" if name.startswith("local:") and file.exists() else name
