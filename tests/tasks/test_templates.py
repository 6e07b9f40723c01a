import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evoke.tasks.templates import variables, violation


def test_only_placeholders_are_variables():
    text = 'Use {text}, {n:.2f}, {{escaped}}, {{{wrapped}}}, {"a": {inner}}, {label: string}, {} and {0}.'
    assert variables(text) == {"text", "n", "wrapped", "inner"}


@pytest.mark.parametrize(
    ("original", "edited", "templated", "reason"),
    [
        ("Sort {text}", "Sort it", False, "drops {text}"),
        ("Sort {text}", "Sort {text} by {key}", False, "invents {key}"),
        ("Sort it", "Reply {label}", True, "invents {label}"),
        ("Sort {text}", 'Sort {text} as {"a": 1}', True, "braces"),
        ("Sort {text}", "Sort {text.__class__}", True, "braces"),
        ('Reply {{"a": 1}}', 'Reply {"a": 1}', True, "braces"),
        ("No refunds. Sort it", "Few refunds. Sort it", False, "No refunds."),
        ("Sort it", "Reply {label}", False, None),
        ("Sort it", 'Reply {"a": 1}', True, None),
        ("Sort {text}", 'Sort {text} as {"a": 1}', False, None),
        ('Sort {text} as {"a": 1}', 'Sort {text} as {"b": 1}', True, None),
        ("No refunds. Sort {text}", 'Sort {text} as {{"a": 1}}. No refunds.', True, None),
    ],
)
def test_violation(original, edited, templated, reason):
    found = violation(original, edited, frozen=["No refunds."], templated=templated)
    assert reason in found if reason else found is None


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["{", "}", "{{", "}}", "{text}", "text", ":d", "!r", " "])).map("".join))
def test_an_accepted_template_can_be_filled(addition):
    edited = "{text} " + addition
    if violation("{text}", edited, frozen=[], templated=True) is None:
        assert edited.format(text="filled").startswith("filled")
