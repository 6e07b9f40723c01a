"""The author edits the prompt, from the student's mistakes and its memory of earlier edits."""

from collections.abc import Iterator

from evoke.nodes import requests
from evoke.nodes.admission import refusal
from evoke.nodes.frugal.demonstrations import propose_demonstrations
from evoke.nodes.parsing import read_edit
from evoke.nodes.session import Session
from evoke.state.candidate import Candidate
from evoke.state.search import Brief, Search
from evoke.tasks.templates import variables

TEMPLATE = """\
You improve the instruction given to a language model, the student. Study where its answers below differ from the \
correct ones, work out why, and revise the instruction so that new inputs of the same kind come out right. State \
general rules, definitions and the answer format; do not copy the examples in. Keep the edit small: add or change \
a few lines, remove any that mislead, and repeat every other line word for word.
{task}
<current_instruction>
{instruction}
</current_instruction>

Earlier edits, and how they fared:
{memory}

{examples}

Reply in this form:
<edits>your changes, in one sentence</edits>
<instruction>the whole revised instruction</instruction>"""


async def author(search: Search, session: Session) -> None:
    names = [_prompt_to_edit(search, brief, call) for call, brief in enumerate(search.briefs)]
    await session.outcomes([(brief.parent, row) for brief in search.briefs for row in brief.rows])
    asked = [
        (await _request(search, session, brief, name), (search.round, call))
        for call, (brief, name) in enumerate(zip(search.briefs, names, strict=True))
    ]
    replies = await session.gateway.ask("author", asked)
    proposed = []
    for brief, name, (request, _), reply in zip(search.briefs, names, asked, replies, strict=True):
        parent = search.candidates[brief.parent].prompts
        edit = None if reply.problem else read_edit(reply.text, request, parent[name].instruction)
        if edit is None:
            search.update(discards=[reply.problem or "empty or echoed"])
        elif reason := refusal(session, prompts := parent | {name: parent[name].replace(instruction=edit[1])}):
            search.update(discards=[reason])
        else:
            edits = edit[0] or "Revised, with no summary given."
            new = search.add(prompts, "author", parents=(brief.parent,), edited=name, edits=edits, hard_rows=brief.rows)
            proposed.append(new.id)
    search.update(proposed=proposed + propose_demonstrations(search, session))


def _prompt_to_edit(search: Search, brief: Brief, call: int) -> str:
    """Take the prompts in turn, with a second turn for the one whose edits have gained the most."""
    gains = dict.fromkeys(search.candidates[brief.parent].prompts, 0.0)
    for each in search.get(search.author_memory):
        gains[each.edited] += max(0.0, each.gain or 0.0)
    favourite = max(gains, key=gains.__getitem__)
    turns = [*gains, favourite] if gains[favourite] else list(gains)
    return turns[((search.round - 1) * len(search.briefs) + call) % len(turns)]


async def _request(search: Search, session: Session, brief: Brief, name: str) -> str:
    parent = search.candidates[brief.parent]
    outcomes = await session.outcomes([(parent.id, row) for row in brief.rows])
    shown = [(session.rows[row], outcome) for row, outcome in zip(brief.rows, outcomes, strict=True)]
    memories = (_recall(search.candidates[each]) for each in reversed(search.author_memory))
    return requests.fill(
        session.settings.role_prompts.get("author", TEMPLATE),
        task="".join(f"{requests.note(session, 'author', fact)}\n" for fact in _facts(search, session, parent, name)),
        instruction=parent.prompts[name].instruction,
        memory=requests.recent(memories, requests.memory_room(session, "author")),
        examples=requests.examples(list(shown), requests.examples_room(session, "author"), name),
    )


def _facts(search: Search, session: Session, parent: Candidate, name: str) -> Iterator[str]:
    task, prompt = session.record.task, parent.prompts[name]
    if task.description and task.description not in prompt.instruction:
        yield f"The task: {task.description}"
    if session.labels:
        yield f"A correct answer is exactly one of these labels: {', '.join(session.labels)}"
    if rubric := task.metric.options.get("rubric"):
        yield f"A judge scores the answers by this rubric: {rubric}"
    if len(parent.prompts) > 1:
        yield f"This instruction drives the step named {name}, one of these in a program: {', '.join(parent.prompts)}."
    if prompt.demonstrations:
        yield "Solved examples follow the instruction. They are kept apart, and are not yours to edit."
    if names := sorted(variables(prompt.instruction)):
        yield f"Keep these placeholders, and add no other: {', '.join(f'{{{each}}}' for each in names)}"
    yield from (f"Keep this passage word for word: {part}" for part in task.frozen if part in prompt.instruction)
    if limit := session.settings.max_prompt_tokens:
        yield f"Stay under {limit * 2 // 3} words."
    if guidance := [each.decision.guidance for each in search.decisions if each.decision.guidance]:
        yield f"Guidance from the prompt's owner: {' '.join(guidance)}"


def _recall(candidate: Candidate) -> str:
    rating = "unrated" if candidate.rating is None else f"reviewer's rating {candidate.rating:g}/10"
    gain = "" if candidate.gain is None else f", measured {100 * candidate.gain:+.0f} points"
    fate = {"won": "kept", "combined": "kept", "rejected": "rejected by the owner"}.get(candidate.fate, "not kept")
    return f"- {requests.clip(candidate.edits, 60)} ({rating}{gain}, {fate})"
