"""What the command line's tests share: a task whose result is known, and ways to read what a command printed."""

import json
import time
from typing import NamedTuple

PATIENCE = 120
"""Seconds after which a wait counts as a hang."""
PROMPT, BETTER = "Classify the ticket.", "Classify the ticket with care."
MODEL = ("--model", "openai:test")
SMALL = ("--preset", "paper", "--rounds", "1", "--candidates", "2", "--top-n", "1", "--selection", "random")
OPTIMIZE = ("optimize", "tickets.csv", *MODEL, "--prompt", PROMPT, *SMALL)


class Ran(NamedTuple):
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def error(self):
        """The one line that a failure ends with."""
        lines = self.err.splitlines()
        assert "Traceback" not in self.err
        assert [line for line in lines if line.startswith("evoke: ")] == lines[-1:]
        return lines[-1]

    def line(self, start):
        (found,) = (line for line in self.out.splitlines() if line.startswith(start))
        return found


def teachable(server, better=BETTER, wrong="no idea"):
    """A script whose student is right only under a prompt that holds `better`, as all of its author's do."""
    labels = {row["text"]: row["label"] for row in server.rows(30)}

    def script(call):
        first, last = (call.body["messages"][place]["content"] for place in (0, -1))
        if call.role == "student":
            return labels.get(last, wrong) if better in first else wrong
        if call.role == "author":
            return f"<edits>Asked for care.</edits><instruction>{better} Take {call.body['seed']}.</instruction>"
        return "Rating: 7"

    return script


def prompts_measured(server):
    return {call.body["messages"][0]["content"] for call in server.sent("student")}


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def finish(process, status=0, encoding="utf-8"):
    ran = Ran(*((stream or b"").decode(encoding) for stream in process.communicate(timeout=PATIENCE)))
    assert process.returncode == status, ran.err
    return ran
