"""The metric for JSON answers: the share of fields that are right."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ValidationError

from evoke.state.data import Row
from evoke.state.scores import Score
from evoke.tasks.metrics.answers import differences, json_in, tidy


def misfit(value: object, schema: type[BaseModel] | None) -> str | None:
    """Why a parsed value cannot be compared, if it cannot."""
    if value is None:
        return "is not a JSON object or array"
    try:
        if schema:
            _validated(value, schema)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc'])) or 'value'}: {fault['msg']}" for fault in error.errors()[:5])
        return f"does not fit {error.title} ({'; '.join(faults)})"
    return None


def json_fields(reply: str, answer: str, row: Row, *, schema: type[BaseModel] | None) -> Score:
    try:
        given, wanted = json_in(reply), json_in(answer)
        if fault := misfit(given, schema):
            return Score(value=0, feedback=f"The reply {fault}.")
        if schema:
            models = _validated(given, schema), _validated(wanted, schema)
            # A default that neither side states earns nothing.
            stated = models[0].model_fields_set | models[1].model_fields_set
            given, wanted = (model.model_dump(mode="json", include=stated) for model in models)
        got, want = dict(_fields(given)), dict(_fields(wanted))
    except RecursionError:
        return Score(value=0, feedback="The reply is nested too deeply.")
    wrong = {path for path in got.keys() & want.keys() if got[path] != want[path]}
    missing, extra = want.keys() - got.keys(), got.keys() - want.keys()
    total = len(want) + len(extra)
    right = len(want) - len(wrong) - len(missing)
    return Score(value=right / total if total else 1, feedback=differences(wrong=wrong, missing=missing, extra=extra))


def _validated(value: object, schema: type[BaseModel]) -> BaseModel:
    """As JSON, so that strict schemas take dates; by either name, since programs dump by one and models by another."""
    return schema.model_validate_json(json.dumps(value), by_alias=True, by_name=True)


def _fields(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Each filled leaf by its dotted path. A list is one field, in any order."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(inner, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        if value:
            yield path or "the list", f"[{', '.join(sorted(_item(item) for item in value))}]"
    elif value not in (None, ""):
        yield path, tidy(str(int(value) if isinstance(value, float) and value.is_integer() else value))


def _item(value: object) -> str:
    # Lengths keep items apart without the escaping that would double at each level of nesting.
    return "".join(f"{len(path)}:{path}{len(text)}:{text}" for path, text in sorted(_fields(value)))
