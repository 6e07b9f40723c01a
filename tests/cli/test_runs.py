from pathlib import Path

from tests.cli.scenes import BETTER, OPTIMIZE, prompts_measured
from tests.server import error


def test_resume_needs_only_the_name_after_the_data_has_moved(cli, server, monkeypatch):
    usual = server.script
    server.script = lambda call: error(429, "Out of credit", "insufficient_quota") if call.number > 25 else usual(call)
    paused = cli(*OPTIMIZE, "--json", status=3).json
    assert (paused["status"], paused["verdict"]) == ("paused", None)
    assert "Out of credit" in cli("show", "tickets").out
    Path("tickets.csv").rename("moved.csv")
    monkeypatch.delenv("OPENAI_BASE_URL")
    server.script = usual
    found = cli("resume", "tickets", "--json").json
    assert (found["verdict"], found["data"]) == ("improved", paused["data"])
    assert found["usage"]["calls"] == len(server.answered)


def test_a_run_at_its_cap_finishes_and_says_how_to_carry_it_on(cli, server):
    ran = cli(*OPTIMIZE, "--rounds", 9, "--max-calls", 100)
    assert len(server.answered) <= 100
    words = ran.line("  evoke resume").split()[1:]
    assert words == ["resume", "tickets", "--max-calls", "200"]
    assert "Branch the run" in cli(*words, "--candidates", 5, status=2).error
    assert 100 < cli(*words, "--json").json["usage"]["calls"] == len(server.answered) <= 200


def test_a_branch_is_listed_under_its_parents_name_and_outlives_it(cli, server):
    assert "no runs" in cli("runs").out
    parent = cli(*OPTIMIZE, "--json").json
    child = cli("branch", "tickets", "--round", 0, "--name", "own", "--prompt", "My own.", "--seed", 1, "--json").json
    assert (child["parent"], child["test"]["earlier_looks"]) == ({"run": "tickets", "round": 0}, 1)
    assert "My own." in prompts_measured(server)
    assert cli("show", "tickets", "--json").json == parent
    listed = cli("runs")
    assert listed.line("tickets").split()[:5] == ["tickets", "improved", "0.0%", "->", "100.0%"]
    assert listed.line("own").endswith("tickets, round 0")
    assert "no finished round 7" in cli("branch", "tickets", "--round", 7, "--name", "late", status=2).error

    assert cli("delete", "tickets", "--json").json == {"run": "tickets", "deleted": True}
    assert [run["run"] for run in cli("runs", "--json").json["runs"]] == ["own"]
    assert cli("show", "own", "--json").json == child


def test_a_branch_at_a_review_stops_there(cli):
    cli(*OPTIMIZE)
    found = cli("branch", "tickets", "--round", 1, "--at-review", "--name", "second", "--json", status=3).json
    assert [each["id"] for each in found["candidates"]] == ["c1", "c2"]


def test_compare_shows_what_differs_and_which_is_better(cli, server):
    cli(*OPTIMIZE, "--name", "good")
    usual = server.script
    server.script = lambda call: "" if call.role == "author" else usual(call)
    cli(*OPTIMIZE, "--name", "poor", "--candidates", 3)
    ran = cli("compare", "poor", "good")
    assert ran.line("--").split() == ["--candidates", "3", "2"]
    assert BETTER in ran.line("+")
    assert "+100.0 points" in ran.out
    assert ran.out.endswith("The better prompt is that of good.\n")
    assert cli("compare", "good", "poor").out.endswith("The better prompt is that of good.\n")
    assert "The prompts are the same." in cli("compare", "good", "good").out
    assert cli("compare", "good", "poor", "--json").json["comparison"]["verdict"] == "worse"


def test_runs_with_different_metrics_are_set_side_by_side_but_not_ranked(cli):
    cli(*OPTIMIZE, "--metric", "exact")
    cli("branch", "tickets", "--name", "words", "--metric", "f1")
    found = cli("compare", "tickets", "words", "--json").json
    assert ([run["metric"] for run in found["runs"]], found["comparison"]) == (["exact", "f1"], None)
    assert "different metrics" in found["not_compared"]
