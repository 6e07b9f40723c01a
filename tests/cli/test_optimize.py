import csv
import json
from pathlib import Path

import pytest

import evoke.demo
from evoke.cli import progress
from evoke.models.gateway import GREETING
from tests.cli.scenes import BETTER, MODEL, OPTIMIZE, PROMPT, SMALL, finish, prompts_measured
from tests.server import error


def test_json_has_the_fixed_fields_and_show_repeats_it(cli, server):
    found = cli(*OPTIMIZE, "--json").json
    assert [found[key] for key in ("run", "status", "rounds", "verdict")] == ["tickets", "finished", 1, "improved"]
    assert found["data"].items() >= {"rows": 30, "inputs": ["text"], "target": "label"}.items()
    assert found["data"]["fingerprint"]
    assert found["instruction"].startswith(BETTER)
    assert found["messages"] == [{"role": "system", "content": found["instruction"]}]
    assert found["test"].items() >= {"rows": 12, "baseline": 0, "best": 1}.items()
    assert 0 < found["test"]["interval"][0] <= found["test"]["interval"][1] <= 1
    assert found["usage"].items() >= {"calls": len(server.answered), "cost": None}.items()
    assert found["usage"]["input_tokens"] > found["usage"]["output_tokens"] > 0
    assert found["candidates"] == []
    assert cli("show", "tickets", "--json").json == found
    (listed,) = cli("runs", "--json").json["runs"]
    assert listed.items() <= found.items()


def test_the_ending_gives_the_prompt_the_verdict_and_commands_that_work(cli):
    ran = cli(*OPTIMIZE, "--store", "elsewhere")
    assert BETTER in ran.out
    assert "tickets: improved" in ran.out
    assert [ran.line("before").split(), ran.line("after").split()] == [["before", "0.0%"], ["after", "100.0%"]]
    assert cli(*ran.line("  evoke export").split()[1:]).out.startswith(BETTER)
    assert cli("show", "tickets", "--store", "elsewhere").out == ran.out
    assert not Path(".evoke").exists()


def test_piped_progress_is_plain_lines_on_stderr(cli, server, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    usual = server.script
    server.script = lambda call: (
        error(429, "Slow down", headers={"Retry-After": "0"}) if call.number == 5 else usual(call)
    )
    ran = cli(*OPTIMIZE)
    assert "round 1, author: writing candidates; " in ran.err
    assert "round 1: best c" in ran.err
    assert " of 5,000 calls" in ran.err
    assert any(line.startswith("retrying in") and "Slow down" in line for line in ran.err.splitlines())
    assert "round 1:" not in ran.out
    assert all(line.isprintable() and line == line.rstrip() for line in (ran.out + ran.err).split("\n"))


def test_a_dry_run_estimates_and_neither_calls_nor_stores(cli, server):
    found = cli(*OPTIMIZE, "--dry-run", "--price", 1, 4, "--json").json
    estimate = found["estimate"]
    assert found["data"]["rows"] == 30
    assert estimate["calls"] > 30
    assert estimate["cost"] == pytest.approx((estimate["input_tokens"] + 4 * estimate["output_tokens"]) / 1e6, rel=0.01)
    assert "--max-calls 1000 (the default)" in cli("optimize", "tickets.csv", *MODEL, "--dry-run").line("limits")
    assert not server.calls
    assert not Path(".evoke").exists()


def test_each_role_gets_its_own_model(cli, server):
    roles = ("selector", "author", "reviewer")
    cli(*OPTIMIZE, "--selection", "hard", *(f"--{role}-model=openai:the-{role}" for role in roles))
    asked = {(call.role, call.body["model"]) for call in server.calls if call.text != GREETING}
    assert asked == {("student", "test"), *((role, f"the-{role}") for role in roles)}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_prompt_file_reads_the_same_however_it_was_saved(cli, server, encoding):
    Path("prompt.txt").write_bytes("Classez\xa0: «a»\r\nou b.\r\n".encode(encoding))
    cli("evaluate", "tickets.csv", *MODEL, "--prompt-file", "prompt.txt")
    assert prompts_measured(server) == {"Classez\xa0: «a»\nou b."}


def test_a_users_metric_scores_and_what_it_prints_stays_out_of_the_json(spawn):
    code = "import os\ndef half(reply, row):\n    print('chatter')\n    os.write(1, b'noise')\n    return 0.5\n"
    Path("scoring.py").write_text(code)
    ran = finish(spawn(*OPTIMIZE, "--metric", "scoring:half", "--json"))
    assert (ran.json["metric"], ran.json["test"]["baseline"]) == ("scoring:half", 0.5)
    assert "chatter" in ran.err
    assert "noise" in ran.err


def test_a_metric_that_raises_pauses_with_its_traceback(cli):
    Path("scoring.py").write_text("def score(reply, row):\n    return len(open('key.txt').read()) > 0\n")
    ran = cli(*OPTIMIZE, "--metric", "scoring:score", status=3)
    assert 'scoring.py", line 2' in ran.out
    assert "evoke resume tickets" in ran.out
    Path("key.txt").write_text("there")
    assert cli("resume", "tickets", "--json").json["test"]["baseline"] == 1


def test_a_programs_prompts_go_in_and_come_out_by_name(cli):
    Path("scoring.py").write_text("def app(prompts, inputs):\n    return prompts['route'] + prompts['reply']\n")
    Path("reply.txt").write_text("Be brief.")
    prompts = ("--named-prompt", "route=Pick a = b.", "--named-prompt-file", "reply=reply.txt")
    cli("optimize", "tickets.csv", *MODEL, *SMALL, "--program", "scoring:app", *prompts)
    assert "--prompt-name, one of route, reply" in cli("export", "tickets", status=2).error
    assert cli("export", "tickets", "--prompt-name", "route").out == "Pick a = b."
    assert cli("export", "tickets", "--prompt-name", "reply").out == "Be brief."


def test_the_demo_runs_on_another_model(cli, server):
    with evoke.demo.DATA.open(encoding="utf-8") as file:
        labels = {row["text"]: row["label"] for row in csv.DictReader(file)}
    usual = server.script

    def script(call):
        knows = call.role == "student" and BETTER in call.text
        return labels[call.body["messages"][-1]["content"]] if knows else usual(call)

    server.script = script
    ran = cli("demo", *MODEL, "--rounds", 1)
    assert ran.out.index(evoke.demo.INSTRUCTION) < ran.out.index(BETTER) < ran.out.index("tickets: improved")
    assert [ran.line("before").split()[1], ran.line("after").split()[1]] == ["0.0%", "100.0%"]
    assert {call.body["model"] for call in server.calls} == {"test"}


def test_a_config_file_gives_options_with_paths_beside_it_and_the_command_line_wins(cli, server, folder):
    (project := folder / "project").mkdir()
    Path("tickets.csv").rename(project / "rows.csv")
    (project / "prompt.txt").write_text(PROMPT)
    (project / "evoke.toml").write_text(
        f"""data = "rows.csv"
        prompt-file = "prompt.txt"
        store = "runs"
        input = ["text"]
        model = "openai:test"
        price = [1, 2]
        preset = "paper"
        rounds = 5
        max_calls = 900
        score-all = true
        race = false
        author-model = {{ name = "writer", base-url = {json.dumps(server.url)}, price = [3, 4] }}"""
    )
    found = cli("optimize", "--config", "project/evoke.toml", "--rounds", 1, "--json").json
    assert found["settings"].items() >= {"rounds": 1, "max_calls": 900, "score_all": True, "race": False}.items()
    assert [found["models"][role]["price"] for role in ("student", "author")] == [[1, 2], [3, 4]]
    assert {call.body["model"] for call in server.sent("author")} == {"writer"}
    assert PROMPT in prompts_measured(server)
    assert "rows" in cli("runs", "--store", "project/runs").out
    scored = cli("evaluate", "--config", "project/evoke.toml", "--run", "rows", "--json").json
    assert [each["score"] for each in scored["scores"]] == [1]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("max-cals = 5", "evoke.toml: there is no option max-cals (did you mean max-calls?)"),
        ("rounds = ", "evoke.toml is not valid TOML"),
        ('review = "yes"', "evoke.toml: review: write true or false"),
        ('preset = "cheap"', "invalid choice: 'cheap'"),
        ('prompt = ["a", ["b"]]', "write text in quotes"),
    ],
)
def test_a_bad_config_file_is_refused(cli, text, said):
    Path("evoke.toml").write_text(text)
    assert said in cli(*OPTIMIZE, "--config", "evoke.toml", status=2).error
