import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evoke.nodes.frugal.revisions import merged, pieces, revise, revisions
from evoke.state.candidate import Prompt


def prompts(text):
    return {"main": Prompt(instruction=text)}


def merge(parent, *edits):
    chosen = merged(revisions(prompts(parent), prompts(each)) for each in edits)
    return revise(prompts(parent), chosen)["main"].instruction


sentences = st.lists(st.sampled_from(["keep", "it", "short", "1.", "{x}", "é", "-"]), min_size=1, max_size=5).map(
    " ".join
)
texts = st.lists(st.tuples(sentences, st.sampled_from([". ", "? ", "\n", "\n\n", "\n  ", "\r\n"])), min_size=1).map(
    lambda parts: "".join(map("".join, parts)).strip()
)
seeded = settings(derandomize=True, deadline=None, max_examples=200)


@seeded
@given(texts)
def test_pieces_lose_nothing(text):
    assert "".join(pieces(text)).strip() == text


@seeded
@given(texts, texts)
def test_an_edits_revisions_make_the_edit(parent, edited):
    assert merge(parent, edited).split() == edited.split()
    assert merge(parent, edited, edited) == merge(parent, edited, parent) == merge(parent, edited)


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        (
            ["Sort it.\nBe brief.\nCats are pets.", "Sort it.\nBe brief.\nOaks are trees."],
            "Sort it.\nBe brief.\nCats are pets.\nOaks are trees.",
        ),
        (["Sort it.", "Sort it. Use one word.\nBe brief."], "Sort it. Use one word."),
        (["Sort it.\nBe very brief.", "Sort it.\nBe quite brief."], "Sort it.\nBe very brief."),
        (
            ["Cats are pets.\nSort it.\nBe brief.", "Sort it.\nBe brief.\ncats are pets"],
            "Cats are pets.\nSort it.\nBe brief.",
        ),
    ],
    ids=["additions", "a removal", "one sentence reworded twice", "the same addition"],
)
def test_edits_merge(edits, expected):
    assert merge("Sort it.\nBe brief.", *edits) == expected
