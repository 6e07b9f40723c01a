"""A person steers a run from Python."""

import pytest

import evoke
from benchmarks.simulated_llm import SEED_PROMPT
from evoke import Decision
from tests.runs.test_store import outcome

pytestmark = pytest.mark.usefixtures("any_store")


@pytest.mark.parametrize("gate", ["candidates", "selector"])
async def test_approving_every_review_changes_nothing(optimize, gate):
    asked = []
    reviewed = await optimize(rounds=2, review_at=gate, on_review=lambda request: asked.append(request) or Decision())
    assert [(each.at, each.round) for each in asked] == [(gate, 1), (gate, 2)]
    assert outcome(reviewed) == outcome(await optimize(name="alone", rounds=2))


async def test_a_review_comes_before_any_candidate_is_measured(server, optimize):
    waiting = await optimize(review=True)
    written = [each for each in waiting.candidates if each.failures]
    assert (waiting.status, len(written)) == ("awaiting_review", 4)
    assert all(each.rating and each.edits and "\n+Tickets about" in each.diff for each in written)
    assert all(row.score == 0 and row.response for each in written for row in each.failures)
    assert {call.body["messages"][0]["content"] for call in server.sent("student")} == {SEED_PROMPT}


@pytest.mark.parametrize("preset", ["frugal", "paper"])
async def test_only_what_the_person_chose_is_measured(server, optimize, store, preset):
    first, second, third, *_ = (await optimize(review=True, preset=preset, rounds=1)).candidates
    decision = Decision(keep=[first.id], reject=[second.id], edit={third.id: "Edited text."}, add=["Added text."])
    result = await evoke.Run("run", store).aresume(decision)
    sent = {call.body["messages"][0]["content"] for call in server.sent("student")}
    assert sent == {SEED_PROMPT, first.instruction, "Edited text.", "Added text."}
    assert [each.id for each in result.history if each.fate == "rejected"] == [second.id]


async def test_a_bad_or_stale_decision_is_refused_and_the_run_stays_answerable(optimize, store):
    first, run = await optimize(review=True, rounds=2), evoke.Run("run", store)
    second = await run.aresume(Decision(request=first.review.id))
    stale = Decision(request=first.review.id)
    for bad in (
        stale,
        Decision(keep=["c1"]),
        Decision(add=[" "]),
        Decision(pin=[1]),
        Decision(add=["Mine."], finish=True),
    ):
        with pytest.raises(evoke.InputError):
            await run.aresume(bad)
        assert (await run.aresult()).review == second.review
    assert (await run.aresume(Decision(request=second.review.id))).status == "finished"
    with pytest.raises(evoke.InputError, match="not waiting"):
        await run.aresume(Decision())


async def test_guidance_is_remembered_after_reviews_are_switched_off(server, optimize):
    async def decide(request):
        return Decision(guidance="Write in French.", stop_reviewing=True)

    result = await optimize(review=True, rounds=3, on_review=decide)
    assert (result.rounds, len(result.decisions)) == (3, 1)
    assert "Write in French." in server.sent("author")[-1].text


@pytest.mark.parametrize("preset", ["frugal", "paper"])
async def test_rows_are_pinned_dropped_and_corrected(server, optimize, store, preset):
    run = evoke.Run("run", store)
    await optimize(review_at="selector", rounds=2, preset=preset)
    dropped, corrected, *_, pinned = (await run.aresume(Decision())).review.rows
    with pytest.raises(evoke.InputError, match="Did you mean 'refund'"):
        await run.aresume(Decision(correct={corrected.id: "Refnd"}))
    server.calls.clear()
    await run.aresume(Decision(pin=[pinned.id, corrected.id], drop=[dropped.id], correct={corrected.id: "refund"}))
    shown = "".join(call.text for call in server.sent("author"))
    assert pinned.input in shown
    assert f"{corrected.input}\nCorrect answer: refund" in shown
    assert not any(dropped.input in call.body["messages"][-1]["content"] for call in server.calls)


async def test_a_branch_at_a_review_of_rows_undoes_its_decision(optimize, store):
    run, waiting = evoke.Run("run", store), await optimize(review_at="selector", rounds=1)
    await run.aresume(Decision(drop=[waiting.review.rows[0].id]))
    again = await (await run.abranch("again", 1, at_review=True)).aresume()
    assert (again.review.rows, again.decisions) == (waiting.review.rows, [])
