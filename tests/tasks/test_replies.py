import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evoke.tasks.replies import read_rating, without_thinking


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("<think>a\nb</think>\nyes", "yes"),
        ("<think>a</think>yes<THINKING>b</THINKING> sir", "yes sir"),
        ("never opened</think>yes", "yes"),
        ("yes<think>cut off", "yes"),
        ("<think>cut off", ""),
        ("a < b {c}", "a < b {c}"),
    ],
)
def test_thinking_is_dropped(text, kept):
    assert without_thinking(text) == kept


@pytest.mark.parametrize(
    "text",
    [
        "7",
        "7.",
        "7/10",
        "[[7]]",
        "**Rating:** 7",
        "Rating:\n7",
        '{"rating": 7, "reason": "2 gaps"}',
        "<rating>7</rating>",
        "Rating (1-10): 7",
        "On a scale of 1 to 10, I would rate this instruction a 7.",
        "On a scale from 1 (easy) to 10 (hard), where 10 is hardest, this is a 7.",
        "It misses 3 cases, so 7 out of 10.",
        "1. Clarity score: 9\n2. Format score: 4\nRating: 7",
        "Rating: 5\nOn reflection, my final rating is 7.",
        "<think>Rating: 2</think>Rating: 7",
        "7 - clear but long",
        "7. The instruction is clear.",
        "Rating: 7 - 2 of the labels are missing",
    ],
)
def test_a_rating_is_read_as_models_write_it(text):
    assert read_rating(text) == 7


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Rate it from 1 to 10.",
        "It has 3 flaws.",
        "1. It is clear.\n2. It is short.",
        "Rating: N",
        "Rating: 0",
        "Rating: 11",
        "Rating: -7",
        "Rating: 85",
        "Rating: 4/5",
        "Rating: 7%",
        "Rating: 6-7",
        "Rating: 1-10",
        "Rating: 3\nRating: 9",
        "On a scale of 1 to 5, I give it a 4.",
        "<think>Rating: 7",
    ],
)
def test_an_unclear_rating_is_missing(text):
    assert read_rating(text) is None


@settings(derandomize=True, deadline=None)
@given(st.integers(10, 100), st.sampled_from(["{}", "{}/10", "**Rating:** {}", "I rate it {} out of 10."]))
def test_every_rating_on_the_scale_is_read(tenths, form):
    assert read_rating(form.format(f"{tenths / 10:g}")) == tenths / 10
