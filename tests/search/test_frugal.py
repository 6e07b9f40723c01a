"""What the default search does to spend less."""

import json
import re
from collections import Counter

import pytest

import evoke
from benchmarks.simulated_llm import RULE, SEED_PROMPT, World
from tests.search.test_algorithm import current, edit, tickets

FLAWLESS = {"mislabelled": 0, "slip": 0, "forget": 0, "harm": 0}


@pytest.fixture
def task(server):
    return evoke.Task.from_rows(server.rows(200), instruction=SEED_PROMPT)


def exact_student(server, call):
    """Knows the even tickets, and any other whose topic has a rule."""
    number = tickets(call)[-1]
    ticket, rules = server.world.ticket(number), dict(RULE.findall(call.body["messages"][0]["content"]))
    return rules.get(ticket.topic, "no idea" if number % 2 else ticket.label)


async def test_it_beats_algorithm_1_for_the_same_calls_and_pays_for_nothing_twice(server, optimize):
    frugal = await optimize(max_calls=700)
    requests = Counter(json.dumps(call.body["messages"]) for call in server.sent("student"))
    assert max(requests.values()) == 1
    paper = await optimize(name="paper", preset="paper", max_calls=700)
    assert frugal.verdict == "improved"
    assert server.world.true_accuracy(frugal.instruction) > server.world.true_accuracy(paper.instruction) + 0.1


async def test_each_author_call_gets_its_own_observed_failures_and_the_labels(server, optimize):
    server.script = lambda call: exact_student(server, call) if call.role == "student" else None
    await optimize(rounds=1)
    shown = [number for call in server.sent("author") for number in tickets(call)]
    assert len(shown) == len(set(shown)) == 16
    assert all(number % 2 for number in shown)
    assert len(server.sent("selector")) <= 2
    assert "these labels: account, billing, feature, outage, refund, shipping" in server.sent("author")[0].text


async def test_small_edits_are_measured_as_one_and_remembered_with_their_gain(server, optimize):
    server.world = World(**FLAWLESS)
    result = await optimize(evoke.Task.from_rows(server.rows(200), instruction=SEED_PROMPT), rounds=2, demonstrations=0)
    parts = [each for each in result.history if (each.round, each.origin) == (1, "author")]
    [whole] = [each for each in result.history if (each.round, each.origin) == (1, "combined")]
    assert set(whole.instruction.splitlines()) >= {parts[0].instruction.splitlines()[1], SEED_PROMPT}
    assert {(each.fate, each.score) for each in parts} == {("combined", None)}
    assert whole.gain > 0
    assert re.search(r"measured \+\d+ points, kept", server.sent("author")[-1].text)


@pytest.mark.parametrize("prune", [True, False])
async def test_a_harmful_sentence_is_traced_and_undone(server, optimize, prune):
    server.world, bad = World(**FLAWLESS), "Trust your first impression."

    def script(call):
        if call.role == "student":
            return "no idea" if bad in call.text and tickets(call)[-1] % 6 == 0 else exact_student(server, call)
        if call.role == "author":
            rules = {
                f"Tickets about {each.topic} are {each.label}." for each in map(server.world.ticket, tickets(call))
            }
            return edit("\n".join([current(call), *sorted(rules), *[bad] * (call is server.sent("author")[0])]))
        return None

    server.script = script
    task = evoke.Task.from_rows(server.rows(200), instruction=SEED_PROMPT)
    result = await optimize(task, rounds=1, demonstrations=0, prune=prune)
    assert (bad in result.instruction) != prune
    assert len(RULE.findall(result.instruction)) > 8


async def test_a_merge_keeps_an_earlier_lesson_that_an_edit_dropped(server, optimize):
    server.world = World(**FLAWLESS)
    topics = Counter(server.world.ticket(number)[1:] for number in range(1, 200, 2))
    label, topic = topics.most_common(3)[-1][0]
    lesson = f"Tickets about {topic} are {label}."

    def script(call):
        if call.role == "student":
            ticket = server.world.ticket(tickets(call)[-1])
            return ticket.label if ticket.topic in call.body["messages"][0]["content"] else "no idea"
        return (
            edit(f"{SEED_PROMPT}\nMind {server.world.ticket(tickets(call)[0]).topic}.")
            if call.role == "author"
            else None
        )

    server.script = script
    task = evoke.Task.from_rows(server.rows(200), instruction=f"{SEED_PROMPT}\n{lesson}")
    result = await optimize(task, rounds=1, demonstrations=0, prune=False)
    assert [lesson in each.instruction for each in result.history if each.origin == "combined"] == [True]


async def test_a_clear_loser_is_dropped_early(server, optimize):
    def script(call):
        if call.role == "student":
            return "no idea" if "Worse" in call.text else exact_student(server, call)
        return edit(f"Worse, take {call.number}.") if call.role == "author" else None

    server.script = script
    result = await optimize(demonstrations=0, combine=False)
    assert (result.instruction, result.stopped, result.rounds) == (SEED_PROMPT, "no gain", 4)
    raced = [each.rows for each in result.history[1:] if each.rows]
    assert raced and max(raced) < result.history[0].rows


async def test_a_rewrite_does_not_win_by_one_lucky_row(server, optimize):
    def script(call):
        if call.role != "student":
            return edit("Say whatever comes to your mind when you see this ticket, and do not hesitate at all, please.")
        first = next(each for each in server.sent("student") if tickets(each)[-1] % 2)
        lucky = "Say whatever" in call.text and tickets(call) == tickets(first)
        return server.world.ticket(tickets(call)[-1]).label if lucky else exact_student(server, call)

    server.script = script
    result = await optimize(rounds=1, demonstrations=0)
    assert result.history[1].gain > 0
    assert result.instruction == SEED_PROMPT


async def test_a_weak_students_failures_are_not_called_mislabelled(server, optimize):
    def script(call):
        return "billing" if call.role == "student" else edit(f"{SEED_PROMPT} Try {call.number}.")

    server.script = script
    result = await optimize(evoke.Task.from_rows(server.rows(60), instruction=SEED_PROMPT), combine=False, rounds=2)
    assert len(result.history) > 4
    assert result.suspects == []


async def test_the_shorter_of_equals_wins(server, optimize):
    task = evoke.Task.from_rows(
        server.rows(60),
        instruction=SEED_PROMPT + " Before you answer, take a deep breath and think of all that is at stake.",
    )
    replies = {"author": lambda call: edit(SEED_PROMPT), "student": lambda call: exact_student(server, call)}
    server.script = lambda call: replies[call.role](call) if call.role in replies else None
    assert (await optimize(task, rounds=1)).instruction == SEED_PROMPT


@pytest.mark.parametrize(
    ("options", "expected"), [({}, 6), ({"demonstrations": 0}, 0), ({"max_prompt_tokens": 150}, 3)]
)
async def test_demonstrations_are_training_rows_within_the_users_limits(server, optimize, options, expected):
    def script(call):
        if call.role == "student":
            return server.world.ticket(tickets(call)[-1]).label if len(call.body["messages"]) > 2 else "no idea"
        return ""

    server.script = script
    result = await optimize(**options)
    shown = result.prompts["main"].demonstrations
    assert len({each.output for each in shown}) == len(shown) == expected
    assert not {each.input for each in shown} & {each.row.text for each in result.held_out}
    assert all(len(tickets(call)) == len(set(tickets(call))) for call in server.sent("student"))


async def test_a_row_that_no_edit_mends_is_listed_and_left_alone(server, optimize):
    def script(call):
        if call.role == "student":
            number = tickets(call)[-1]
            return "no idea" if number % 20 == 0 else server.world.ticket(number).label
        return edit(f"{SEED_PROMPT} Try {call.number}.") if call.role == "author" else None

    server.script = script
    result = await optimize(evoke.Task.from_rows(server.rows(60), instruction=SEED_PROMPT), patience=None)
    shown = Counter(number for call in server.sent("author") for number in tickets(call))
    assert result.stopped == "no failures"
    assert {row.id - 1 for row in result.suspects} == shown.keys() != set()
    assert set(shown.values()) == {3}


async def test_a_reviewer_whose_ratings_predict_gains_is_trusted_to_screen(server, optimize):
    async def passed_over(name, honest):
        def script(call):
            if call.role == "author":
                return edit(f"Skill {server.sent('author').index(call) % 4}, take {call.number}.")
            skill = re.search(r"Skill (\d)", current(call) if call.role == "reviewer" else call.text)
            if call.role == "reviewer":
                return f"Rating: {2 + 2 * (int(skill[1]) if honest else 3 - int(skill[1]))}"
            number = tickets(call)[-1]
            return server.world.ticket(number).label if skill and number % 5 < int(skill[1]) else "no idea"

        server.script = script
        result = await optimize(name=name, rounds=4, patience=None, combine=False, demonstrations=0)
        return sum(each.fate == "passed over" for each in result.history)

    assert await passed_over("honest", True) > await passed_over("contrary", False) == 0


async def test_a_large_file_takes_no_more_calls(server, optimize):
    task = evoke.Task.from_rows(server.rows(5000), instruction=SEED_PROMPT)
    result = await optimize(task, max_calls=300)
    assert (result.test.rows, result.status) == (52, "finished")
    assert result.usage.calls <= 300
