import re
import shlex
from importlib.metadata import version
from pathlib import Path

import pytest

from evoke.cli import main
from evoke.cli.parser import parse
from tests.cli.scenes import OPTIMIZE, finish

MANUAL = (Path(__file__).parents[2] / "docs/cli.md").read_text(encoding="utf-8")
OPTION = re.compile(r"(?<![\w-])--(?:no-)?([a-z][a-z-]*)")


@pytest.fixture
def printed(capsys):
    def ask(*words):
        with pytest.raises(SystemExit) as ending:
            main(words)
        assert ending.value.code == 0
        return capsys.readouterr().out

    return ask


@pytest.fixture
def helps(printed):
    commands = re.findall(r"^    (\w+) ", printed(), re.MULTILINE)
    return {"": printed("--help")} | {name: printed(name, "--help") for name in commands}


def test_every_help_has_examples_and_they_and_the_manuals_parse(helps):
    Path("evoke.toml").write_text(re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1])
    for text in (*helps.values(), MANUAL):
        examples = re.findall(r"^ *evoke ([a-z]+\b.*)", text, re.MULTILINE)
        assert examples
        for words in (shlex.split(example, comments=True) for example in examples):
            assert parse(words)["command"] == words[0]


def test_the_manual_has_every_command_and_option_and_no_other(helps):
    assert set(re.findall(r"^\| `evoke (\w+)", MANUAL, re.MULTILINE)) == helps.keys() - {""}
    offered = "".join(re.findall(r"^  -.*", "".join(helps.values()), re.MULTILINE))
    assert set(OPTION.findall(MANUAL)) == set(OPTION.findall(offered))


def test_version(printed):
    assert printed("--version") == f"evoke {version('evoke-optimizer')}\n"


@pytest.mark.parametrize("words", [["--help"], ["runs"], ["show", "tickets"], ["export", "tickets"]])
def test_commands_that_only_read_import_no_model_library(cli, spawn, words):
    cli(*OPTIMIZE)
    imports = finish(spawn(*words, env={"PYTHONPROFILEIMPORTTIME": "1"})).err
    assert "evoke.cli.parser" in imports
    assert not re.findall(r"\| +(?:langgraph|langchain|openai)\S*", imports)
