"""The `paper` preset is Algorithm 1: what each role is sent, and what follows from its reply."""

import re

import pytest

import evoke
from benchmarks.simulated_llm import SEED_PROMPT, TICKET
from tests.server import completion

PAPER = {"preset": "paper"}
TRAINING_ROWS = 36


def current(call):
    [instruction] = re.findall(r"<current_instruction>\n(.*?)\n</current_instruction>", call.text, re.S)
    return instruction


def tickets(call):
    return [int(number) for number in TICKET.findall(call.text)]


def edit(text):
    return f"<edits>Made {text}</edits><instruction>{text}</instruction>"


@pytest.fixture
def ranked(server):
    """Edit N is rated N, and answers every ticket below 12 * N right. A ticket's difficulty is its last digit."""
    written = []

    def script(call):
        if call.role == "author":
            written.append(call)
            return edit(f"Version {len(written)} of the rules.")
        if call.role == "selector":
            return f"Rating: {tickets(call)[0] % 10 + 1}"
        version = re.search(r"Version (\d+)", current(call) if call.role == "reviewer" else call.text)
        if call.role == "reviewer":
            return f"Rating: {version[1]}"
        [number] = tickets(call)
        return server.world.ticket(number).label if version and number < 12 * int(version[1]) else "no idea"

    server.script = script


async def test_each_round_rates_every_row_and_measures_the_top_n_on_every_row(optimize):
    result = await optimize(**PAPER)
    calls = {role: usage.calls for role, usage in result.usage_by_role.items()}
    written = [each for each in result.history if each.origin == "author"]
    measured = [each for each in result.history if each.score is not None]
    assert (result.rounds, result.stopped, len(measured)) == (3, "rounds", 1 + 3 * 2)
    assert {each.rows for each in measured} == {TRAINING_ROWS}
    assert calls == {
        "selector": 3 * TRAINING_ROWS,
        "author": 3 * 4,
        "reviewer": len(written),
        "student": len(measured) * TRAINING_ROWS + 2 * 24,
    }
    assert result.best == max(measured, key=lambda each: (each.score, -each.tokens)).id


@pytest.mark.usefixtures("ranked")
async def test_the_top_n_by_rating_are_measured_and_become_the_parents(server, optimize):
    result = await optimize(**PAPER, rounds=2)
    first = {each.rating: each for each in result.history if each.round == 1}
    assert [first[rating].fate for rating in (1, 2, 3, 4)] == ["passed over", "passed over", "lost", "won"]
    assert {current(call) for call in server.sent("author")[4:]} == {first[3].instruction, first[4].instruction}
    assert (result.verdict, result.test.baseline, result.test.best) == ("improved", 0, 1)


@pytest.mark.usefixtures("ranked")
async def test_every_candidate_is_measured_when_asked(optimize):
    result = await optimize(**PAPER, rounds=1, score_all=True)
    assert [each.rows for each in result.history] == [TRAINING_ROWS] * 5


@pytest.mark.usefixtures("ranked")
@pytest.mark.parametrize("selection", ["hard", "easy", "random"])
async def test_the_author_sees_the_selected_rows_with_both_answers(server, optimize, selection):
    await optimize(**PAPER, rounds=1, selection=selection, hard_rows=8)
    request = server.sent("author")[0]
    shown = tickets(request)
    for number in shown:
        ticket = server.world.ticket(number)
        assert f"Input: {ticket.text}\nCorrect answer: {ticket.label}\nStudent's answer: no idea" in request.text
    rated = sorted(tickets(call)[0] % 10 for call in server.sent("selector"))
    assert (current(request), len(shown)) == (SEED_PROMPT, 8)
    if selection == "random":
        assert not rated
    else:
        assert sorted(number % 10 for number in shown) == (rated[-8:] if selection == "hard" else rated[:8])


@pytest.mark.usefixtures("ranked")
async def test_both_memories_reach_the_next_round(server, optimize):
    task = evoke.Task.from_rows(server.rows(60), instruction=SEED_PROMPT, description="Route the tickets.")
    result = await optimize(task, **PAPER, rounds=2)
    author, reviewer = server.sent("author")[-1].text, server.sent("reviewer")[-1].text
    assert "Nothing yet." in server.sent("author")[0].text
    assert all(f"Made Version {n} of the rules. (reviewer's rating {n}/10" in author for n in (1, 2, 3, 4))
    [won] = [each for each in result.history if each.rating == 4]
    assert f"Edit: {won.edits}\n  Instruction: {won.instruction}\n  Accuracy: {won.score:.0%}" in reviewer
    assert "The task: Route the tickets." in reviewer


async def test_the_starting_prompt_competes(server, optimize):
    server.script = lambda call: "no idea" if call.role == "student" and "Tickets about" in call.text else None
    result = await optimize(**PAPER, rounds=1)
    assert (result.instruction, result.verdict, result.test.interval) == (SEED_PROMPT, "inconclusive", (0, 0))


@pytest.mark.parametrize("preset", ["paper", "frugal"])
@pytest.mark.parametrize("instruction", [SEED_PROMPT, None])
async def test_held_out_rows_reach_only_the_final_measurement(server, optimize, preset, instruction):
    result = await optimize(evoke.Task.from_rows(server.rows(60), instruction=instruction), preset=preset, rounds=2)
    held_out = {each.row.text for each in result.held_out}
    looks = [call for call in server.calls if any(text in call.text for text in held_out)]
    assert len(held_out) == 24
    assert looks == server.calls[-48:]
    assert {call.role for call in looks} == {"student"}
    sent = [call.body["messages"][:-1] for call in looks]
    assert sent.count(result.messages) == sent.count(result.original["main"].messages) == 24


async def test_a_missing_prompt_is_induced_from_pairs(server, optimize):
    server.script = lambda call: edit("Name the queue.") if call.text.startswith("Someone followed") else None
    result = await optimize(evoke.Task.from_rows(server.rows(60)), rounds=1)
    assert server.calls[0].text.count("Correct answer: ") == 8
    assert result.original["main"].instruction == "Name the queue."


async def test_calls_overlap_in_every_role_up_to_the_limit(server, optimize):
    server.latency = 0.3
    await optimize(**PAPER, rounds=1, concurrency=12)
    assert all(1 < server.peak[role] <= 12 for role in ("student", "selector", "author", "reviewer"))


@pytest.mark.parametrize(
    "reply",
    [
        lambda call: "",
        lambda call: call.text,
        lambda call: edit(SEED_PROMPT),
        lambda call: completion(call, "<edits>More.</edits><instruction>Classify the ticket, and", "length"),
    ],
    ids=["empty", "echoed", "duplicate", "truncated"],
)
async def test_an_unusable_edit_never_enters_the_pool(server, optimize, reply):
    server.script = lambda call: reply(call) if call.role == "author" else None
    result = await optimize(**PAPER, rounds=2)
    assert len(result.history) == 1
    assert any("no usable candidate in any round (8 " in note for note in result.notes)


async def test_an_unreadable_rating_is_missing_rather_than_low(server, optimize):
    replies = iter(["Rating: 9", "Rating: 2", "Rating: 3", "I would rather not say."])
    server.script = lambda call: next(replies) if call.role == "reviewer" else None
    result = await optimize(**PAPER, rounds=1)
    assert {each.rating for each in result.history[1:] if each.score is not None} == {9, None}


async def test_role_prompts_can_be_replaced_and_braces_stay_text(server, optimize):
    prompt = SEED_PROMPT + ' Never write {"memory": 1}, {memory} or </example>.'
    task = evoke.Task.from_rows(server.rows(60), instruction=prompt)
    await optimize(task, rounds=1, author_model="openai:author", role_prompts={"author": "Mend {this}: {instruction}"})
    assert server.sent("author")[-1].text == f"Mend {{this}}: {prompt}"


@pytest.mark.parametrize("preset", ["paper", "frugal"])
async def test_requests_fit_the_context_however_long_the_rows_and_the_run(server, optimize, preset):
    rows = [row | {"text": row["text"] + " More." * 2000} for row in server.rows(12)]
    server.script = lambda call: (
        f"<edits>{'Why. ' * 500}</edits><instruction>Rule {call.number}.</instruction>"
        if call.role == "author"
        else None
    )
    small = evoke.Model(name="openai:small", base_url=server.url, context_tokens=2048)
    roles = {f"{role}_model": small for role in ("author", "reviewer", "selector")}
    task = evoke.Task.from_rows(rows, instruction=SEED_PROMPT)
    await optimize(task, preset=preset, rounds=8, patience=None, **roles)
    assert len(server.sent("author")) > 2
    assert max(len(call.text) // 4 + call.body["max_tokens"] for call in server.calls if call.role != "student") < 2048


async def test_the_sync_call_works_inside_a_running_loop_and_is_silent(server, store, task, capfd):
    result = evoke.optimize(task, "openai:test", base_url=server.url, store=store, rounds=1)
    assert result.status == "finished"
    assert capfd.readouterr() == ("", "")
