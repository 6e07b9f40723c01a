import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evoke.nodes.frugal.revisions import merged, revise, revisions
from evoke.nodes.frugal.sentences import pieces
from evoke.state.candidate import Prompt


def prompts(text):
    return {"main": Prompt(instruction=text)}


def merge(parent, *edits):
    chosen = merged(revisions(prompts(parent), prompts(each)) for each in edits)
    return revise(prompts(parent), chosen)["main"].instruction


sentences = st.lists(
    st.sampled_from(["keep", "it", "short", "1.", "```", "好。", "{x}", "é", "-"]), min_size=1, max_size=5
).map(" ".join)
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
    assert "".join(merge(parent, edited).split()) == "".join(edited.split())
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


def example(name):
    return f'\n\nExample:\nInput: "{name}"\n```json\n{{\n  "topic": "{name}",\n  "sure": true\n}}\n```'


def bare_json(name):
    return f'\n{{\n  "topic": "{name}",\n  "sure": true\n}}'


def section(name):
    return f"\n\n### On {name}\n- Look for the word.\n- Answer with the label."


@pytest.mark.parametrize("block", [example, bare_json, section])
@pytest.mark.parametrize("earlier", [[], ["ants"]])
def test_blocks_are_merged_whole(block, earlier):
    parent = "Sort it." + "".join(map(block, earlier))
    assert merge(parent, parent + block("cats"), parent + block("oaks")) == parent + block("cats") + block("oaks")


def test_one_replacement_of_a_sentence_stands():
    first, second = "Sort it. Think aloud. Then give the label.", "Sort it. Output JSON. Add nothing."
    assert merge("Sort it. Reply in one word.", first, second) == first


def test_the_same_words_in_another_order_are_another_rule():
    assert merge("Sort it.", "Sort it. Tea beats milk.", "Sort it. Milk beats tea.").count("beats") == 2


def test_a_merged_list_is_renumbered_unless_its_numbers_mean_something():
    edits = "Rules:\n1. Read.\n2. Think.\n3. Reply.", "Rules:\n1. Read.\n2. Reply.\n3. Stop.\n4. Think."
    assert merge("Rules:\n1. Read.\n2. Reply.", *edits) == "Rules:\n1. Read.\n2. Think.\n3. Reply.\n4. Stop."
    scale = "Rate it:\n0. Poor\n5. Fair\n10. Good"
    assert merge(scale, f"{scale}\nBe strict.", f"Read it.\n{scale}") == f"Read it.\n{scale}\nBe strict."


def test_sentences_without_spaces_merge():
    assert (
        merge("请分类。", "请分类。发票属于账单。", "请分类。宕机属于故障。") == "请分类。发票属于账单。宕机属于故障。"
    )
