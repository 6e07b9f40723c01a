"""What only a database server can suffer: passwords, lost connections and restarts."""

import json
import threading
import traceback

import pytest

import evoke
from evoke.checkpoints import open_store
from evoke.cli import main
from evoke.state.errors import Paused, StoreError
from evoke.state.urls import without_password
from tests.postgres import PASSWORD, Postgres
from tests.runs.test_store import SHORT, outcome, sql, tables

CUT = (
    "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity"
    " WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'"
)
HOLDS_LOCK = "pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory')"


@pytest.fixture
def store(postgres):
    with postgres.database() as url:
        yield url


@pytest.fixture(scope="module")
def restartable(postgres):
    """A server that no other module's tests depend on."""
    with Postgres() as running:
        yield running


@pytest.fixture
async def whole(server, optimize, tmp_path):
    """The result of a run that nothing interrupts."""
    result = await optimize(store=tmp_path / "whole", **SHORT)
    server.calls.clear()
    return result


def at_call(server, number, action):
    """Do something while that call is in flight, and no other is answered."""
    server.script = lambda call: action() and None if call.number == number else None


@pytest.mark.parametrize("crash", [False, True])
@pytest.mark.parametrize("progress", [0.1, 0.9])
async def test_a_restart_in_mid_run_loses_nothing(server, optimize, restartable, whole, crash, progress):
    store, back = restartable.new_database(), threading.Timer(0.5, restartable.start)
    at_call(server, int(progress * whole.usage.calls), lambda: (restartable.stop(crash), back.start()))
    paused = await optimize(store=store, concurrency=4, **SHORT)
    back.join()
    assert (paused.status, paused.cause) == ("paused", f"The connection to the store {without_password(store)} broke.")
    assert paused.usage.calls == len(server.calls)
    assert outcome(await evoke.Run("run", store).aresume()) == outcome(whole)
    assert len(server.calls) == whole.usage.calls


async def test_an_outage_that_lasts_is_an_error_and_stops_the_spending(
    server, optimize, restartable, whole, monkeypatch
):
    monkeypatch.setattr("evoke.checkpoints.postgres.RECONNECT_SECONDS", 0.2)
    store = restartable.new_database()
    at_call(server, 10, restartable.stop)
    try:
        with pytest.raises(StoreError, match=r"Cannot use the store .* refused"):
            await optimize(store=store, concurrency=4, **SHORT)
    finally:
        restartable.start()
    assert len(server.calls) <= 10 + 4
    assert outcome(await evoke.Run("run", store).aresume()) == outcome(whole)
    assert len(server.calls) <= whole.usage.calls + 4


async def test_a_runner_that_loses_its_lock_stops_spending(server, store, optimize, whole):
    at_call(server, 10, lambda: sql(store, f"{CUT} AND {HOLDS_LOCK}"))
    paused = await optimize(concurrency=4, **SHORT)
    assert paused.status == "paused"
    assert paused.usage.calls == len(server.calls) <= 10 + 4
    assert outcome(await evoke.Run("run", store).aresume()) == outcome(whole)
    assert len(server.calls) == whole.usage.calls


async def test_a_run_pauses_when_only_its_checkpoints_connection_breaks(server, store, optimize, whole):
    at_call(server, 10, lambda: sql(store, f"{CUT} AND NOT {HOLDS_LOCK}"))
    assert (await optimize(**SHORT)).cause.endswith("broke.")
    assert outcome(await evoke.Run("run", store).aresume()) == outcome(whole)
    assert len(server.calls) == whole.usage.calls


async def test_a_runner_that_lost_its_lock_unawares_cannot_overwrite_the_next(server, store, task):
    run = await evoke.Run("run", store).acreate(task, "openai:test", base_url=server.url, **SHORT)
    async with open_store(store) as first, first.locked("run"):
        stale = await first.record("run")
        sql(store, CUT)
        finished = await run.aresume()
        with pytest.raises(Paused, match="broke"):
            await first.save(stale)
    assert await run.aresult() == finished


@pytest.mark.parametrize("table", ["evoke_journal", "evoke_steps", "checkpoint_writes"])
async def test_a_full_disk_on_the_server_is_named(server, store, optimize, table):
    other = await optimize(name="other", **SHORT)
    run = await evoke.Run("other", store).abranch("run", 0, model="openai:another", base_url=server.url)
    fail = "BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END"
    sql(store, f"CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ {fail} $$")
    sql(store, f"CREATE TRIGGER no_space BEFORE INSERT ON {table} EXECUTE FUNCTION fail()")
    with pytest.raises(StoreError, match="No space left on device"):
        await run.aresume()
    assert await evoke.Run("other", store).aresult() == other
    sql(store, "DROP FUNCTION fail CASCADE")
    assert (await run.aresume()).status == "finished"


async def test_a_database_that_cannot_hold_all_text_is_refused_before_any_call(server, postgres, optimize):
    sql(postgres.url(), "CREATE DATABASE plain TEMPLATE template0 ENCODING 'LATIN1'")
    with pytest.raises(StoreError, match="has the encoding LATIN1: use a database in UTF8"):
        await optimize(store=postgres.url("plain"))
    assert not server.calls


@pytest.mark.parametrize("in_query", [False, True])
def test_no_command_shows_or_stores_the_password(server, store, tmp_path, capfd, in_query):
    url = f"{without_password(store)}?password={PASSWORD}" if in_query else store
    data, report = str(server.write_csv(tmp_path / "rows.csv", 20)), tmp_path / "report.html"
    start = ["optimize", data, "--name", "run", "--model", "openai:test", "--base-url", server.url, "--prompt", "Sort."]
    at_call(server, 3, lambda: sql(store, CUT))
    for status, *words in (
        (3, *start, "--preset", "paper", "--rounds", "1", "--review", "--json"),
        (3, "resume", "run"),
        (0, "review", "run", "--approve"),
        (2, *start, "--traceback"),
        (2, "show", "unknown", "--json", "--traceback"),
        (2, "show", "run", url),
        (0, "runs"),
        (0, "show", "run", "--json"),
        (0, "report", "run", "--output", str(report)),
    ):
        assert main([*words, "--store", url]) == status
    shown = "".join(capfd.readouterr())
    assert f"--store {without_password(store)}" in shown
    result = evoke.Run("run", url).result()
    assert PASSWORD not in shown + report.read_text() + json.dumps(result.model_dump(mode="json")) + repr(tables(store))


@pytest.mark.parametrize(
    ("password", "cause"),
    [
        ("Left-Right", "password authentication failed"),
        ("Left%40Right", "password authentication failed"),
        ("Left?Right", "password authentication failed"),
        ("Left@Right", "Percent-encode"),
        ("Left/Right", "Percent-encode"),
        ("Left%Right", "Percent-encode"),
        ("Left@Right/Left?Right", "Percent-encode"),
    ],
)
async def test_a_wrong_password_is_not_quoted(store, password, cause):
    with pytest.raises(evoke.EvokeError, match=cause) as raised:
        await evoke.aruns(store.replace(PASSWORD, password))
    told = "".join(traceback.format_exception(raised.value))
    assert "Left" not in told
    assert "Right" not in told


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("postgresql://me:secret@host:5432/db", "postgresql://me@host:5432/db"),
        ("postgresql://me@host:5432/db", "postgresql://me@host:5432/db"),
        ("postgresql://host:5432/db?password=se@cret&sslmode=require", "postgresql://host:5432/db?sslmode=require"),
        ("postgresql://host:5432/db?user=me@firm&sslpassword=secret", "postgresql://host:5432/db?user=me%40firm"),
    ],
)
def test_a_url_without_its_password_leads_to_the_same_place(url, shown):
    assert without_password(url) == shown
