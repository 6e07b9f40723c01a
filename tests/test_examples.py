"""Each example, as written, against a scripted student that is right only once the author has added a hint."""

import csv
import json
import re
import runpy
from pathlib import Path

import pytest

from evoke import demo

EXAMPLES = Path(__file__).parents[1] / "examples"
HINT = "Mind the house rules."


@pytest.fixture
def run(server, monkeypatch, tmp_path):
    tickets = csv.DictReader(demo.DATA.read_text(encoding="utf-8").splitlines())
    orders = map(json.loads, (EXAMPLES / "orders.jsonl").read_text(encoding="utf-8").splitlines())
    answers = {row["text"]: row["label"] for row in tickets} | {
        row["message"]: json.dumps(row["order"]) for row in orders
    }

    def script(call):
        if call.role == "author":
            current = re.search(r"<current_instruction>(.*?)</current_instruction>", call.text, re.S)[1].strip()
            return f"<edits>Added a hint.</edits><instruction>{HINT}\n{current}</instruction>"
        if call.text.startswith("You grade"):
            return f"Rating: {1 if '> unsure' in call.text else 10}"
        if call.role != "student":
            return "Rating: 7"
        if "what the customer needs" in call.text:
            return call.body["messages"][-1]["content"]
        known = (answer for text, answer in answers.items() if text in call.body["messages"][-1]["content"])
        return next(known, "billing") if HINT in call.text else "unsure"

    server.script = script
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    monkeypatch.chdir(tmp_path)
    return lambda name: runpy.run_path(str(EXAMPLES / name), run_name="__main__")


@pytest.mark.parametrize("name", ["classify.py", "extract.py", "judged.py", "two_prompt_app.py"])
def test_an_example_finds_the_better_prompt(name, run, capsys):
    result = run(name)["result"]
    assert (result.verdict, result.test.baseline, result.test.best) == ("improved", 0, 1)
    assert HINT in capsys.readouterr().out


def test_the_parent_graph_publishes_the_better_prompt(run):
    run("subgraph.py")
    assert HINT in json.loads(Path("prompt.json").read_text(encoding="utf-8"))[0]["content"]
