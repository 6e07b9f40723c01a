"""Programs and metrics on threads, on processes and on a real Dask cluster."""

import asyncio
import json
import multiprocessing
import os
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest

import evoke
from benchmarks.scaling import local_cluster
from benchmarks.simulated_llm import SEED_PROMPT
from evoke.cli import main
from tests.runs.test_store import SHORT, outcome

pytestmark = pytest.mark.skipif(os.name != "posix", reason="kills with SIGKILL")


def process_pool():
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))


def metric(reply, row):
    return reply in row.answers, f"Row {row.id} is {row.answers[0]}."


async def async_metric(reply, row):
    return metric(reply, row)


def program(prompts, inputs):
    [prompt] = prompts.values()
    labels = sorted(SEED_PROMPT.rstrip(".").rpartition(": ")[2].split(", "))
    return labels[(len(prompt) + len(inputs["text"])) % len(labels)]


def is_remote(reply, row):
    return multiprocessing.parent_process() is not None


def fails(reply, row):
    raise KeyError("no such rule")


def kill_once(marker, function, *arguments):
    """The first worker to get here dies in the middle of its row."""
    with suppress(FileExistsError):
        Path(marker).touch(exist_ok=False)
        assert multiprocessing.parent_process(), "this would kill the tests"
        os.kill(os.getpid(), signal.SIGKILL)
    return function(*arguments)


@pytest.fixture(scope="module")
def cluster():
    pytest.importorskip("distributed")
    with local_cluster(workers=2) as running:
        yield running.scheduler_address


@pytest.fixture(scope="module", params=["threads", "processes", "dask"])
def executor(request):
    if request.param == "dask":
        yield request.getfixturevalue("cluster")
    else:
        with ThreadPoolExecutor(2) if request.param == "threads" else process_pool() as pool:
            yield pool


@pytest.fixture
def task_with(server):
    return partial(evoke.Task.from_rows, server.rows(20), instruction=SEED_PROMPT)


@pytest.fixture
def scheduler(tmp_path):
    """A scheduler with no worker, in a process of its own, and a function that waits for its address."""
    pytest.importorskip("distributed")
    file = tmp_path / "scheduler.json"
    options = ["--host=127.0.0.1", "--port=0", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    command = [sys.executable, "-m", "distributed.cli.dask_scheduler", *options, f"--scheduler-file={file}"]

    async def address():
        while process.poll() is None:
            with suppress(FileNotFoundError, ValueError):
                return json.loads(file.read_text())["address"]
            await asyncio.sleep(0.1)
        pytest.fail("The scheduler did not start.")

    with subprocess.Popen(command) as process:
        yield process, address
        process.kill()


@pytest.mark.parametrize("code", [{"metric": metric}, {"metric": async_metric, "program": program}])
async def test_results_equal_a_local_runs(optimize, task_with, executor, code):
    local = await optimize(task_with(**code), name="local", **SHORT)
    assert local.status == "finished"
    assert len({each.best.response for each in local.held_out}) > 1
    assert outcome(await optimize(task_with(**code), executor=executor, **SHORT)) == outcome(local)


async def test_a_metric_that_raises_pauses_with_its_traceback(optimize, task_with, executor):
    result = await optimize(task_with(metric=fails), executor=executor, **SHORT)
    assert result.status == "paused"
    assert "KeyError: 'no such rule'" in result.cause
    assert "in fails" in result.traceback


def test_the_command_line_sends_rows_to_the_cluster(server, store, cluster, tmp_path, capsys):
    given = [str(server.write_csv(tmp_path / "rows.csv", 20)), "--model", "openai:test", "--base-url", server.url]
    given += ["--prompt", SEED_PROMPT, "--metric", f"{__name__}:is_remote", "--store", store, "--json"]
    for where, score in ((["--cluster", cluster], 1), ([], 0)):
        assert main(["optimize", *given, *where, "--rounds", "1"]) == 0
        assert json.loads(capsys.readouterr().out)["test"]["baseline"] == score
        assert main(["evaluate", *given, *where]) == 0
        assert json.loads(capsys.readouterr().out)["scores"][0]["score"] == score


@pytest.mark.parametrize("part", ["metric", "program"])
async def test_a_killed_dask_worker_loses_no_row(optimize, task_with, cluster, tmp_path, part):
    code = {"metric": metric, "program": program}
    task = task_with(**code | {part: partial(kill_once, tmp_path / "killed", code[part])})
    result = await optimize(task, executor=cluster, **SHORT)
    assert (tmp_path / "killed").exists()
    assert outcome(result) == outcome(await optimize(task_with(**code), name="local", **SHORT))


async def test_a_killed_pool_pauses_the_run_and_loses_no_row(server, store, optimize, task_with, tmp_path):
    dying = partial(kill_once, tmp_path / "killed", metric)
    with process_pool() as pool:
        paused = await optimize(task_with(metric=dying), executor=pool, **SHORT)
    assert paused.cause.startswith("The executor failed: BrokenProcessPool")
    result = await evoke.Run("run", store).aresume(metric=dying)
    assert len(server.calls) == result.usage.calls
    assert outcome(result) == outcome(await optimize(task_with(metric=metric), name="local", **SHORT))


async def test_a_cluster_with_no_worker_or_a_lost_scheduler_pauses_the_run(
    store, optimize, task_with, scheduler, monkeypatch
):
    process, address = scheduler[0], await scheduler[1]()
    monkeypatch.setattr("evoke.api.cluster.POLL_SECONDS", 0.1)
    with monkeypatch.context() as impatient:
        impatient.setattr("evoke.api.cluster.NO_WORKER_SECONDS", 0.1)
        paused = await optimize(task_with(metric=metric), executor=address, **SHORT)
    assert "Only 0/1 workers arrived" in paused.cause

    def kill_soon(event):
        if isinstance(event, evoke.events.NodeStarted):
            asyncio.get_running_loop().call_later(0.5, process.kill)

    paused = await evoke.Run("run", store, executor=address, on_event=kill_soon).aresume()
    assert re.match("The executor failed: .*(scheduler was lost|Timed out|Comm|[Cc]losed)", paused.cause)
    result = await evoke.Run("run", store).aresume()
    assert outcome(result) == outcome(await optimize(task_with(metric=metric), name="local", **SHORT))


async def test_code_that_cannot_be_sent_pauses_the_run(optimize, task_with):
    with process_pool() as pool:
        result = await optimize(task_with(metric=lambda reply, row: 1), executor=pool, **SHORT)
    assert result.status == "paused"
    assert "pickle" in result.cause


async def test_code_that_the_cluster_lacks_is_named(optimize, task_with, cluster, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("def score(reply, row):\n    return 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    result = await optimize(task_with(metric="only_here:score"), executor=cluster, **SHORT)
    assert result.status == "paused"
    assert "No module named 'only_here'" in result.cause


async def test_a_wrong_executor_is_refused_before_any_call(server, store, optimize, task_with, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("evoke.api.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{deaf.getsockname()[1]}"
        for given, cause in {f"tcp://{place}": "Cannot reach", f"odd://{place}": "Cannot reach", 4: "Executor"}.items():
            with pytest.raises(evoke.InputError, match=cause):
                await optimize(task_with(metric=metric), executor=given)
    assert not server.calls
    assert await evoke.aruns(store) == []
