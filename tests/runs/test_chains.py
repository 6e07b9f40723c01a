"""Seeded chains of reviews, branches and resumes under odd settings. Each has to end in a verdict, within its cap."""

import random
from contextlib import suppress

import pytest

import evoke
from benchmarks.simulated_llm import SEED_PROMPT, WORLDS, World

CHOICES = {
    "preset": ["frugal", "paper"],
    "candidates": [1, 3, 6],
    "hard_rows": [1, 5, 40],
    "selection": ["hard", "random", "easy"],
    "race": [True, False],
    "combine": [True, False],
    "demonstrations": [0, 3, 16],
    "review_at": ["candidates", "selector"],
}


def some_settings(draw):
    return {name: draw.choice(values) for name, values in CHOICES.items() if draw.random() < 0.3}


def some_decision(draw, request):
    if request.at == "selector":
        pin, drop, correct = (row.id for row in draw.sample(request.rows, 3))
        return evoke.Decision(pin=[pin], drop=[drop] * (len(request.rows) > 4), correct={correct: "refund"})
    keep = [each.id for each in request.candidates if draw.random() < 0.6]
    return evoke.Decision(keep=keep, add=[f"{SEED_PROMPT} Take {draw.random()}."] * draw.randrange(2))


@pytest.mark.parametrize("seed", range(12))
async def test_a_chain_ends_in_a_verdict(server, store, seed):
    draw = random.Random(seed)
    server.world = World(seed=seed, **draw.choice(list(WORLDS.values())))
    task = evoke.Task.from_rows(server.rows(draw.choice([10, 25, 50])), instruction=SEED_PROMPT)
    run = evoke.Run("run", store, on_review=lambda request: some_decision(random.Random(request.round), request))
    await run.acreate(task, "openai:test", base_url=server.url, max_calls=320, rounds=3, **some_settings(draw))
    for link in range(4):
        spent = (await run.aresult()).usage.calls
        result = await run.aresume(max_calls=spent + draw.randrange(45, 200), rounds=3 + link)
        assert result.verdict
        assert result.usage.calls <= result.settings.max_calls
        changes = some_settings(draw) | draw.choice([{}, {"model": "openai:other"}, {"instruction": "Sort it."}])
        point = {"round": draw.randint(0, result.rounds), "at_review": draw.random() < 0.5}
        with suppress(evoke.InputError):  # no such point, or no round left: then the same run is carried on
            run = await run.abranch(f"link{link}", **point, **changes | {"max_calls": 320})
