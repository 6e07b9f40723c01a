"""The sums, diffs and charts behind the page."""

from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evoke.report import charts, formats, held_out, lineage
from evoke.report.changes import Passage, changes
from evoke.state.candidate import Candidate, Prompt
from evoke.state.data import Row
from evoke.state.result import HeldOutRow, RoundSummary
from evoke.state.review import ShownCandidate
from evoke.state.scores import Outcome, Usage


def prompts(**texts):
    return {name: Prompt(instruction=text) for name, text in texts.items()}


def candidate(key, *parents, **fields):
    return Candidate(id=key, prompts=prompts(main=key), origin="author", parents=parents, **fields)


def dots(chart):
    return [(float(dot.get("cx")), float(dot.get("cy"))) for dot in ElementTree.fromstring(chart).iter("circle")]


@pytest.mark.parametrize(
    ("write", "given", "written"),
    [
        (formats.dollars, [1234.5], "$1,234.50"),
        (formats.dollars, [0.000123], "$0.00012"),
        (formats.dollars, [0], "$0.00"),
        (formats.points, [-0.125], "−12.5"),
        (formats.points, [-0.0001], "0.0"),
        (formats.relative, [99.9, 100], "+0%"),
        (formats.relative, [1, 0], ""),
        (formats.visible, ["a\r\n\tb\0\x9b عربي 👩‍💻"], "a\n\tb⟨U+0000⟩⟨U+009B⟩ عربي 👩‍💻"),
    ],
)
def test_formats(write, given, written):
    assert write(*given) == written


def test_a_diff_marks_the_words_that_changed():
    assert changes(prompts(main="Hello.\nBe very brief."), prompts(main="Hello.\nBe quite brief.")) == [
        Passage("same", "Hello."),
        Passage("removed", "Be ", "very", " brief."),
        Passage("added", "Be ", "quite", " brief."),
    ]


def test_a_change_deep_in_one_of_several_prompts_stands_under_its_name():
    long = "a\nb\nc\nd\ne"
    found = changes(prompts(first=long, second=long), prompts(first=long, second=f"{long}\nf"))
    assert found == [Passage("name", "second"), Passage("same", "d\ne"), Passage("added", "f")]


@settings(deadline=None)
@given(
    *[st.lists(st.text("+-@ a", max_size=4), min_size=1, max_size=2).map(lambda lines: "\n".join([*lines, "."]))] * 2
)
def test_a_short_diff_gives_back_both_texts_whatever_their_lines_begin_with(old, new):
    found = changes(prompts(main=old), prompts(main=new))
    sides = ["\n".join("".join(each[1:]) for each in found if each.kind != other) for other in ("added", "removed")]
    assert sides == (["", ""] if old == new else [old, new])


def test_rows_are_sorted_into_kinds_labels_and_confusions(result_of):
    table = [("cat", "cat", "cat"), ("Cat", "dog", "cat"), ("cat", "cat", "dog"), ("dog", None, "cat")]
    rows = []
    for number, (answer, *said) in enumerate(table):
        before, after = (Outcome(response="", score=each == answer.lower(), predicted=each) for each in said)
        rows.append(HeldOutRow(row=Row(id=number, inputs={}, text="", answers=(answer,)), baseline=before, best=after))
    summary = held_out.summarize(result_of("finished").replace(held_out=rows))
    kinds = [(each["id"], each["kind"]) for each in summary.records]
    assert kinds == [(2, "broken"), (1, "fixed"), (3, "wrong"), (0, "right")]
    assert summary.labels == [("dog", 1, 0, 0), ("cat", 3, 2 / 3, 2 / 3)]
    assert summary.confusions == [("cat", "dog", 1, 1), ("dog", "cat", 0, 1), ("dog", None, 1, 0)]


def test_fates_and_the_line_to_the_best_and_the_waiting(result_of):
    history = [
        candidate("c0", fate="won"),
        candidate("c1", "c0", fate="lost"),
        candidate("c2", "c0", fate="combined"),
        candidate("c3", "c0", fate="lost"),
        candidate("c4", "c0", fate="won"),
        candidate("c5", "c1", "c2", fate="won"),
        candidate("c6", "c4"),
    ]
    waiting = ShownCandidate(id="c6", instruction="", rating=None, edits="", diff="", failures=[])
    result = result_of("finished").replace(history=history, best="c5", candidates=[waiting])
    entries = lineage.rounds(result)[0].entries
    fates = ["original", "built on", "combined", "lost", "won", "best", "awaiting review"]
    assert [each.fate for each in entries] == fates
    assert [each.candidate.id for each in entries if not each.featured] == ["c3"]
    assert lineage.path_to_best(result) == ["c0", "c1", "c5"]


def test_rating_charts_plot_the_candidates_that_have_both_figures():
    history = [
        candidate("low", rating=2, score=0.2, gain=-0.1),
        candidate("high", rating=9, score=0.9, gain=0.3),
        candidate("dropped early", rating=5, gain=-0.5),
        candidate("unrated", score=0.5, gain=0.1),
    ]
    (low_x, low_y), (high_x, high_y) = dots(charts.rating_against_score(history))
    assert low_x < high_x and low_y > high_y
    assert len(dots(charts.rating_against_gain(history))) == 3
    assert charts.rating_against_score(history[2:]) is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cost", [None, 0, 1e-7, 0.0123, 1, 98_765.4])
@pytest.mark.parametrize("tokens", [0, 1, 7, 123_456, 10**10])
def test_the_spend_chart_fits_any_spend(result_of, tokens, cost):
    usage = Usage(input_tokens=tokens, cost=cost)
    progress = [RoundSummary(round=1, best="c1", score=1, usage=usage)]
    result = result_of("finished").replace(usage=usage, progress=progress)
    found = dots(charts.score_against_spend(result))
    assert len(found) == 3  # the round, and the two held-out scores
    assert all(0 <= x <= charts.WIDTH and 0 <= y <= charts.HEIGHT for x, y in found)


def test_a_branchs_spend_chart_starts_at_the_branch(result_of):
    (start, _), (end, _) = dots(charts.score_against_spend(result_of("branched").replace(test=None)))
    assert start == 0 < end
