"""The page in headless Chromium. Every test also fails on a request or a script error."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from evoke.report import render
from tests.report.runs import AWKWARD_AS_SHOWN, KINDS, enlarged

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")
expect.set_options(timeout=30_000)

SMALL_PHONE = {"viewport": {"width": 320, "height": 640}}
OPEN_ALL = "document.querySelectorAll('details').forEach(each => each.open = true)"


@pytest.fixture(scope="module")  # no wider: Playwright holds this thread's event loop, which async tests need
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def show(browser, tmp_path):
    path, pages, requests, errors = tmp_path / "report.html", [], [], []

    def open_report(result, **options):
        path.write_text(render(result), encoding="utf-8")
        page = browser.new_page(offline=True, permissions=["clipboard-read", "clipboard-write"], **options)
        pages.append(page)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", errors.append)
        # Anything that the page's content policy blocks is logged as an error.
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.goto(path.as_uri())
        return page

    yield open_report
    for page in pages:
        page.close()
    assert set(requests) == {path.as_uri()}
    assert not errors


def copied_by(button):
    button.click()
    expect(button).to_have_text("Copied")
    return button.page.evaluate("navigator.clipboard.readText()")


def listed(page):
    return [int(text.removeprefix("Row ")) for text in page.locator(".row .number").all_text_contents()]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_run_fits_a_phone_and_has_no_dead_link(show, result_of, kind):
    page = show(result_of(kind), **SMALL_PHONE)
    page.evaluate(OPEN_ALL)
    expect(page.locator("h1")).to_be_in_viewport()
    sideways = "all => all.filter(each => each.scrollWidth > each.clientWidth).map(each => each.outerHTML.slice(0, 80))"
    assert page.locator("html, .scrolls, .body, .diff, .row .text").evaluate_all(sideways) == []
    assert page.locator("a").evaluate_all("all => all.map(a => a.hash).filter(id => !document.querySelector(id))") == []


def test_copy_gives_each_prompt_exactly(show, result_of):
    result = result_of("awkward")
    page = show(result)
    page.evaluate(OPEN_ALL)
    new, original = page.locator("[data-copy]").all()
    assert copied_by(new) == result.instruction
    assert copied_by(original) == result.original["main"].instruction


def test_copy_works_where_the_clipboard_api_is_missing(show, result_of):
    result = result_of("finished")
    page = show(result)
    page.evaluate("() => { navigator.clipboard.writeText = undefined }")
    assert copied_by(page.locator("[data-copy]").first) == result.instruction


def test_copy_keeps_demonstrations_as_turns(show, result_of):
    result = result_of("demonstrated")
    assert len(result.messages) > 1
    assert json.loads(copied_by(show(result).locator("[data-copy]").first)) == result.messages


def test_each_of_several_prompts_has_its_own_button(show, result_of):
    result = result_of("several_prompts")
    buttons = show(result).locator("[data-copy]").all()[:2]
    assert list(map(copied_by, buttons)) == list(result.instructions.values())


def test_rows_filter_by_outcome_label_and_text(show, result_of):
    result = result_of("finished")
    page = show(result)
    broken = sorted(each.row.id for each in result.held_out if each.best.score < each.baseline.score)
    fixed = [each.row for each in result.held_out if each.best.score > each.baseline.score]

    page.get_by_role("radio", name="Broken").check()
    assert listed(page) == broken[:6] != []

    page.get_by_role("radio", name="Fixed").check()
    page.get_by_role("button", name="Show more").click()
    assert listed(page) == sorted(row.id for row in fixed)
    expect(page.get_by_role("button", name="Show more")).to_be_hidden()

    page.get_by_role("combobox").select_option(fixed[0].answers[0])
    assert listed(page) == sorted(row.id for row in fixed if row.answers == fixed[0].answers)[:6]

    page.get_by_role("searchbox").fill(fixed[0].text[:20].upper())
    assert listed(page) == [fixed[0].id]

    page.get_by_role("searchbox").fill(".*")
    expect(page.get_by_role("status")).to_have_text("No row matches.")


def test_a_judged_row_shows_both_scores_and_the_judges_reasons(show, result_of):
    row = show(result_of("judged")).locator(".row").first
    expect(row.locator("dt")).to_have_text(["Original 33.3%", "New prompt 66.7%"])
    expect(row.locator("dd")).to_have_text(["Noted.", "No apology.", "We are sorry.", "Too curt."])


def test_candidates_filter_and_a_link_opens_its_diff(show, result_of):
    result = result_of("finished")
    page = show(result)
    line = page.locator("#lineage > .about a")
    expect(page.locator(".candidate:visible .id b")).to_have_text(line.all_text_contents())
    line.last.click()
    expect(page.locator(f"#{result.best} .diff")).to_be_in_viewport()
    page.locator("#lineage").get_by_role("radio", name="All").check()
    expect(page.locator(".candidate:visible")).to_have_count(len(result.history))


def test_markup_and_terminal_escapes_stay_text(show, result_of):
    page = show(result_of("awkward"))
    page.get_by_role("combobox").select_option(AWKWARD_AS_SHOWN)
    places = [".instruction", "#changes", "#label-scores", "#confusions", ".decision", "#c1 .inside > .text"]
    for place in [*places, ".row .input", ".row .answer", ".row [data-side=baseline]"]:
        assert AWKWARD_AS_SHOWN in page.locator(place).first.text_content(), place
    assert page.evaluate("[window.ran, document.images.length, document.scripts.length]") == [None, 0, 2]


def luminance(colour):
    channels = (int(each) / 255 for each in re.findall(r"\d+", colour))
    linear = (each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in channels)
    return sum(weight * each for weight, each in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_stands_out_from_the_page_in_both_schemes(show, result_of, scheme):
    page = show(result_of("finished"), color_scheme=scheme)
    behind = luminance(page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor"))
    assert (behind < 0.1) == (scheme == "dark")
    inks = page.locator("h1, p, a, td, dt, .up, .down, .pill:not(.best), svg text").evaluate_all(
        "all => all.map(each => getComputedStyle(each)[each.ownerSVGElement ? 'fill' : 'color'])"
    )
    for ink in set(inks):
        darker, lighter = sorted([luminance(ink), behind])
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, ink  # WCAG's level AA


def test_500_candidates_and_10000_rows(show, result_of):
    page = show(enlarged(result_of("finished")))
    expect(page.get_by_role("status")).to_have_text("Showing 6 of 10,000")
    expect(page.locator(".row")).to_have_count(6)
    expect(page.locator(".candidate:visible")).to_have_count(500)
    page.locator("[type=search]").fill("(copy 10000)")
    assert listed(page) == [10_000]
    page.locator("#c499 summary").click()
    expect(page.locator("#c499 .added")).to_contain_text("Rule 499")
