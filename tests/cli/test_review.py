from pathlib import Path

import pytest

import evoke
from tests.cli.scenes import BETTER, OPTIMIZE, PROMPT, prompts_measured


@pytest.fixture
def offered(cli):
    """The instructions by id, at the first review of a run of two rounds."""
    found = cli(*OPTIMIZE, "--review", "--rounds", 2, "--json", status=3).json
    assert found["status"] == "awaiting_review"
    assert [each["rating"] for each in found["candidates"]] == [7, 7]
    return {each["id"]: each["instruction"] for each in found["candidates"]}


def test_with_no_decision_it_shows_the_review_and_a_command_that_answers_only_that_one(cli, server, offered):
    ran = cli("review", "tickets", status=3)
    for shown in ("c1: rated 7/10, suggested", "Edits: Asked for care.", f"- {PROMPT}", f"+ {BETTER}", "no idea"):
        assert shown in ran.out
    assert prompts_measured(server) == {PROMPT}
    approve = ran.line("  evoke review tickets --approve").split()[1:]
    assert "round 2" in cli(*approve, status=3).line("Review")
    assert "now waits at" in cli(*approve, status=2).error
    cli("review", "tickets", "--approve")
    assert "not waiting" in cli("review", "tickets", status=2).error


@pytest.mark.parametrize(
    ("decision", "measured"),
    [
        (["--approve"], ["c1"]),
        (["--keep", "c2"], ["c2"]),
        (["--keep", "c1", "c2"], ["c1", "c2"]),
        (["--reject", "c1"], []),
        (["--edit", "c1=mine.txt"], ["From a file."]),
        (["--add", "Typed.", "--add-file", "mine.txt"], ["c1", "Typed.", "From a file."]),
    ],
)
def test_a_decision_sets_what_is_measured(cli, server, offered, decision, measured):
    Path("mine.txt").write_text("From a file.\n")
    cli("review", "tickets", *decision, status=3)
    assert prompts_measured(server) == {PROMPT, *(offered.get(each, each) for each in measured)}


def test_guidance_reaches_the_author_and_reviews_can_be_switched_off(cli, server, offered):
    assert cli("review", "tickets", "--guidance", "Be terse.", "--stop-reviewing", "--json").json["rounds"] == 2
    assert ["Be terse." in call.text for call in server.sent("author")] == [False, False, True, True]


def test_finish_gives_the_verdict_at_once(cli, server, offered):
    found = cli("review", "tickets", "--finish", "--json").json
    assert (found["status"], found["stopped"], found["test"]["rows"]) == ("finished", "person", 12)
    assert len(server.sent("author")) == 2


@pytest.mark.parametrize(
    ("decision", "said"),
    [
        (["--keep", "c9"], "c9 is not up for review"),
        (["--approve", "--keep", "c1"], "not allowed with"),
        (["--drop", "2"], "about candidates"),
        (["--add", " "], "empty"),
    ],
)
def test_a_bad_decision_is_refused_and_the_run_still_waits(cli, offered, decision, said):
    assert said in cli("review", "tickets", *decision, status=2).error
    assert [each["id"] for each in cli("review", "tickets", "--json", status=3).json["candidates"]] == list(offered)


def test_rows_are_pinned_dropped_and_corrected_at_the_selector(cli, server):
    ran = cli(*OPTIMIZE, "--review-at", "selector", "--hard-rows", 1, status=3)
    pinned, dropped, *_ = evoke.Run("tickets").result().review.rows
    assert pinned.input in ran.out
    server.calls.clear()
    cli("review", "tickets", "--pin", pinned.id, "--drop", dropped.id, "--correct", f"{pinned.id}=lost parcel")
    assert [pinned.input in call.text and "lost parcel" in call.text for call in server.sent("author")] == [True, True]
    assert not any(dropped.input in call.text for call in server.calls)
