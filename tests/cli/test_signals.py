import asyncio
import os
import signal
import threading

import pytest

import evoke
from evoke.cli.driving import PAUSING
from tests.cli.scenes import MODEL, OPTIMIZE, PROMPT, finish, wait_for

pytestmark = pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
FEW_AT_ONCE = ("--concurrency", "2", "--json")


@pytest.fixture
def held(server):
    """Holds the eleventh call and all after it in flight, until it is set."""
    usual, release = server.script, threading.Event()

    async def script(call):
        while call.number >= 10 and not release.is_set():
            await asyncio.sleep(0.02)
        return usual(call)

    server.script = script
    yield release
    release.set()


def interrupt(process, server, number):
    wait_for(lambda: len(server.calls) == 12)
    process.send_signal(number)
    assert any(PAUSING in line.decode() for line in process.stderr)


def resumed_calls(cli):
    found = cli("resume", "tickets", "--json").json
    assert found["verdict"] == "improved"
    return found["usage"]["calls"]


@pytest.mark.parametrize("signals", [[signal.SIGINT], [signal.SIGTERM, signal.SIGTERM]])
def test_ctrl_c_or_any_number_of_sigterms_pauses_and_no_call_is_repeated(cli, spawn, server, held, signals):
    process = spawn(*OPTIMIZE, *FEW_AT_ONCE)
    interrupt(process, server, signals[0])
    for number in signals[1:]:
        process.send_signal(number)
    held.set()
    ran = finish(process, status=3)
    assert (ran.json["status"], ran.json["usage"]["calls"]) == ("paused", len(server.calls))
    assert "evoke resume tickets" in ran.err
    assert resumed_calls(cli) == len(server.calls)


def test_a_second_ctrl_c_stops_at_once_and_loses_only_the_calls_in_flight(cli, spawn, server, held):
    process = spawn(*OPTIMIZE, *FEW_AT_ONCE)
    interrupt(process, server, signal.SIGINT)
    process.send_signal(signal.SIGINT)
    assert finish(process, status=3).error.endswith("To go on: evoke resume tickets")
    assert cli("show", "tickets", "--json").json["status"] == "paused"
    held.set()
    assert resumed_calls(cli) == len(server.calls) - 2


def test_pause_stops_a_run_in_another_process(cli, spawn, server, held):
    process = spawn(*OPTIMIZE, *FEW_AT_ONCE)
    wait_for(lambda: len(server.calls) == 12)
    assert "running" in cli("runs").line("tickets")
    for refused in ("resume", "delete"):
        assert "running" in cli(refused, "tickets", status=2).error

    server.latency = 1  # so that the run is still going, however late the request to pause arrives
    held.set()
    assert cli("pause", "tickets").out == "tickets has stopped: it is paused.\nTo go on: evoke resume tickets\n"
    assert finish(process, status=3).json["status"] == "paused"
    server.latency = 0
    assert cli("pause", "tickets", "--json").json["was_running"] is False
    assert resumed_calls(cli) == len(server.calls)


def test_an_interrupted_evaluation_keeps_its_replies(cli, spawn, server, held):
    words = ("evaluate", "tickets.csv", *MODEL, "--prompt", PROMPT, *FEW_AT_ONCE)
    process = spawn(*words)
    interrupt(process, server, signal.SIGINT)
    server.latency = 0.2
    held.set()
    assert "run the same evaluation again" in finish(process, status=3).error
    server.latency = 0
    assert cli(*words).json["usage"]["calls"] == len(server.calls) == 30


def test_a_reader_that_leaves_does_not_break_the_run(spawn):
    reader, writer = os.pipe()
    os.close(reader)
    process = spawn(*OPTIMIZE, "--json", stdout=writer, stderr=writer)
    os.close(writer)
    finish(process)
    assert evoke.Run("tickets").result().verdict == "improved"
