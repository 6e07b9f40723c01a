"""A person at a real terminal."""

import asyncio
import os
import re
import select
import shlex
import sys

import pytest

import evoke
from tests.cli.scenes import BETTER, OPTIMIZE, PATIENCE, PROMPT, finish, prompts_measured

pty = pytest.importorskip("pty")
ESCAPE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
APPEND = "import sys; open(sys.argv[1], 'a').write('Edited here.')"


class Person:
    def __init__(self, spawn, words, env):
        self.keyboard, device = pty.openpty()
        env = {"TERM": "xterm", "COLUMNS": "80", "PYTHONIOENCODING": "utf-8"} | env
        self.process = spawn(*words, env=env, stdin=device, stdout=device, stderr=device)
        os.close(device)

    def read_until(self, text):
        seen = b""
        while text not in (shown := ESCAPE.sub("", seen.decode(errors="replace"))):
            assert select.select([self.keyboard], [], [], PATIENCE)[0], shown
            seen += os.read(self.keyboard, 65536)
        return shown

    def type(self, line, until="review> "):
        os.write(self.keyboard, f"{line}\n".encode())
        return self.read_until(until)


@pytest.fixture
def person(spawn):
    people = []

    def sit_down(*words, **env):
        people.append(Person(spawn, words, env))
        return people[-1]

    yield sit_down
    for each in people:
        os.close(each.keyboard)


def test_a_review_is_a_conversation_with_an_editor(person, server):
    at = person(*OPTIMIZE, "--review", "--rounds", "2", EDITOR=shlex.join([sys.executable, "-c", APPEND]))
    assert "Approving will measure c1." in at.read_until("review> ")
    first, second = (each.instruction for each in evoke.Run("tickets").result().candidates)
    assert "Name one of the candidates: c1, c2." in at.type("pick c9")
    assert "leave the run waiting" in at.type("what")
    assert "measure nothing; reject c1." in at.type("reject c1")
    assert "Approving will measure c1." in at.type("clear")
    assert first in at.type("show c1")
    assert "Approving will measure c2." in at.type("pick c2")
    assert "measure c2, c1 as edited." in at.type("edit c1")
    at.type("add My own.")
    at.type("guidance Be terse.")
    assert "round 2" in at.type("a")
    assert prompts_measured(server) == {PROMPT, second, f"{first}\nEdited here.", "My own."}
    assert "Be terse." in server.sent("author")[-1].text
    assert "tickets: improved" in at.type("finish", until="evoke report tickets")
    finish(at.process)


def test_a_refused_decision_can_be_mended_and_a_review_left_for_later(cli, person):
    cli(*OPTIMIZE, "--review-at", "selector", "--rounds", 2, status=3)
    row = evoke.Run("tickets").result().review.rows[0].id
    at = person("review", "tickets")
    at.read_until("review> ")
    assert "'x' is not a row's number." in at.type("pin x")
    at.type("drop 999")
    assert "Row 999 is not one of the training rows." in at.type("approve")
    at.type("clear")
    assert f"correct {row} to 'lost parcel'" in at.type(f"correct {row} lost parcel")
    at.type("approve")
    at.type("later", until="--approve")
    finish(at.process, status=3)
    assert [each.decision.correct for each in evoke.Run("tickets").result().decisions] == [{row: "lost parcel"}]


def test_an_editor_that_fails_changes_nothing(cli, person):
    cli(*OPTIMIZE, "--review", status=3)
    at = person("review", "tickets", EDITOR="false")
    at.read_until("review> ")
    shown = at.type("edit c1")
    assert "nothing changed" in shown
    assert "Approving will measure c1." in shown
    at.type("\x04", until="--approve")
    finish(at.process, status=3)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_live_view_shows_the_node_the_best_score_and_the_spend_against_its_cap(person, server, encoding):
    usual, wanted = server.script, ("round 1, author", "best so far: c0, 0.0% on 18 training rows", " of $2.00")
    seen = []

    async def script(call):
        while call.role == "author" and not seen:
            await asyncio.sleep(0.02)
        return usual(call)

    server.script = script
    at = person(*OPTIMIZE, "--price", "1", "4", "--max-cost", "2", PYTHONIOENCODING=encoding)
    seen.append(at.read_until(wanted[0]) + at.read_until(wanted[1]))
    assert all(each in seen[0] for each in wanted)
    assert "\\u" not in seen[0]
    assert BETTER in at.read_until("evoke report tickets")
    finish(at.process)
