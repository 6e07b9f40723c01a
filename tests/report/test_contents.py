"""What the page says about each kind of run. These need no browser."""

import re

import pytest
from markupsafe import Markup

from evoke import Decision
from evoke.report import render
from evoke.state.review import Reviewed
from evoke.state.scores import Usage
from tests.report.runs import AWKWARD, AWKWARD_AS_SHOWN, KINDS, MARKUP


def sections(result):
    return re.findall(r'<section id="([\w-]+)"', render(result))


def words(result, element):
    """The text of the element with this id, with one space between its parts."""
    html = re.search(rf'<(\w+) id="{element}".*?</\1>', render(result), re.S)[0]
    return Markup(html.replace("<", " <")).striptags()


def test_a_finished_run_has_every_section_with_the_verdict_first(result_of):
    expected = ["verdict", "prompt", "labels", "held-out", "suspects", "search", "lineage"]
    assert sections(result_of("finished")) == expected


def test_the_verdict_gives_before_after_and_interval(result_of):
    result = result_of("finished")
    said = words(result.replace(test=result.test.replace(baseline=0.25, best=0.5, interval=(-0.02, 0.4))), "verdict")
    gains = [each.best.score - each.baseline.score for each in result.held_out]
    assert "Original 25.0% on 48 held-out rows" in said
    assert f"New prompt 50.0% {gains.count(1)} fixed, {gains.count(-1)} broken" in said
    assert "Difference +25.0 points 95% interval −2.0 to +40.0" in said


@pytest.mark.parametrize(
    ("verdict", "warning"), [("improved", None), ("inconclusive", "Not shown to beat"), ("worse", "Not recommended")]
)
def test_a_prompt_that_is_not_better_comes_with_a_warning_and_the_original(result_of, verdict, warning):
    result = result_of("finished").replace(verdict=verdict)
    assert ('<details id="original" open>' in render(result)) == bool(warning)
    assert words(result, "prompt").startswith(f"The new prompt {warning or 'Instruction'}")


def test_cost_per_thousand_uses_comes_from_the_held_out_calls(result_of):
    result = result_of("finished")
    usage = {
        "baseline": Usage(input_tokens=4800, output_tokens=96, cost=0.048),
        "best": Usage(input_tokens=14_400, output_tokens=48, cost=0.072),
    }
    said = words(result.replace(student_usage=usage), "prompt")
    assert re.search(r"Length, tokens 26 \d+", said)
    assert "Cost $1.00 $1.50 +50% Tokens in 100,000 300,000 3.0× Tokens out 2,000 1,000 −50%" in said


def test_before_the_verdict_cost_is_estimated_from_the_price(result_of):
    said = words(result_of("finished").replace(student_usage={}), "prompt")
    assert "Cost $0.0065" in said  # 26 tokens, 1,000 times, at $0.25 a million
    assert "Estimated for the prompt alone" in said


def test_an_unknown_price_is_never_shown_as_free(result_of):
    result = result_of("branched")
    assert "no known price" in words(result, "prompt")
    assert "$" not in words(result, "prompt") + words(result, "search")


def test_spend_by_role_where_only_some_roles_have_a_price(result_of):
    by_role = {"student": Usage(calls=1200, input_tokens=9000, cost=0.5), "author": Usage(calls=3, cost=None)}
    result = result_of("finished").replace(usage_by_role=by_role, usage=sum(by_role.values(), Usage()))
    assert words(result, "spend") == (
        "Role Calls Tokens Cost Student openai:test 1,200 9,000 $0.50 "
        "Author openai:test 3 0 no price Total 1,203 9,000 no price"
    )


def test_rows_that_look_mislabelled_are_listed_with_their_answers(result_of):
    result = result_of("finished")
    said = words(result, "suspects")
    assert said.startswith("Rows that look mislabelled")
    assert all(f"{row.id} {row.text} {row.answers[0]}" in said for row in result.suspects)


def test_rows_with_no_answers_are_not_called_mislabelled(result_of):
    result = result_of("judged")
    said = words(result.replace(suspects=[result.held_out[0].row]), "suspects")
    assert said.startswith("Rows that every prompt failed")
    assert "Expected" not in said


def test_each_candidate_has_its_parent_edits_rating_score_and_diff(result_of):
    result = result_of("finished")
    best = next(each for each in result.history if each.id == result.best)
    said = words(result, best.id)
    assert said.startswith(f"{best.id} ← {best.parents[0]} {best.edits} {best.rating:g} {best.score:.1%} +")
    assert best.instruction.splitlines()[-1] in said
    assert re.findall(r'<details id="(c\d+)"', render(result)) == [each.id for each in result.history]


def test_a_paused_run_says_why_and_claims_no_gain(result_of):
    result = result_of("paused")
    said = words(result, "verdict")
    assert all(part in said for part in ("no verdict yet", "no credit left", "evoke resume paused"))
    assert "%" not in said
    assert words(result, "prompt").startswith("The best prompt so far Not yet measured")
    assert not {"labels", "held-out"} & set(sections(result))


def test_a_run_with_no_prompt_yet(result_of):
    assert sections(result_of("unstarted")) == ["verdict", "search"]


def test_a_waiting_run_shows_who_waits_and_what_a_person_decided(result_of):
    result = result_of("awaiting_review")
    assert "evoke review awaiting-review" in words(result, "verdict")
    assert result.candidates
    assert all("awaiting review" in words(result, each.id) for each in result.candidates)
    assert "A person kept c1; rejected c2; told the author “Be brief.”" in words(result, "lineage")
    assert "training rows. A person kept it." in words(result, "c1")
    assert "A person rejected it." in words(result, "c2")


@pytest.mark.parametrize(
    ("decision", "said"),
    [
        ({}, "approved"),
        ({"keep": []}, "kept no candidate"),
        ({"edit": {"c1": "Mine."}, "add": ["Another."]}, "rewrote c1; added 1 prompt"),
        (
            {"pin": [1], "drop": [2, 3], "correct": {4: "no"}},
            "pinned row 1; dropped rows 2, 3; corrected row 4 to “no”",
        ),
        ({"stop_reviewing": True, "finish": True}, "turned reviews off; ended the search"),
    ],
)
def test_every_kind_of_decision_is_told(result_of, decision, said):
    reviewed = Reviewed(round=1, at="candidates", decision=Decision(**decision))
    assert f"Round 1 A person {said} c1" in words(result_of("finished").replace(decisions=[reviewed]), "lineage")


def test_a_run_with_no_gain_offers_only_the_original(result_of):
    result = result_of("no_gain")
    assert words(result, "verdict").startswith("unchanged")
    assert words(result, "prompt").startswith("The original prompt")
    assert not any("New" in words(result, each) for each in ("verdict", "prompt", "labels", "held-out"))


def test_a_judged_run_names_its_judge_and_has_no_labels(result_of):
    result = result_of("judged")
    assert "judged by openai:judge" in words(result, "verdict")
    assert f"Judge openai:judge {result.usage_by_role['judge'].calls}" in words(result, "spend")
    assert "labels" not in sections(result)


def test_several_prompts_are_shown_by_name(result_of):
    result = result_of("several_prompts")
    said = words(result, "prompt")
    assert list(result.instructions) == ["classify", "check"]
    assert all(f"{name} Copy {' '.join(text.split())}" in said for name, text in result.instructions.items())


def test_a_branch_names_its_parent_and_leaves_out_its_spend(result_of):
    result = result_of("branched")
    assert "branched from trunk at round 1" in words(result, "verdict")
    assert "What trunk spent before the branch is not counted" in words(result, "search")


def test_a_run_that_could_not_afford_a_verdict_claims_none(result_of):
    result = result_of("finished").replace(test=None, verdict=None, held_out=[], student_usage={}, explanation="Out.")
    assert "%" not in words(result, "verdict")
    assert "Not yet measured" in words(result, "prompt")


def test_no_markup_or_escape_reaches_the_file(result_of):
    result = result_of("awkward")
    page = render(result.replace(notes=[AWKWARD, "\ud800"], explanation=f"{AWKWARD}. {AWKWARD}", metric=AWKWARD))
    assert MARKUP not in page
    assert "<img" not in page
    assert not re.search("[\x1b\x07\r\u202e\ud800]", page)
    assert AWKWARD_AS_SHOWN in words(result, "prompt")


@pytest.mark.parametrize("kind", KINDS)
def test_the_page_holds_no_address_not_even_the_models(result_of, kind):
    assert not re.search(r"https?:|127\.0\.0\.1", render(result_of(kind)))
