"""What holds for both kinds of store, and then what only a file can suffer."""

import asyncio
import os
import pickle
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

import evoke
from benchmarks.simulated_llm import SEED_PROMPT
from evoke.checkpoints import open_store
from evoke.checkpoints.database import FORMAT
from evoke.state.errors import StoreError

both = pytest.mark.usefixtures("any_store")
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and resource limits")
SHORT = {"preset": "paper", "rounds": 1, "candidates": 2}


@pytest.fixture
def task(server):
    return evoke.Task.from_rows(server.rows(20), instruction=SEED_PROMPT)


@pytest.fixture
def create(server, store, task):
    return lambda name="run": evoke.Run(name, store).acreate(task, "openai:test", base_url=server.url, **SHORT)


def outcome(result):
    return result.status, result.history, result.held_out, result.usage


def sql(store, statement, *parameters):
    """Run a statement behind Evoke's back."""
    if "://" in store:
        import psycopg

        connection, statement = psycopg.connect(store, autocommit=True), statement.replace("?", "%s")
    else:
        connection = sqlite3.connect(Path(store, "runs.sqlite"), isolation_level=None)
    with closing(connection):
        cursor = connection.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else None


def tables(store):
    on_postgres = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
    query = on_postgres if "://" in store else "SELECT name FROM sqlite_master WHERE type = 'table'"
    return {name: sql(store, f"SELECT * FROM {name}") for (name,) in sql(store, query)}


@contextmanager
def child(code, *arguments):
    """Python in another process, killed at the end."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", code, *arguments], text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def hold_calls(server):
    """Keep every call waiting. Gives an event that the first call sets, and one that lets them all go."""
    arrived, release = threading.Event(), threading.Event()

    async def script(_):
        arrived.set()
        while not release.is_set():
            await asyncio.sleep(0.02)

    server.script = script
    return arrived, release


async def statuses(store):
    return {each.run: each.status for each in await evoke.aruns(store)}


async def until_paused(run):
    async with asyncio.timeout(30):  # a server takes a moment to see that a connection has closed
        while (result := await run.aresult()).status != "paused":
            await asyncio.sleep(0.05)
    return result


@both
async def test_one_process_runs_a_run_and_its_death_frees_the_lock(server, store, create):
    run = await create()
    arrived, release = hold_calls(server)
    with child("import evoke, sys; evoke.Run('run', sys.argv[1]).resume()", store):
        assert await asyncio.to_thread(arrived.wait, 120)
        for refused in (run.aresume, run.adelete):
            with pytest.raises(evoke.InputError, match="'run' is already running"):
                await refused()
        assert await statuses(store) == {"run": "running"}
    release.set()
    assert (await until_paused(run)).cause == "The process that ran it stopped."
    assert (await run.aresume()).status == "finished"


@both
@posix
async def test_a_forked_worker_that_outlives_its_runner_keeps_no_lock(store, create):
    code = """
import asyncio, os, sys
from evoke.checkpoints import open_store

async def main():
    async with open_store(sys.argv[1]) as store, store.locked("run"):
        await store.save((await store.record("run")).replace(status="running"))
        if not os.fork():
            print("forked", flush=True)
        sys.stdin.read()
        os._exit(0)

asyncio.run(main())
"""
    run = await create()
    with child(code, store) as runner:
        assert runner.stdout.readline() == "forked\n"
        assert await statuses(store) == {"run": "running"}
        runner.kill()
        assert (await until_paused(run)).cause == "The process that ran it stopped."


@both
async def test_a_run_that_ends_while_it_is_looked_at_is_not_taken_for_dead(store, create):
    run = await create()
    async with open_store(store) as onlooker:
        seen = (await onlooker.record("run")).replace(status="running")
        await run.aresume()
        assert (await onlooker.observed(seen)).status == "finished"


@both
async def test_runs_that_start_together_share_a_new_store(optimize, store):
    results = await asyncio.gather(*(optimize(name=None, **SHORT) for _ in range(6)))
    assert list((await statuses(store)).values()) == ["finished"] * 6
    assert all(outcome(each) == outcome(results[0]) for each in results)


@both
async def test_a_name_goes_to_one_run_and_is_never_overwritten(store, create):
    tries = await asyncio.gather(*(create() for _ in range(4)), return_exceptions=True)
    [run] = [each for each in tries if isinstance(each, evoke.Run)]
    assert sum(isinstance(each, evoke.InputError) for each in tries) == 3
    await run.aresume()
    before = tables(store)
    for again in (create, lambda: run.abranch("run", 0)):
        with pytest.raises(evoke.InputError, match="A run named 'run' exists"):
            await again()
    assert tables(store) == before


@both
async def test_an_unknown_name_is_an_error(store, create):
    await create()
    run = evoke.Run("other", store)
    for action in (run.aresume, run.apause, run.aresult, run.adelete, lambda: run.abranch("new")):
        with pytest.raises(evoke.InputError, match="no run named 'other'"):
            await action()
    assert await statuses(store) == {"run": "paused"}


@both
async def test_looking_at_an_unused_store_leaves_nothing_behind(store):
    assert await evoke.aruns(store) == []
    with pytest.raises(evoke.InputError, match="no run named"):
        await evoke.Run("run", store).aresume()
    assert not (tables(store) if "://" in store else Path(store).exists())


@both
async def test_deleting_the_last_run_of_a_family_leaves_none_of_its_data(store, create):
    parent = await create()
    await parent.aresume()
    branch = await parent.abranch("branch", 0)
    await parent.adelete()
    result = await branch.aresume()
    assert (result.status, result.usage.calls) == ("finished", 0)
    await branch.adelete()
    assert {name for name, rows in tables(store).items() if rows} <= {"evoke_format", "checkpoint_migrations"}


@both
async def test_any_text_comes_back_as_it_went_in(server, store, optimize):
    odd = " 100% ? %s '\"\\ \x00 日本語 🙂"
    rows = [row | {"text": row["text"] + odd} for row in server.rows(20)]
    task = evoke.Task.from_rows(rows, instruction=SEED_PROMPT + odd)
    assert (await optimize(task, review=True, **SHORT)).status == "awaiting_review"
    result = await evoke.Run("run", store).aresume(evoke.Decision())
    assert result.original == task.prompts
    assert result.held_out
    assert all(each.row in task.rows for each in result.held_out)


@both
async def test_the_store_holds_no_key_and_no_pickle(server, store, optimize, monkeypatch):
    monkeypatch.setenv("TEST_KEY", "sk-never-to-be-stored")
    await optimize(api_key_env="TEST_KEY", review=True, **SHORT)
    await evoke.Run("run", store).aresume(evoke.Decision())
    assert server.calls[0].headers["Authorization"] == "Bearer sk-never-to-be-stored"
    stored = repr(tables(store))
    assert "TEST_KEY" in stored
    assert "never-to-be-stored" not in stored
    encodings = sql(store, f"SELECT DISTINCT type FROM {'checkpoint_writes' if '://' in store else 'writes'}")
    assert {("msgpack",)} <= set(encodings) <= {("msgpack",), ("null",)}
    assert "pickle" not in stored


@both
async def test_a_newer_format_is_refused_by_name_and_left_alone(store, create):
    run = await create()
    sql(store, "UPDATE evoke_format SET version = ?", FORMAT + 1)
    before = tables(store)
    for action in (run.aresume, run.adelete, lambda: create("new"), lambda: evoke.aruns(store)):
        with pytest.raises(StoreError, match=f"has format {FORMAT + 1}, and this Evoke reads format {FORMAT}: upgrade"):
            await action()
    assert tables(store) == before
    sql(store, "DELETE FROM evoke_format")
    with pytest.raises(StoreError, match="damaged"):
        await run.aresume()


DAMAGE = {
    "record": "UPDATE evoke_runs SET record = substr(record, 1, 50) WHERE id = ?",
    "rows": "DELETE FROM evoke_splits WHERE family = ?",
    "step": "UPDATE evoke_steps SET body = '[]' WHERE run = ? AND number = 1",
    "lost step": "DELETE FROM evoke_steps WHERE run = ? AND number = 1",
    "reply": "UPDATE evoke_journal SET body = '' WHERE run = ?",
    "checkpoint": "UPDATE {writes} SET {value} = 'x', type = 'unheard of' WHERE thread_id = ?",
}


@both
@pytest.mark.parametrize("part", DAMAGE)
async def test_a_damaged_run_says_so_and_harms_no_other(server, store, optimize, create, part):
    await optimize(review=True, **SHORT)
    [(identity,)] = sql(store, "SELECT id FROM evoke_runs")
    other, damaged, calls = await create("other"), evoke.Run("run", store), len(server.calls)
    names = (
        {"writes": "checkpoint_writes", "value": "blob"} if "://" in store else {"writes": "writes", "value": "value"}
    )
    sql(store, DAMAGE[part].format(**names), identity)
    with pytest.raises(StoreError, match="is damaged"):
        await damaged.aresume(evoke.Decision())
    assert len(server.calls) == calls
    assert (await other.aresume()).status == "finished"
    assert (await statuses(store))["run"] == ("damaged" if part == "record" else "awaiting_review")
    await damaged.adelete()
    assert await statuses(store) == {"other": "finished"}


async def test_a_checkpoint_that_holds_a_pickle_is_not_loaded(store, optimize):
    await optimize(review=True, **SHORT)
    sql(store, "UPDATE checkpoints SET type = 'pickle', checkpoint = ?", pickle.dumps({}))
    with pytest.raises(StoreError, match="is damaged"):
        await evoke.Run("run", store).aresume()


async def test_bytes_that_are_not_text_damage_one_run_only(store, create):
    await create(), await create("other")
    sql(store, "UPDATE evoke_runs SET record = replace(record, 'started', CAST(x'ff' AS TEXT)) WHERE name = 'run'")
    assert await statuses(store) == {"run": "damaged", "other": "paused"}


@pytest.mark.parametrize("spoil", [lambda data: b"not a database" * 99, lambda data: data[: len(data) // 2]])
async def test_a_damaged_file_is_named_and_left_as_it_is(store, create, spoil):
    run, file = await create(), Path(store, "runs.sqlite")
    file.write_bytes(spoiled := spoil(file.read_bytes()))
    for action in (run.aresume, lambda: create("new"), lambda: evoke.aruns(store)):
        with pytest.raises(StoreError, match="It is damaged") as raised:
            await action()
        assert store in str(raised.value)
    assert file.read_bytes() == spoiled


@posix
async def test_a_full_disk_stops_the_run_and_loses_only_calls_in_flight(server, store, create):
    code = """
import resource, sys
from evoke.cli import main

resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
sys.exit(main(["resume", "run", "--concurrency", "2", "--store", sys.argv[1]]))
"""
    other = await create("other")
    whole, run = await other.aresume(), await create()
    server.calls.clear()
    with child(code, store) as process:
        _, errors = await asyncio.to_thread(process.communicate, timeout=120)
    assert process.returncode == 1
    assert errors.splitlines()[-1].endswith("The disk may be full: free some space, then resume.")
    assert "Traceback" not in errors
    assert 0 < len(server.calls) < whole.usage.calls
    assert await other.aresult() == whole
    assert outcome(await run.aresume()) == outcome(whole)
    assert len(server.calls) <= whole.usage.calls + 2


async def test_a_file_in_the_folders_place_is_an_error(store, create):
    Path(store).write_text("mine")
    with pytest.raises(StoreError, match="Cannot make the store"):
        await create()


@pytest.mark.parametrize(
    "store", ["", "mysql://me:secret@127.0.0.1/db", Path("postgresql://me:secret@127.0.0.1/db"), "password=secret"]
)
async def test_what_is_neither_folder_nor_url_is_refused(create, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(evoke.InputError, match=r"^A store is a folder or a postgresql:// URL\.$"):
        await create()
    assert not list(tmp_path.iterdir())


@both
async def test_rows_stored_in_parts_come_back_in_order_or_not_at_all(optimize, store, monkeypatch):
    whole = await optimize(name="whole", **SHORT)
    monkeypatch.setattr("evoke.checkpoints.store.ROWS_A_PART", 5)
    assert outcome(await optimize(**SHORT)) == outcome(whole)
    sql(store, "DELETE FROM evoke_splits WHERE part = 2")
    with pytest.raises(StoreError, match="damaged"):
        await evoke.Run("run", store).aresult()
