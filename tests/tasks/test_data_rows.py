import itertools
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from evoke.state.errors import InputError
from evoke.tasks.data import load


def record(columns):
    return [{name: f"my {name}" for name in columns.split(",")}]


def chat(*turns):
    return [{"role": role, "content": content} for role, content in turns]


@pytest.mark.parametrize(
    ("columns", "inputs", "target"),
    [
        ("question,answer", ["question"], "answer"),
        ("Category,Text", ["Text"], "Category"),
        ("idx,sentence,label", ["sentence"], "label"),
        ("id,qid1,qid2,question1,question2,is_duplicate", ["question1", "question2"], "is_duplicate"),
        ("hypothesis,premise,label", ["premise", "hypothesis"], "label"),
        ("Ticket ID,complaint,Expected Output", ["complaint"], "Expected Output"),
        ("text,team", ["text"], "team"),
    ],
)
def test_obvious_columns(columns, inputs, target):
    info = load(record(columns)).info
    assert (info.inputs, info.target) == (inputs, target)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ("english,french", {}, "'english', 'french'.*--target"),
        ("text,label,category", {}, "'label', 'category'.*--target"),
        ("text,message,label", {}, "'text', 'message'.*--input"),
        ("text", {}, "No column is left for the answers"),
        ("text,label", {"target": "lable"}, "no column 'lable'.*'text', 'label'"),
        ("text,label", {"template": "{text} is {label}", "target": "label"}, "gives the answer away"),
        ("text,label", {"template": "{txet}"}, "template has no"),
        ("a,b,label", {"template": "{a}", "inputs": ["a", "b"]}, "leaves out the input 'b'"),
    ],
)
def test_unclear_columns_are_listed(columns, options, message):
    with pytest.raises(InputError, match=message):
        load(record(columns), **options)


def test_unused_columns_are_noted():
    assert "'notes'" in load(record("id,text,notes,label")).notes[0]


def test_several_inputs_do_not_depend_on_header_spelling():
    lower = load([{"subject": "Hi", "body": "Help", "label": "x"}])
    upper = load([{"BODY": "Help", "Subject ": "Hi", "Label": "x"}])
    assert lower.rows[0].text == upper.rows[0].text == "subject: Hi\nbody: Help"
    assert lower.info.fingerprint == upper.info.fingerprint
    assert lower.info.fingerprint != load([{"subject": "Hi", "body": "Help", "label": "y"}]).info.fingerprint


def test_a_template_fills_only_columns_and_only_once():
    row = load([{"A": "{b}", "b": "2", "label": "x"}], template='{a} {b} {"k": {b}} {other} {a.__class__}').rows[0]
    assert row.text == '{b} 2 {"k": 2} {other} {a.__class__}'
    assert row.inputs == {"a": "{b}", "b": "2"}


@pytest.mark.parametrize(
    ("cell", "answers"),
    [
        (["a", " b", "a", None], ("a", "b")),
        ("a | b", ("a", "b")),
        (np.array([1, 2]), ("1", "2")),
        ({"name": "Zoë|", "n": np.int64(2)}, ('{"name": "Zoë|", "n": 2}',)),
        (1.0, ("1",)),
        (0, ("0",)),
    ],
)
def test_answers(cell, answers):
    assert load([{"text": "t", "label": cell}], answer_separator="|").rows[0].answers == answers


def test_answers_are_optional_for_a_judge():
    assert load(record("question,notes"), needs_answers=False).info.target is None
    assert load(record("question,answer"), needs_answers=False).rows[0].answers == ("my answer",)


@pytest.mark.parametrize("gap", [None, " ", float("nan"), pd.NA, []])
def test_gaps_are_refused_with_row_numbers(gap):
    rows = [{"text": "a", "label": "x"}, {"text": "b", "label": gap}, {"text": "c"}]
    for source in (rows, pd.DataFrame(rows)):
        with pytest.raises(InputError, match=r"no answer \('label'\) in rows 2, 3"):
            load(source)


def test_conflicting_duplicates_are_noted():
    pairs = [("Hi  there", "a"), ("same", "x"), ("hi there", "b"), ("same", ["X", "y"])]
    notes = load({"text": text, "label": label} for text, label in pairs).notes
    assert notes == ["The same input has different answers in rows 1, 3. All are kept."]


def test_any_text_can_be_stored():
    row = load([{"te\ud800xt": "a\0b\ud83d", "label": {"k": "\udc00"}, "user": "\ud800"}], group="user").rows[0]
    assert (row.text, row.answers, row.group) == ("ab\ufffd", ('{"k": "\ufffd"}',), "\ufffd")
    assert row.model_validate_json(row.model_dump_json()) == row


def test_class_numbers_become_names():
    class Hub(list):
        features = {"text": object(), "label": SimpleNamespace(names=["neg", "pos"])}

    dataset = load(Hub([{"text": "a", "label": 1}, {"text": "b", "label": -1}]), needs_answers=False)
    assert [row.answers for row in dataset.rows] == [("pos",), ()]


def test_an_endless_source_is_refused(monkeypatch):
    monkeypatch.setattr("evoke.tasks.data.table.MAX_ROWS", 100)
    with pytest.raises(InputError, match="100 rows"):
        load(itertools.repeat({"text": "a", "label": "x"}))


def test_fine_tuning_records():
    system = ("system", "Sort it.")
    dataset = load(
        [
            {"messages": chat(system, ("user", [{"type": "text", "text": "a"}]), ("assistant", "x"))},
            {"messages": chat(system, ("user", "b"), ("assistant", "c"), ("User", "d"), ("assistant", "y"))},
        ]
    )
    assert dataset.instruction == "Sort it."
    assert [(row.text, *row.answers) for row in dataset.rows] == [("a", "x"), ("user: b\nassistant: c\nuser: d", "y")]


def test_system_messages_that_differ_stay_in_the_input():
    dataset = load([{"input": chat(("system", rule), ("user", "a")), "ideal": ["x", "y"]} for rule in ("Up", "Down")])
    assert dataset.instruction is None
    assert (dataset.rows[1].text, dataset.rows[1].answers) == ("system: Down\nuser: a", ("x", "y"))


@pytest.mark.parametrize(
    ("turns", "message"),
    [
        ([("system", "s"), ("assistant", "x")], "no input .* row 2"),
        ([("user", "b")], "no answer .* row 2"),
        ([("usr", "b"), ("assistant", "x")], "Row 2 .* 'usr'"),
        ([("user", [{"type": "image_url"}]), ("assistant", "x")], "Row 2 holds an image"),
    ],
)
def test_chats_that_cannot_be_examples(turns, message):
    with pytest.raises(InputError, match=message):
        load([{"messages": chat(("user", "a"), ("assistant", "x"))}, {"messages": chat(*turns)}])
