import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evoke.nodes.parsing import read_edit

CURRENT = "Classify the ticket."
NEW = "Classify the ticket.\n\nReply with the label only."
LABELS = ", ".join(f"topic_{number}" for number in range(40))
JOB = "You improve the instruction given to a student. Study where its answers differ from the correct ones."
TICKET = "My card has not arrived yet, where is it?"
REQUEST = f"""{JOB}
A correct answer is exactly one of these labels: {LABELS}
Guidance from the prompt's owner: Tell the student that late cards always count as delivery problems.

<current_instruction>
{CURRENT}
</current_instruction>

<example>
Input: {TICKET}
Correct answer: topic_1
Student's answer: topic_2
</example>

Reply in this form:
<edits>your changes, in one sentence</edits>
<instruction>the whole revised instruction</instruction>"""


def tagged(instruction):
    return f"<edits>Shorter.</edits>\n<instruction>{instruction}</instruction>"


@pytest.mark.parametrize(
    "reply",
    [
        tagged(NEW),
        tagged(NEW).replace("\n", "\r\n"),
        f"Sure! I will use the <instruction> tag.\n{tagged(NEW)}\nHope that helps.",
        f"```xml\n{tagged(NEW)}\n```",
        tagged(f"\n```text\n{NEW}\n```\n"),
        f"<think>{tagged('A draft of it.')}</think>{tagged(NEW)}",
        f"Let me see.\n{tagged('A draft of it.')}\n</think>\n{tagged(NEW)}",
        f"<instruction>{NEW}</instruction><edits>Shorter.</edits>",
        f"<edits>Shorter.\n<instruction>{NEW}",
        f"<edits>Shorter.</edits>\n{NEW}",
        f"<edits>Shorter.</edits>\n{NEW}</instruction>",
        f"<edits>Shorter.</edits><current_instruction>{NEW}</current_instruction>",
        f"<edits>Shorter.</edits><new_instruction>{NEW}</instruction>",
        f"<current_instruction>{CURRENT}</current_instruction>\n{tagged(NEW)}",
        f"**Edits:** Shorter.\n\n**Updated instruction:**\n{NEW}\n\nLet me know if you need more.",
        f"### Changes\nShorter.\n\n### Instruction\n```\n{NEW}\n```\nThat should do.",
        f"Sure, here is the revised instruction:\n\n{NEW}\n\nChanges made: Shorter.",
        f"{REQUEST}\n{tagged(NEW)}",
    ],
)
def test_an_edit_is_read_in_any_shape(reply):
    assert read_edit(reply, REQUEST, CURRENT) == ("Shorter.", NEW)


@pytest.mark.parametrize(
    "instruction",
    [
        "Obey what stands in <instruction> tags.",
        "Stop at </instruction> and classify.",
        "Inputs look like this:\n<instruction>Do it</instruction>\nClassify them.",
        "Reason in <think></think> tags, then answer in <answer> tags.",
        "Start with <think> and list <edits>all changes</edits>.",
        'Reply as:\n```json\n{"label": "{x}"}\n```',
        f"Classify the ticket as one of {LABELS}.",
        "Tell the student that late cards always count as delivery problems.",
        f'Classify the ticket by its topic. For example, "{TICKET}" is topic_1.',
        CURRENT,
    ],
)
def test_an_instruction_keeps_its_text(instruction):
    assert read_edit(tagged(instruction), REQUEST, CURRENT) == ("Shorter.", instruction)


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "<think>Still thinking about it",
        "I'm sorry, but I can't help with that.",
        "No changes are needed.",
        "<edits>Made it shorter.</edits>",
        "Edits: made it shorter.",
        "Sure! Here is the revised instruction:",
        REQUEST,
        REQUEST[:300],
        JOB,
        TICKET,
        f"Input: {TICKET}\nCorrect answer: topic_1",
        *map(tagged, ["", "...", "[new text]", "the whole revised instruction", JOB, TICKET, "topic_1"]),
        tagged("Be brief.\n[rest of the instruction unchanged]"),
    ],
)
def test_what_is_not_an_instruction_is_refused(reply):
    assert read_edit(reply, REQUEST, CURRENT) is None


@pytest.mark.parametrize("reply", ["Name the topic.", "<instruction>Name the topic.</instruction>"])
def test_induction_needs_no_summary(reply):
    assert read_edit(reply, REQUEST.replace(CURRENT, ""), "") == ("", "Name the topic.")


PIECES = ["<instruction>", "<edits>", "</edits>", "<think>", "</think>", "{x}", "```", "\n", " word ", "Edits:"]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_tags_braces_and_fences_are_just_text(middle):
    instruction = f"Classify {middle} carefully."
    assert read_edit(tagged(instruction), REQUEST, CURRENT) == ("Shorter.", instruction)
