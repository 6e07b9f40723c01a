"""Rows, prompts and replies stay text, on any terminal."""

import csv
from pathlib import Path

import pytest

from tests.cli.scenes import MODEL, OPTIMIZE, SMALL, finish, teachable
from tests.server import error

NASTY = "[red]x[/blue] :smile: \x1b]0;title\x07\x1b[2J\x9b1m\u202e"
SPELLED_OUT = r"[red]x[/blue] :smile: \x1b]0;title\x07\x1b[2J\x9b1m\u202e"


@pytest.mark.parametrize("colour", [False, True])
def test_escapes_and_markup_are_spelled_out_by_every_command(cli, server, monkeypatch, colour):
    if colour:
        monkeypatch.setenv("FORCE_COLOR", "1")
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setenv("COLUMNS", "400")
    with Path("tickets.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *((f"row {NASTY} {n}", "ab"[n % 2]) for n in range(20))])
    usual = teachable(server, better=f"edit {NASTY}", wrong=f"reply {NASTY}")
    server.script = lambda call: error(404, f"fault {NASTY}") if call.body["model"] == "typo" else usual(call)
    given = ("tickets.csv", *MODEL, "--prompt", f"prompt {NASTY}")
    expected = [
        (cli("optimize", *given, *SMALL, "--review", status=3), ["row", "reply", "prompt", "edit"]),
        (cli("review", "tickets", "--approve"), ["prompt"]),
        (cli("show", "tickets"), ["prompt"]),
        (cli("evaluate", *given), ["row", "reply"]),
        (cli("evaluate", *given, "--model", "openai:typo", status=2), ["fault"]),
    ]
    for ran, kinds in expected:
        shown = ran.out + ran.err
        assert ("\x1b[" in shown) == colour
        assert [kind for kind in kinds if f"{kind} {SPELLED_OUT}" in shown] == kinds
        assert not any(raw in shown for raw in ("\x1b]", "\x07", "\x1b[2J", "\x9b", "\u202e"))


def test_a_windows_code_page_crashes_nothing_and_loses_nothing(spawn, server):
    better, windows = "Trié 分类 ✓", {"PYTHONIOENCODING": "cp1252"}
    server.script = teachable(server, better=better)
    assert r"Trié \u5206\u7c7b \u2713" in finish(spawn(*OPTIMIZE, env=windows), encoding="cp1252").out
    assert (
        finish(spawn("show", "tickets", "--json", env=windows), encoding="ascii").json["instruction"].startswith(better)
    )
    assert finish(spawn("export", "tickets", env=windows)).out.startswith(better)
