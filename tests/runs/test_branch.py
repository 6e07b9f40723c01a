import pytest

import evoke
from benchmarks.simulated_llm import SEED_PROMPT

pytestmark = pytest.mark.usefixtures("any_store")


@pytest.fixture
async def parent(server, optimize, store):
    await optimize(rounds=2)
    server.calls.clear()
    return evoke.Run("run", store)


@pytest.mark.parametrize("point", [{"round": 0}, {"round": 1}, {"round": 2, "at_review": True}])
async def test_an_unchanged_branch_retraces_its_parent_for_nothing(server, parent, point):
    before = await parent.aresult()
    result = await (await parent.abranch("child", **point)).aresume()
    assert (result.history, result.held_out) == (before.history, before.held_out)
    assert (len(server.calls), result.usage.calls, result.test.earlier_looks) == (0, 0, 1)
    assert (result.parent.run, result.parent.round) == ("run", point["round"])
    assert await parent.aresult() == before


async def test_another_author_keeps_the_past_and_the_students_replies(server, parent):
    before = await parent.aresult()
    result = await (await parent.abranch("child", 1, author_model="openai:author", seed=1)).aresume()
    past = [[each.prompts for each in run.history if each.round <= 1] for run in (before, result)]
    assert past[0] == past[1]
    assert {call.body["model"] for call in server.sent("author")} == {"author"}
    assert not any(call.body["messages"][:-1] == before.original["main"].messages for call in server.calls)
    assert before.compare(result).baseline == before.test.best


async def test_another_students_scores_are_measured_afresh(server, parent):
    server.script = lambda call: "no idea" if call.role == "student" else None
    result = await (await parent.abranch("child", model="openai:other")).aresume()
    assert {each.score for each in result.history} == {0, None}
    assert (result.test.baseline, result.test.best) == (0, 0)


async def test_another_metric_scores_the_stored_replies_again(server, parent):
    before = await parent.aresult()
    result = await (await parent.abranch("child", 0, metric=lambda reply, row: 0.25, rounds=1)).aresume()
    assert result.test.baseline == 0.25 != before.test.baseline
    held_out = {each.row.text for each in before.held_out}
    again = [call.body["messages"] for call in server.sent("student") if len(call.body["messages"]) == 2]
    assert not [first for first, last in again if first["content"] == SEED_PROMPT and last["content"] in held_out]


async def test_a_prompt_of_ones_own_is_measured_and_edited_next(server, parent):
    own = SEED_PROMPT + " Think of the customer."
    result = await (await parent.abranch("child", 1, instruction=own)).aresume()
    [added] = [each for each in result.history if each.origin == "person"]
    assert added.score is not None
    assert all(f"<current_instruction>\n{own}\n" in call.text for call in server.sent("author"))
    assert server.sent("author")


async def test_a_branch_outlives_its_parent(parent, store):
    before, child = await parent.aresult(), await parent.abranch("child", 1)
    await parent.adelete()
    assert (await child.aresume()).held_out == before.held_out
    assert [(each.run, each.parent.run) for each in await evoke.aruns(store)] == [("child", "run")]


async def test_a_branch_that_cannot_be_made_leaves_nothing(parent, store):
    for name, options, cause in [
        ("b", {"round": 9}, "no finished round 9"),
        ("run", {"rounds": 3}, "exists"),
        ("b", {}, "higher --rounds"),
        ("b", {"preset": "paper", "rounds": 3, "max_calls": 100}, "too small"),
        ("b", {"typos": True}, "rows"),
    ]:
        with pytest.raises(evoke.InputError, match=cause):
            await parent.abranch(name, **options)
    assert len(await evoke.aruns(store)) == 1


async def test_a_branch_can_start_racing_in_the_middle_of_a_round(optimize, store):
    await optimize(preset="paper", rounds=1)
    child = await evoke.Run("run", store).abranch("child", 1, at_review=True, preset="frugal", rounds=1)
    assert "combined" in [each.origin for each in (await child.aresume()).history]
