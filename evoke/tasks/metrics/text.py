"""Metrics for answers that are text: exact, label, choice, set and token F1."""

import re
from collections import Counter
from collections.abc import Mapping

from evoke.state.data import Row
from evoke.state.scores import Score
from evoke.tasks.metrics.answers import answer_in, as_json, differences, expected, overlap, tidy, unfenced
from evoke.tasks.replies import without_thinking

NOTHING = {"none", "n/a", "[]", "{}"}
BULLET = re.compile(r"^[ \t]*(?:[-*•]|\d{1,3}[.)]) ", re.M)
# Chinese and Japanese have no spaces, so there each character is a token.
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"[{_UNSPACED}]|[^\s!-/:-@\[-`{{-~\u2010-\u2027\u3000-\u303f，！？：；«»¿¡।{_UNSPACED}]+")
_OPTION = re.compile(r"(?:^[ \t]*\(?|(?<=\s)\(?(?=[A-Z]\))|(?<=\s)\((?=[a-z]\)))([A-Za-z])[).:][ \t]+", re.M)
_LETTER = re.compile(r"(?:option |choice )?[(\[]?([a-z])(?:[)\].:]|$| -)\s*(.*)")


def exact(reply: str, answer: str, row: Row) -> Score:
    wanted, given = tidy(expected(answer)), tidy(answer_in(reply))
    if wanted in (given, tidy(without_thinking(reply)), tidy(answer_in(reply, prose=True))):
        return Score(value=1)
    buried = re.search(rf"(?<!\w){re.escape(wanted)}(?!\w)", given)
    return Score(value=0, feedback='Only the answer alone counts, or a last line "Answer: …".' if buried else "")


def label(reply: str, answer: str, row: Row, *, labels: Mapping[str, str]) -> Score:
    """`labels` maps each tidied label to its usual spelling. Feedback names none: some may be from held-out rows."""
    score = exact(reply, answer, row)
    predicted = labels.get(tidy(expected(answer) if score.value else answer_in(reply)))
    feedback = "" if score.value or predicted else score.feedback or "The reply is not one of the labels."
    return Score(value=score.value, feedback=feedback, predicted=predicted)


def options(question: str) -> dict[str, str]:
    """A question's lettered options, tidied."""
    parts = _OPTION.split(question)[1:]
    return {
        letter.lower(): tidy(text.partition("\n")[0].strip(" ,;"))
        for letter, text in zip(parts[::2], parts[1::2], strict=True)
    }


def chosen(text: str, offered: Mapping[str, str]) -> str | None:
    """The letter that the text picks: by itself, by the option's words, or by both if they agree."""
    text = tidy(text)
    match = _LETTER.fullmatch(text)
    if match and match[1] in offered and tidy(match[2]) in ("", offered[match[1]]):
        return match[1]
    by_words = next((letter for letter, words in offered.items() if words == text), None)
    return by_words or (match[1] if match and not match[2] else None)


def choice(reply: str, answer: str, row: Row) -> Score:
    offered = options(row.text)
    wanted, given = chosen(expected(answer), offered), chosen(answer_in(reply), offered)
    if wanted is None:  # the options have no letters
        return exact(reply, answer, row)
    return Score(value=given == wanted, feedback="" if given else "The reply does not pick exactly one option.")


def items(text: str, *, words: bool) -> set[str]:
    listed = as_json(text := unfenced(text))
    if isinstance(listed, list):
        return {tidy(str(item)) for item in listed}
    parts = re.split(r"[\s,;|，、]" if words else r"[\n,;|，、]", BULLET.sub("", text))
    found = {tidy(part).removeprefix("and ") for part in parts} - {""}
    return set() if len(found) == 1 and found <= NOTHING else found


def same_set(reply: str, answer: str, row: Row, *, words: bool) -> Score:
    if not (text := answer_in(reply)):
        return Score(value=0, feedback="The reply is empty.")
    given, wanted = items(text, words=words), items(expected(answer), words=words)
    if words and "and" not in wanted:
        given.discard("and")
    return Score(value=given == wanted, feedback=differences(missing=wanted - given, extra=given - wanted))


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(tidy(text)) or tidy(text).split()


def token_f1(reply: str, answer: str, row: Row) -> Score:
    given, wanted = Counter(tokens(answer_in(reply, prose=True))), Counter(tokens(expected(answer)))
    wordy = given.total() > 2 * wanted.total()
    feedback = f"The reply has {given.total()} words where the answer has {wanted.total()}." if wordy else ""
    return Score(value=overlap(given, wanted), feedback=feedback)
