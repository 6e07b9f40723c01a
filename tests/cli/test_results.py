"""Evaluating, exporting and reporting."""

import json
from pathlib import Path

import pytest
from langchain_core.load import loads
from langchain_core.messages import convert_to_openai_messages

from tests.cli.scenes import BETTER, MODEL, OPTIMIZE, PROMPT, teachable

EVALUATE = ("evaluate", "tickets.csv", *MODEL, "--prompt", PROMPT)


def test_evaluate_compares_prompts_and_shows_failing_rows(cli, server):
    ran = cli(*EVALUATE, "--prompt", BETTER, "--failures", 2)
    assert len(server.calls) == 60
    assert ran.line("Prompt") == "Prompt 1 fell short on 30 of 30 rows"
    assert ran.out.count("no idea") == 2
    assert " 0.0% " in ran.line("1. ")
    assert "better: +100.0 points" in ran.line("2. ")
    first, second = cli(*EVALUATE, "--prompt", BETTER, "--json").json["scores"]
    assert (first["score"], second["score"], second["against_first"]["verdict"]) == (0, 1, "improved")
    assert first["interval"][1] < second["interval"][0]


def test_evaluate_warns_of_a_run_scored_on_its_own_training_rows(cli, server):
    cli(*OPTIMIZE)
    assert "flatters" in cli(*EVALUATE, "--run", "tickets").out
    Path("new.csv").write_text("text,label\n" + "".join(f"New ticket {number},bug\n" for number in range(10)))
    assert "flatters" not in cli("evaluate", "new.csv", *MODEL, "--run", "tickets").out


def test_evaluate_refuses_to_start_past_its_cap(cli, server):
    assert "raise --max-calls" in cli(*EVALUATE, "--max-calls", 10, status=2).error
    assert not server.calls


def test_exported_text_is_what_the_student_was_sent(cli, server):
    server.script = teachable(server, better='Répondez {"label": …}\n\twith\xa0care. \x1b[1m')
    cli(*OPTIMIZE)
    text = cli("export", "tickets").out
    cli("export", "tickets", "--output", "prompt.txt")
    assert "\x1b[1m" in text
    assert Path("prompt.txt").read_bytes() == text.encode()
    assert sum(call.body["messages"][0]["content"] == text for call in server.sent("student")) == 30


@pytest.mark.filterwarnings("ignore:.*loads.*beta")
def test_a_prompt_with_demonstrations_is_exported_as_the_messages_that_were_sent(cli, server):
    labels = {row["text"]: row["label"] for row in server.rows(30)}

    def learns_from_turns(call):
        messages = call.body["messages"]
        return labels[messages[-1]["content"]] if call.role == "student" and len(messages) > 2 else "no idea"

    server.script = learns_from_turns
    found = cli("optimize", "tickets.csv", *MODEL, "--prompt", "Give the {queue}.", "--rounds", 1, "--json").json
    messages = json.loads(cli("export", "tickets").out)
    assert messages == found["messages"]
    assert [each["role"] for each in messages[:3]] == ["system", "user", "assistant"]
    sent = next(call.body["messages"] for call in server.calls if call.body["messages"][:-1] == messages)
    template = loads(cli("export", "tickets", "--format", "langchain").out, allowed_objects="core")
    assert convert_to_openai_messages(template.format_messages(input=sent[-1]["content"])) == sent
    assert "demonstrations" in cli("export", "tickets", "--format", "text", status=2).error


def test_export_says_when_the_prompt_has_no_verdict_in_its_favour(cli):
    cli(*OPTIMIZE, "--review", status=3)
    ran = cli("export", "tickets")
    assert ran.out == PROMPT
    assert "no verdict yet" in ran.err


def test_report_writes_a_page_for_a_waiting_or_a_finished_run(cli):
    cli(*OPTIMIZE, "--review", status=3)
    assert cli("report", "tickets").out == "Wrote tickets.html\n"
    assert PROMPT in Path("tickets.html").read_text(encoding="utf-8")
    cli("review", "tickets", "--approve")
    assert cli("report", "tickets", "--output", "done.html", "--json").json == {"run": "tickets", "output": "done.html"}
    assert BETTER in Path("done.html").read_text(encoding="utf-8")
    assert "Cannot write" in cli("report", "tickets", "--output", "gone/done.html", status=2).error
