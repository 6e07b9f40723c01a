import json
import random
from statistics import median

import pytest
from aiohttp import web
from langchain_core.callbacks import AsyncCallbackHandler

import evoke
from benchmarks.simulated_llm import SEED_PROMPT
from tests.server import completion, error

MINI, MINI_PRICE = "openai:gpt-5-mini", (0.25, 2.0)


class Meter:
    """The server's own count of what it has answered. `thinking(limit, draw)` is the hidden part of a reply."""

    def __init__(self, server, thinking=lambda limit, draw: 0):
        self._server, self._thinking = server, thinking
        self.spent = {"max_calls": 0, "max_tokens": 0, "max_cost": 0.0}
        server.script = self

    def __call__(self, call):
        draw = random.Random(f"{call.text} {call.body.get('seed')}")
        body = json.loads(completion(call, self._server.world.reply(call.role, call.text, draw)).body)
        read, limit = body["usage"]["prompt_tokens"], call.body["max_tokens"]
        written = min(limit, body["usage"]["completion_tokens"] + self._thinking(limit, draw))
        self.spent["max_calls"] += 1
        self.spent["max_tokens"] += read + written
        self.spent["max_cost"] += (read * MINI_PRICE[0] + written * MINI_PRICE[1]) / 1e6
        body["choices"][0]["finish_reason"] = "length" if written == limit else "stop"
        return web.json_response(body | {"usage": {"prompt_tokens": read, "completion_tokens": written}})

    def agrees_with(self, usage):
        return [usage.calls, usage.tokens, usage.cost] == pytest.approx(list(self.spent.values()))


class Crowds(AsyncCallbackHandler):
    """How many calls were in flight as each one ended."""

    def __init__(self):
        self.started, self.sizes = 0, []

    async def on_chat_model_start(self, *_, **details):
        self.started += 1

    async def on_llm_end(self, *_, **details):
        self.sizes.append(self.started - len(self.sizes))


def now_and_then_long(limit, draw):
    return 1500 if draw.random() < 0.02 else 0


THINKING = [lambda limit, draw: 0, lambda limit, draw: draw.randrange(300), lambda limit, draw: limit]
RANGES = {"max_calls": (210, 260), "max_tokens": (55_000, 70_000), "max_cost": (0.07, 0.09)}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("limit", RANGES)
@pytest.mark.parametrize("preset", ["frugal", "paper"])
async def test_a_cap_holds_over_resumes_and_leaves_a_verdict(server, optimize, resume, preset, limit, seed):
    draw, meter = random.Random(f"{preset} {limit} {seed}"), Meter(server, THINKING[seed])
    cap = type(RANGES[limit][0])(draw.uniform(*RANGES[limit]))
    settings = {"preset": preset, "rounds": 50, "patience": None, "concurrency": draw.choice([3, 16, 64])}
    if limit == "max_cost" and not seed:  # short replies are so cheap that the cap would buy thousands
        cap, settings = cap / 6, settings | {"max_role_tokens": 400, "max_reply_tokens": 100}
    first = await optimize(model=MINI, **settings, **{limit: cap})
    assert meter.spent[limit] <= cap and meter.agrees_with(first.usage)
    assert (first.status, first.stopped) == ("finished", "budget") and first.test.rows
    cap = type(cap)(cap * draw.uniform(1.4, 1.8))
    second = await resume(**{limit: cap})
    assert meter.spent[limit] <= cap and meter.agrees_with(second.usage)
    assert second.status == "finished" and second.test.rows >= first.test.rows
    assert second.usage.calls > first.usage.calls


async def test_a_capped_run_carried_on_ends_as_one_that_had_no_cap(optimize, resume):
    whole = await optimize(name="whole", preset="paper", rounds=2)
    capped = await optimize(preset="paper", rounds=2, max_calls=230)
    assert (capped.stopped, capped.rounds) == ("budget", 1)
    with pytest.raises(evoke.InputError, match="already spent"):
        await resume(max_calls=100)
    carried = await resume(max_calls=1000)
    assert (carried.rounds, carried.prompts, carried.held_out) == (2, whole.prompts, whole.held_out)


async def test_a_pause_changes_nothing_under_a_token_cap(server, optimize, resume):
    settings = {"max_tokens": 70_000, "patience": None}
    meter = Meter(server, now_and_then_long)
    clean = await optimize(name="clean", **settings)
    server.calls.clear()
    server.script = lambda call: error(401, "Revoked.") if call.number % 45 == 44 else meter(call)
    result, pauses = await optimize(**settings), 0
    while result.status == "paused":
        result, pauses = await resume(), pauses + 1
    assert pauses >= 2
    assert (result.usage.replace(retries=0), result.held_out) == (clean.usage, clean.held_out)


async def test_a_reply_cut_off_by_a_first_try_is_asked_for_again(server, optimize):
    Meter(server, lambda limit, draw: 1500 if len(server.calls) > 80 else 0)
    free = await optimize(name="free", preset="paper", rounds=1)
    server.calls.clear()
    meter = Meter(server, lambda limit, draw: 1500 if len(server.calls) > 80 else 0)
    capped = await optimize(model=MINI, preset="paper", rounds=1, max_cost=10)
    assert (capped.problems, capped.history, capped.held_out) == ([], free.history, free.held_out)
    assert capped.usage.calls > free.usage.calls and meter.agrees_with(capped.usage)


async def test_a_dear_author_cannot_spend_what_is_held_for_the_verdict(server, optimize):
    def script(call):
        if "<edits>" in call.text:
            usage = {"prompt_tokens": len(call.text), "completion_tokens": call.body["max_tokens"]}
            return web.json_response(json.loads(completion(call, "", "length").body) | {"usage": usage})
        return None

    server.script = script
    author = evoke.Model(name="dear", price=(0, 100))
    options = {"price": (0, 1), "author_model": author, "max_role_tokens": 1000, "max_reply_tokens": 1000}
    result = await optimize(preset="paper", max_cost=0.3017, candidates=1, rounds=9, **options)
    assert result.usage.cost <= 0.3017
    assert (result.stopped, result.test.rows) == ("budget", 24)


@pytest.mark.parametrize(("limit", "cap", "thinking"), [("max_tokens", 200_000, 100), ("max_cost", 0.5, 400)])
async def test_a_usual_cap_leaves_calls_concurrent_and_is_mostly_used(server, optimize, limit, cap, thinking):
    meter, crowds = Meter(server, lambda limit, draw: thinking), Crowds()
    task = evoke.Task.from_rows(server.rows(500), instruction=SEED_PROMPT)
    result = await optimize(task, MINI, patience=None, callbacks=[crowds], **{limit: cap})
    print("CROWD", limit, meter.spent, median(crowds.sizes))
    assert 0.9 * cap <= meter.spent[limit] <= cap
    assert median(crowds.sizes) >= 4
    assert result.test.rows >= 40


@pytest.mark.parametrize(("preset", "calls"), [("frugal", 1000), ("paper", 5000)])
def test_the_default_limit_applies_only_when_none_is_given(task, preset, calls):
    assert evoke.estimate(task, MINI, preset=preset).settings.max_calls == calls
    assert evoke.estimate(task, MINI, preset=preset, max_cost=1).settings.max_calls is None


async def test_each_model_is_charged_at_its_own_price(small):
    result = await small(model="mine", price=(1, 3), author_model=MINI, reviewer_model="unlisted")
    for role, price in {"student": (1, 3), "author": MINI_PRICE, "reviewer": (1, 3)}.items():
        usage = result.usage_by_role[role]
        assert usage.cost == pytest.approx((usage.input_tokens * price[0] + usage.output_tokens * price[1]) / 1e6)


async def test_an_unpriced_model_has_no_cost_and_takes_no_money_cap(server, small):
    with pytest.raises(evoke.InputError, match=r"needs a price for openai:unlisted: give --price"):
        await small(model=MINI, author_model="unlisted", max_cost=1)
    assert not server.calls
    assert (await small()).usage.cost is None


@pytest.mark.parametrize("settings", [{"preset": "paper"}, {}, {"max_calls": 400}, {"max_tokens": 100_000}])
async def test_an_estimate_makes_no_call_and_is_within_twice_what_is_spent(server, optimize, settings):
    task = evoke.Task.from_rows(server.rows(120 if "preset" in settings else 400), instruction=SEED_PROMPT)
    planned = evoke.estimate(task, MINI, base_url=server.url, **settings)
    assert not server.calls
    expected, result = planned.estimate, await optimize(task, MINI, **settings)
    assert 1 / 2 < result.usage.calls / expected.calls < 2
    assert 1 / 2 < result.usage.tokens / expected.tokens < 2
    assert 1 / 2 < result.usage.cost / expected.cost < 2


@pytest.mark.parametrize("limit", [{"max_calls": 20}, {"max_tokens": 9000}, {"max_cost": 0.01}])
@pytest.mark.parametrize("preset", ["frugal", "paper"])
async def test_a_budget_too_small_is_refused_and_the_one_named_is_enough(server, optimize, preset, limit):
    [name] = limit
    with pytest.raises(evoke.InputError, match=rf"--{name.replace('_', '-')} \S+ is too small") as raised:
        await optimize(model=MINI, preset=preset, **limit)
    assert not server.calls
    needed = json.loads(str(raised.value).split("about ")[1].split()[0].rstrip(".").replace(",", ""))
    result = await optimize(model=MINI, preset=preset, rounds=1, **{name: needed})
    assert result.rounds == 1 and result.test.rows >= 3


async def test_a_small_money_cap_goes_on_the_search_and_not_on_room_for_replies(server, optimize):
    task = evoke.Task.from_rows(server.rows(500), instruction=SEED_PROMPT)
    result = await optimize(task, price=(1, 4), max_cost=0.15)
    assert result.rounds >= 2
    assert 0.13 < result.usage.cost <= 0.15
