from pathlib import Path

import pytest

import evoke
from tests.cli.scenes import MODEL, OPTIMIZE
from tests.postgres import PASSWORD
from tests.server import error

KEY = "sk-never-to-be-shown-1234"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["optimise"], "invalid choice: 'optimise'"),
        (["optimize", *MODEL], "Name the file of examples"),
        (["optimize", "tickets.csv"], "Give --model"),
        (["optimize", "gone.csv", *MODEL], "gone.csv"),
        (["optimize", "tickets.csv", *MODEL, "--prompt", "Classify", "it"], "unexpected 'it'"),
        ([*OPTIMIZE, "--max-cals", "5"], "did you mean --max-calls?"),
        ([*OPTIMIZE, "--max-calls", "many"], "--max-calls should be a valid integer."),
        ([*OPTIMIZE, "--max-calls", "5"], "--max-calls 5 is too small"),
        ([*OPTIMIZE, "--max-cost", "1"], "needs a price"),
        ([*OPTIMIZE, "--price", "-1", "2"], "--price should be greater"),
        ([*OPTIMIZE, "--role-prompt", "poet=tickets.csv"], "--role-prompt should be 'selector'"),
        ([*OPTIMIZE, "--target", "queue"], "'queue'"),
        ([*OPTIMIZE, "--metric", "nowhere:score"], "Cannot load nowhere:score"),
        ([*OPTIMIZE, "--prompt", "Another."], "Give one --prompt"),
        (["optimize", "tickets.csv", *MODEL, "--prompt-file", "gone.txt"], "Cannot read gone.txt"),
        (["optimize", "tickets.csv", *MODEL, "--prompt-file", "latin.txt"], "Save it as plain text in UTF-8"),
        (["evaluate", "tickets.csv", *MODEL], "Give a prompt to evaluate"),
        (["review", "gone", "--correct", "four=bug"], "--correct should be a valid integer."),
        *(
            ([name, "gone"], "no run named 'gone'")
            for name in ("show", "resume", "pause", "review", "delete", "export")
        ),
    ],
)
def test_bad_input_gets_one_line_and_status_2_before_any_call(cli, server, words, said):
    Path("latin.txt").write_bytes("Classez le problème.".encode("cp1252"))
    ran = cli(*words, "--json", status=2)
    assert said in ran.error
    assert ran.err == f"evoke: {ran.json['error']}\n"
    assert not server.calls
    assert not evoke.runs()


def test_a_wrong_model_is_bad_input_and_leaves_the_name_free(cli, server):
    usual = server.script
    server.script = lambda call: error(404, "No such model") if call.body["model"] == "typo" else usual(call)
    assert "No such model" in cli(*OPTIMIZE, "--name", "first", "--model", "openai:typo", status=2).error
    cli(*OPTIMIZE, "--name", "first")
    assert "exists" in cli(*OPTIMIZE, "--name", "first", status=2).error
    assert "No such model" in cli("branch", "first", "--name", "second", "--model", "openai:typo", status=2).error
    cli("branch", "first", "--name", "second", "--model", "openai:other")


def test_a_damaged_store_is_status_1(cli):
    cli(*OPTIMIZE)
    for file in Path(".evoke").rglob("*"):
        if file.is_file():
            file.write_text("Not a database. " * 100)
    assert ".evoke" in cli("runs", status=1).error


def test_an_unforeseen_error_is_one_line_until_the_traceback_is_asked_for(cli, monkeypatch):
    def broken():
        raise RuntimeError("out of\norder")

    monkeypatch.setattr("evoke.api.listing.runs", broken)
    assert cli("runs", status=1).error == "evoke: RuntimeError: out of order (--traceback shows where)"
    assert ", in broken" in cli("runs", "--traceback", status=1).err


@pytest.mark.parametrize(("revoked_at", "status"), [(0, 2), (25, 3)])
def test_a_key_that_the_server_repeats_is_not_shown(cli, server, monkeypatch, revoked_at, status):
    monkeypatch.setenv("TEAM_KEY", KEY)
    usual = server.script
    server.script = lambda call: error(401, f"Bad key {KEY}") if call.number >= revoked_at else usual(call)
    ran = cli(*OPTIMIZE, "--api-key-env", "TEAM_KEY", "--json", "--traceback", status=status)
    assert KEY in server.calls[0].headers["Authorization"]
    assert "Bad key" in ran.out
    assert KEY not in ran.out + ran.err


@pytest.mark.parametrize("words", [["--api-key", KEY], [f"--api-key={KEY}"], ["--api-key-env", KEY]])
def test_a_key_typed_on_the_command_line_is_refused_and_not_repeated(cli, words):
    ran = cli(*OPTIMIZE, *words, "--json", status=2)
    assert "--api-key-env" in ran.error
    assert KEY not in ran.out + ran.err


def test_a_stores_password_is_in_no_output(cli, postgres):
    url = postgres.new_database()
    store = ("--store", url, "--traceback")
    outputs = [
        cli(*OPTIMIZE, "--review", *store, status=3),
        cli("pause", "tickets", *store),
        cli("review", "tickets", "--approve", "--json", *store),
        cli("report", "tickets", *store),
        cli("runs", *store),
        cli("show", "gone", *store, status=2),
        cli("runs", url, status=2),
        cli("runs", "--json", "--traceback", "--store", postgres.url("gone"), status=1),
    ]
    assert f"evoke review tickets --store postgresql://evoke@127.0.0.1:{postgres.port}/" in outputs[0].out
    assert PASSWORD not in str(outputs) + Path("tickets.html").read_text(encoding="utf-8")
