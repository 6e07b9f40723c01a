import random

import pytest

import evoke
from benchmarks.simulated_llm import SEED_PROMPT
from evoke.state.data import Row
from evoke.tasks.intervals import compare
from tests.search.test_algorithm import tickets


def rows(count, group=lambda number: None):
    return [Row(id=number, inputs={}, text=f"row {number}", group=group(number)) for number in range(count)]


def paired(fixed, broken, count, **options):
    same = [0] * (count - fixed - broken)
    return compare(rows(count, **options), [0] * fixed + [1] * broken + same, [1] * fixed + [0] * broken + same)


def test_the_interval_is_bonett_and_prices():
    # (21 - 6) / 102 ± 1.96 * sqrt((27 / 102 - (15 / 102) ** 2) / 102)
    assert paired(20, 5, 100).interval == pytest.approx((0.0514, 0.2427), abs=1e-4)


@pytest.mark.parametrize(
    ("fixed", "broken", "verdict"),
    [(20, 5, "improved"), (5, 20, "worse"), (9, 5, "inconclusive"), (2, 0, "inconclusive")],
)
def test_the_verdict_follows_the_interval(fixed, broken, verdict):
    assert paired(fixed, broken, 100).verdict == verdict


@pytest.mark.parametrize("count", [5, 20, 200])
def test_equal_prompts_are_seldom_called_improved(count):
    draw, sample = random.Random(count), rows(count)
    verdicts = [compare(sample, *([draw.random() < 0.6 for _ in sample] for _ in "ab")).verdict for _ in range(1000)]
    assert verdicts.count("improved") <= 40


def test_the_rows_said_to_settle_it_do():
    factor = 1 + paired(9, 5, 100).rows_to_settle // 100
    assert paired(9 * factor, 5 * factor, 100 * factor).verdict == "improved"


def test_rows_of_one_group_count_as_one_observation():
    assert paired(20, 0, 100).verdict == "improved"
    assert paired(20, 0, 100, group=lambda number: str(number // 20)).verdict == "inconclusive"


async def test_a_prompt_that_only_fits_the_training_rows_is_called_worse(server, optimize):
    def script(call):
        if call.role != "student":
            return None
        number, edited = tickets(call)[-1], call.body["messages"][0]["content"] != SEED_PROMPT
        return server.world.ticket(number).label if edited == (number < 40) else "no idea"

    server.script, examples = script, server.rows(60)
    result = await optimize(evoke.Task.from_rows(examples[:40], test=examples[40:], instruction=SEED_PROMPT), rounds=1)
    assert result.verdict == "worse"
    assert result.explanation.startswith("Keep the original")


@pytest.mark.parametrize(("max_calls", "expected"), [(1150, 200), (400, 70)])
def test_the_test_sample_shrinks_to_fit_the_budget(server, max_calls, expected):
    task = evoke.Task.from_rows(server.rows(500), instruction=SEED_PROMPT)
    assert evoke.estimate(task, "openai:test", base_url=server.url, max_calls=max_calls).test_rows == expected
