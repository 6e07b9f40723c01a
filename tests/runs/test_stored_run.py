"""A store of each released format has to open, whole, in every later release. Never rewrite these files."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import evoke
from evoke.checkpoints.database import FORMAT
from evoke.report import render

STORED = Path(__file__).with_name("stored")


@pytest.fixture(params=range(1, FORMAT + 1))
def expected(request, store):
    """What each run reported when it was stored. The store is made from an SQL dump."""
    Path(store).mkdir()
    with closing(sqlite3.connect(Path(store, "runs.sqlite"))) as database:
        database.executescript((STORED / f"format{request.param}.sql").read_text("utf-8"))
    return json.loads((STORED / f"format{request.param}.json").read_text("utf-8"))


async def test_every_run_opens_whole(store, expected):
    assert [each.run for each in await evoke.aruns(store)] == list(expected)
    for name, facts in expected.items():
        result = await evoke.Run(name, store).aresult()
        assert result.model_dump(mode="json", include=facts.keys()) == facts
        assert name in render(result)


async def test_a_waiting_and_a_paused_run_go_on_without_paying_again(server, store, expected):
    for name, decision in (("waiting", evoke.Decision(stop_reviewing=True)), ("paused", None)):
        server.calls.clear()
        result = await evoke.Run(name, store).aresume(decision, base_url=server.url)
        assert result.status == "finished"
        assert result.usage.calls == expected[name]["usage"]["calls"] + len(server.calls)
        trained = {each.row.text for each in result.held_out} ^ {row["text"] for row in server.rows(20)}
        start = result.original["main"].messages
        assert not [
            c for c in server.calls if c.body["messages"][:-1] == start and c.body["messages"][-1]["content"] in trained
        ]
