import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evoke.tasks.data import load
from evoke.tasks.typos import add_typos, attack

TEXT = "Please tell Mr. Smith that the payment\nfailed again today. Order AB12cde never came, sadly!"


def one_edit_apart(a, b):
    def shorter(word):
        return [word[:at] + word[at + 1 :] for at in range(len(word))]

    return a in shorter(b) or b in shorter(a) or (len(a) == len(b) and sum(map(str.__ne__, a, b)) == 1)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("abcSßİéд字-'1 \n", max_size=80), st.integers())
def test_at_most_one_edit_in_at_most_four_words(text, seed):
    changed = [(a, b) for a, b in zip(text.split(), add_typos(text, seed).split(), strict=True) if a != b]
    assert len(changed) <= 4
    assert all(one_edit_apart(a, b) for a, b in changed)


@pytest.mark.parametrize("seed", range(5))
def test_each_sentence_gets_four_and_codes_get_none(seed):
    typed = add_typos(TEXT, seed)
    changed = list(map(str.__ne__, TEXT.split(), typed.split()))
    assert (sum(changed[:10]), sum(changed[10:])) == (4, 4)
    assert "AB12cde" in typed
    assert "\n" in typed


def test_typos_depend_on_text_and_seed_alone():
    assert add_typos("the card never arrived", 0) == "tje csrd nevr aerived"
    assert add_typos(TEXT, 0) != add_typos(TEXT, 1)
    assert add_typos("The  CARD never arrived", 0).lower().split() == add_typos("the card never arrived", 0).split()


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        (None, "subject: {subject}\nbody: {body}"),
        ("Subjects: {subject} / {body} / {subject}", "Subjects: {subject} / {body} / {subject}"),
        ("主题{subject}正文{body}", "主题{subject}正文{body}"),
        ("Read the subject {subject}: {body}", "Read the subject {subject}: {body}"),
    ],
)
def test_only_values_are_attacked(template, expected):
    row = load([{"subject": "subject", "body": "Another subject", "label": "billing"}], template=template).rows[0]
    attacked = attack(row, 3, template)
    assert attacked.inputs == {name: add_typos(value, 3) for name, value in row.inputs.items()} != row.inputs
    assert attacked.text == expected.format(**attacked.inputs)
    assert (attacked.id, attacked.answers) == (row.id, row.answers)
