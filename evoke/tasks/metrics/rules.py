"""The built-in metrics: which rows suit each, and which is the default."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pydantic import BaseModel

from evoke.state.data import MetricSpec, Row
from evoke.state.scores import Score
from evoke.tasks.metrics import entities, fields, numeric, text
from evoke.tasks.metrics.answers import as_json, expected, json_in, tidy, unfenced

NAMES = ("exact", "label", "numeric", "set", "f1", "choice", "entities", "json")
MAX_DEFAULT_LABELS = 1000
Compare = Callable[[str, str, Row], Score]


@dataclass(frozen=True)
class Rule:
    spec: MetricSpec
    schema: type[BaseModel] | None = None
    _compare: Compare = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        options = self.spec.options
        comparisons: dict[str, Compare] = {
            "exact": text.exact,
            "label": partial(text.label, labels={tidy(label): label for label in options.get("labels", ())}),
            "numeric": numeric.numeric,
            "set": partial(text.same_set, words=options.get("words", False)),
            "f1": text.token_f1,
            "choice": text.choice,
            "entities": entities.entity_f1,
            "json": partial(fields.json_fields, schema=self.schema),
        }
        object.__setattr__(self, "_compare", comparisons[self.spec.name])

    def score(self, reply: str, row: Row) -> Score:
        """The best score over the row's acceptable answers."""
        return max((self._compare(reply, answer, row) for answer in row.answers), key=lambda score: score.value)

    def misfit(self, answer: str, row: Row) -> str | None:
        """Why this metric cannot score against an answer, if it cannot."""
        match self.spec.name:
            case "numeric" if numeric.stated(expected(answer)) is None:
                return "is not one number"
            case "choice" if not _is_offered(expected(answer), row):
                return "is neither an option's letter nor an option in the input"
            case "entities" if not _has_entities(expected(answer)):
                return 'is not BIO tags, "TYPE: text" lines, JSON entities or "none"'
            case "json":
                return fields.misfit(json_in(answer), self.schema)
        return None


def options_for(name: str, rows: Sequence[Row]) -> dict[str, Any]:
    if name == "label":
        usual: dict[str, str] = {}
        for label, _ in sorted(_answers(rows).items(), key=lambda pair: (-pair[1], pair[0])):
            usual.setdefault(tidy(label), label)
        return {"labels": sorted(usual.values())}
    if name == "set":
        return {"words": not any(re.search(r"[\n,;|，、\[]", answer) for answer in _answers(rows))}
    return {}


def default_name(rows: Sequence[Row]) -> str:
    counts = _answers(rows)
    if all(as_json(unfenced(answer)) is not None for answer in counts):
        return _default_for_json(list(counts))
    if all(map(entities.tags, counts)) and any("B-" in answer and len(answer.split()) > 1 for answer in counts):
        return "entities"
    if all(numeric.as_number(answer) is not None and not re.match(r"\+|0\d", answer) for answer in counts):
        worked = any(expected(answer) != answer.strip() for row in rows for answer in row.answers)
        classes = len(counts) <= min(12, counts.total() / 2) and all(re.fullmatch(r"-?\d+", n) for n in counts)
        return "label" if classes and not worked else "numeric"
    if all(text.chosen(answer, {}) for answer in counts) and all(len(text.options(row.text)) > 1 for row in rows):
        return "choice"
    words = sum(len(text.tokens(answer)) * count for answer, count in counts.items()) / counts.total()
    distinct = len(set(map(tidy, counts)))
    if distinct <= min(MAX_DEFAULT_LABELS, 0.75 * counts.total()) and words <= 10:
        return "label"
    spaced = any(" " in answer or not answer.isascii() for answer in counts)  # unlike ids, dates and addresses
    return "f1" if words > 6 and spaced else "exact"


def _default_for_json(answers: list[str]) -> str:
    values = [as_json(unfenced(answer)) for answer in answers]
    if not all(isinstance(value, list) for value in values):
        return "json"
    if all(map(entities.tags, answers)):
        return "entities"
    items = [item for value in values for item in value]
    if not any(isinstance(item, dict | list) for item in items):
        return "set"
    are_pairs = all(isinstance(item, dict) and len(item) == 2 for item in items)
    return "entities" if are_pairs and all(map(_has_entities, answers)) else "json"


def _answers(rows: Sequence[Row]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for cell, count in Counter(answer for row in rows for answer in row.answers).items():
        counts[expected(cell)] += count
    return counts


def _is_offered(answer: str, row: Row) -> bool:
    return bool(text.chosen(answer, {}) or text.chosen(answer, text.options(row.text))) or tidy(answer) in tidy(
        row.text
    )


def _has_entities(answer: str) -> bool:
    return bool(entities.tags(answer)) or all(len(entity) == 2 for entity in entities.listed(answer))
