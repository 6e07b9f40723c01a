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
    """What each run reported when it was stored, less what is worded or inferred anew."""
    Path(store).mkdir()
    with closing(sqlite3.connect(Path(store, "runs.sqlite"))) as database:
        database.executescript((STORED / f"format{request.param}.sql").read_text("utf-8"))
    return json.loads((STORED / f"format{request.param}.json").read_text("utf-8"))


def without_new_fields(now, then):
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: without_new_fields(now[key], then[key]) for key in now.keys() & then.keys()}
    if isinstance(now, list) and isinstance(then, list):
        return [without_new_fields(*pair) for pair in zip(now, then, strict=True)]
    return now


async def test_every_run_opens_whole(store, expected):
    assert [each.run for each in await evoke.aruns(store)] == list(expected)
    for name, facts in expected.items():
        result = await evoke.Run(name, store).aresult()
        assert without_new_fields(result.model_dump(mode="json"), facts) == facts
        assert name in render(result)


@pytest.mark.parametrize(("name", "decision"), [("waiting", evoke.Decision(guidance="Be brief.")), ("paused", None)])
async def test_an_unfinished_run_goes_on(server, store, expected, name, decision):
    result = await evoke.Run(name, store).aresume(decision, base_url=server.url)
    assert result.status == "finished"
    assert result.usage.calls == expected[name]["usage"]["calls"] + len(server.calls)


async def test_stored_replies_are_still_found(server, store, expected):
    run = evoke.Run("finished", store)
    await run.aresume(base_url=server.url)  # where the same model is served now
    branch = await run.abranch("again", round=1, at_review=True, review=False)
    assert (await branch.aresume()).test.best == expected["finished"]["test"]["best"]
    assert not server.calls
