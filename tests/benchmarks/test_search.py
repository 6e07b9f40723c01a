import json

import openai
import pytest

from benchmarks.search import datasets, simulated
from benchmarks.search.__main__ import main
from benchmarks.search.results import Key, collect
from benchmarks.search.summary import summarize
from benchmarks.search.with_gepa import InProcess
from benchmarks.search.worlds import problem_of, served, world_of
from benchmarks.simulated_llm import SEED_PROMPT, Simulator


def test_the_simulator_replies_in_process_as_it_does_over_http():
    world = world_of("plain", 0)
    tickets = [world.ticket(number) for number in range(20)]
    failures = "\n".join(f"{ticket.text} {ticket.label}, not refund" for ticket in tickets)
    requests = [("student", ticket.text) for ticket in tickets] + [("author", f"```{SEED_PROMPT}```{failures}")] * 2
    simulator = Simulator(world)
    with served(world) as base_url, openai.OpenAI(base_url=base_url, api_key="unused") as client:
        for role, text in requests:
            local = InProcess(role, simulator)
            reply = client.chat.completions.create(model=role, messages=[{"role": "user", "content": text}])
            assert (local(text), local.tokens) == (reply.choices[0].message.content, reply.usage.total_tokens)


def test_a_rerun_measures_only_what_is_missing_or_to_be_redone(tmp_path):
    measured = []

    def measure(key):
        measured.append(key.method)
        return {"order": len(measured)}

    path, keys = tmp_path / "new" / "results.jsonl", [Key(method, "plain", 0, 150) for method in ("a", "b1", "b2")]
    collect(path, keys[:2], measure)
    collect(path, keys, measure)
    collect(path, keys, measure, redo=["b*"])
    assert [record["order"] for record in collect(path, keys, measure)] == [1, 4, 5]
    assert measured == ["a", "b1", "b2", "b1", "b2"]


def test_tuned_is_the_setting_with_the_best_mean_not_the_best_run():
    runs = {"gepa-m8-v25": (0.1, 0.9), "gepa-m16-v25": (0.6, 0.6), "gepa-m16-v50": (0.2, 0.2)}
    records = [
        {"task": "plain", "method": method, "budget": 150, "accuracy": accuracy, "calls": 1, "tokens": 1}
        for method, accuracies in runs.items()
        for accuracy in accuracies
    ]
    cell = summarize(records)["plain"]["gepa-tuned"][150]
    assert (cell.setting, cell.accuracy) == ("gepa-m16-v25", 0.6)


def test_gepa_is_charged_for_every_role_and_learns(monkeypatch):
    pytest.importorskip("gepa")
    roles, respond = [], Simulator.respond
    monkeypatch.setattr(Simulator, "respond", lambda self, body: roles.append(body["model"]) or respond(self, body))
    record = simulated.measure(Key("gepa-m16-v25", "plain", 0, 300))
    assert set(roles) == {"student", "author"}
    assert 300 <= record["calls"] == len(roles) <= 300 + 16 + 1 + 16 + 25  # at most one iteration over
    assert record["accuracy"] > simulated.measure(Key("start", "plain", 0, 300))["accuracy"] + 0.05


def test_one_command_prints_a_table_and_plots(tmp_path, capsys):
    main(["simulated", "--methods", "start", "--worlds", "plain", "--seeds", "1", "--output", str(tmp_path)])
    world = world_of("plain", 0)
    assert f"| plain | start | {world.true_accuracy(problem_of(world).instruction):.3f}" in capsys.readouterr().out
    assert (tmp_path / "simulated.png").read_bytes().startswith(b"\x89PNG")


def test_real_rows_never_straddle_the_split(tmp_path):
    folder = tmp_path / "real/banking77"
    folder.mkdir(parents=True)
    (folder / "categories.json").write_text(json.dumps([f"intent{n}" for n in range(9)]))
    lines = (f"{text} {n},intent{n % 9}\n" for n in range(270) for text in ("question", " Question"))
    (folder / "test.csv").write_text("text,category\n" + "".join(lines))
    problem = datasets.load("banking77", tmp_path, seed=0)
    assert (len(problem.train), len(problem.test)) == (120, 100)
    assert len({row["text"].lower() for row in problem.train + problem.test}) == 220
    assert "intent7" in problem.instruction
    assert all(row["label"] in problem.instruction for row in problem.test)
