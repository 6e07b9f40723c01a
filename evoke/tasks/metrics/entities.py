"""Entity F1: an entity counts only with its exact extent and type."""

import re
from collections import Counter
from typing import Any

from evoke.state.data import Row
from evoke.state.scores import Score
from evoke.tasks.metrics.answers import answer_in, as_json, differences, expected, json_in, overlap, tidy, unfenced
from evoke.tasks.metrics.text import BULLET, NOTHING

Entity = tuple[str, ...]
_TAG = re.compile(r"O|[BI]-\w[\w-]*")
_SEPARATOR = re.compile(r"[\n;]|(?<=\)),|,(?= ?[A-Z_]{2,20}:)")
_TEXT_KEYS = ("text", "entity", "name", "span", "word")
_TYPE_KEYS = ("type", "label", "tag", "entity_type", "category")


def tags(text: str) -> list[str] | None:
    """The BIO tags of a text that is a run of tags, of token/TAG pairs, or of a token and its tag on each line."""
    listed = as_json(text := unfenced(text))
    words = [str(word) for word in listed] if isinstance(listed, list) else text.split()
    last_on_line = [line.split()[-1] for line in text.splitlines() if line.strip()]
    for reading in ([word.rpartition("/")[2].removesuffix(",") for word in words], last_on_line):
        if reading and all(map(_TAG.fullmatch, reading)):
            return reading
    return None


def listed(text: str) -> list[Entity]:
    """The entities in JSON or in lines. One with a single part could not be read."""
    if tidy(text) in NOTHING | {"no entities"}:
        return []
    found = json_in(text)
    # Brackets in a line, as in "PER: Ann [1]", are not the answer.
    if found is not None and (entities := _from_json(found)) is not None:
        return entities
    lines = (line.strip() for line in _SEPARATOR.split(BULLET.sub("", unfenced(text))))
    return [_from_line(line) for line in lines if line and not line.endswith(":")] or [(text,)]


def entity_f1(reply: str, answer: str, row: Row) -> Score:
    text, answer = answer_in(reply, prose=True), expected(answer)
    if wanted_tags := tags(answer):
        given_tags = tags(text) or []
        if len(given_tags) != len(wanted_tags):
            return Score(value=0, feedback=f"Expected {len(wanted_tags)} tags, one a token; found {len(given_tags)}.")
        given, wanted = _spans(given_tags), _spans(wanted_tags)
    else:
        given, wanted = listed(text), listed(answer)
    shown = {_key(entity): " ".join(entity) for entity in given + wanted}
    got, want = Counter(map(_key, given)), Counter(map(_key, wanted))
    feedback = differences(missing=map(shown.__getitem__, want - got), extra=map(shown.__getitem__, got - want))
    return Score(value=overlap(got, want), feedback=feedback)


def _key(entity: Entity) -> Entity:
    """Sorted, since "PER: Ann" and "Ann: PER" say the same; unspaced, since tokenizers differ."""
    return tuple(sorted(tidy(part).replace(" ", "") for part in entity))


def _spans(sequence: list[str]) -> list[Entity]:
    spans: list[tuple[str, int, int]] = []
    for place, tag in enumerate(sequence, 1):
        if tag.startswith("I-") and spans and spans[-1][0] == tag[2:] and spans[-1][2] == place - 1:
            spans[-1] = (tag[2:], spans[-1][1], place)
        elif tag != "O":
            spans.append((tag[2:], place, place))
    return [(kind, f"at tokens {first}-{last}") for kind, first, last in spans]


def _from_line(line: str) -> Entity:
    if match := re.fullmatch(r"([^:]+)\(([\w -]+)\)\.?", line) or re.fullmatch(r"([^:\t|]+)[:\t|](.+)", line):
        return match[1].strip(), match[2].strip()
    return (line,)


def _from_json(found: Any) -> list[Entity] | None:
    if isinstance(found, dict):
        if isinstance(found.get("entities"), list):
            return _from_json(found["entities"])
        if len(entity := _from_item(found)) == 2:
            return [entity]
        groups = {key: value if isinstance(value, list) else [value] for key, value in found.items() if value}
        return [(key, str(member)) for key, members in groups.items() for member in members]
    return None if any(isinstance(item, int | float) for item in found) else [_from_item(item) for item in found]


def _from_item(item: object) -> Entity:
    if isinstance(item, dict):
        parts = ([str(item[key]) for key in keys if key in item] for keys in (_TEXT_KEYS, _TYPE_KEYS))
        return tuple(part[0] for part in parts if part)
    return tuple(map(str, item)) if isinstance(item, list) else _from_line(str(item))
