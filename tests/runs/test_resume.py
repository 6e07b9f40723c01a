"""However a run is interrupted, it ends as if it had not been."""

import asyncio
import random
import sys
from contextlib import suppress

import pytest

import evoke
from tests.runs.test_store import outcome

pytestmark = pytest.mark.usefixtures("any_store")
SETTINGS = {"max_calls": 330, "concurrency": 8}
RESUME = "import sys, evoke; evoke.Run('run', sys.argv[1]).resume()"


@pytest.fixture
def create(server, store, task):
    server.latency = 0.004  # so that replies arrive out of order
    return lambda **options: evoke.Run("run", store).acreate(task, "openai:test", base_url=server.url, **options)


@pytest.mark.parametrize("preset", ["frugal", "paper"])
async def test_pauses_at_random_points_repeat_no_call(server, optimize, create, preset):
    whole = await optimize(name="whole", preset=preset, **SETTINGS)
    run = await create(preset=preset, **SETTINGS)
    points = random.Random(preset).sample(range(whole.usage.calls, 2 * whole.usage.calls), 10)
    server.script = lambda call: run.pause() if call.number in points else None
    pauses = 0
    while (result := await run.aresume()).status == "paused":
        pauses += 1
    assert pauses >= 5
    assert outcome(result) == outcome(whole)
    assert len(server.calls) == 2 * whole.usage.calls


async def test_kills_at_random_points_repeat_only_the_calls_in_flight(server, store, optimize, create):
    whole = await optimize(name="whole", **SETTINGS)
    run, draw, kills = await create(**SETTINGS), random.Random(store.startswith("postgres")), 4
    for _ in range(kills):
        point = len(server.calls) + draw.randrange(1, whole.usage.calls // kills)
        process = await asyncio.create_subprocess_exec(sys.executable, "-c", RESUME, store)
        while len(server.calls) < point and process.returncode is None:
            await asyncio.sleep(0.001)
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    assert outcome(await run.aresume()) == outcome(whole)
    assert len(server.calls) - 2 * whole.usage.calls <= kills * SETTINGS["concurrency"]


async def test_events_stream_in_order_and_closing_the_stream_pauses(create):
    run = await create(rounds=2)
    stream = run.astream()
    async for event in stream:
        if isinstance(event, evoke.events.RoundFinished) and event.summary.round == 1:
            break
    await stream.aclose()
    assert (await run.aresult()).status == "paused"
    started, *events, result = [event async for event in run.astream()]
    nodes = [event.node for event in events if isinstance(event, evoke.events.NodeStarted)]
    assert nodes[-6:] == ["author", "reviewer", "human_gate", "evaluator", "memory_update", "verdict"]
    assert started.usage.calls + sum(isinstance(each, evoke.events.Answered) for each in events) == result.usage.calls


@pytest.mark.parametrize("cap", [130, 150, 175])
async def test_a_run_at_its_cap_is_carried_on_and_counts_its_looks(optimize, store, cap):
    first = await optimize(max_calls=cap)
    second = await evoke.Run("run", store).aresume(max_calls=cap + 150)
    assert (first.stopped, first.test.earlier_looks, second.test.earlier_looks) == ("budget", 0, 1)
    assert second.rounds > first.rounds
    assert "looked at 1 time before" in second.explanation


async def test_a_resume_refuses_what_only_a_branch_can_change(optimize, store):
    await optimize(rounds=1)
    for change in ({"candidates": 2}, {"model": "openai:other"}):
        with pytest.raises(evoke.InputError, match="Branch the run"):
            await evoke.Run("run", store).aresume(**change)
