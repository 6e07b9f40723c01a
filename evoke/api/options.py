"""Sorting a call's keyword options into models, Python objects and settings."""

from collections.abc import Mapping
from typing import Any, get_args

from evoke.models.specs import describe, provider_of
from evoke.state.base import Role
from evoke.state.data import TaskSpec
from evoke.state.errors import InputError
from evoke.state.settings import Settings, StoredModel

ROLE_OPTIONS: dict[Role, str] = {role: "model" if role == "student" else f"{role}_model" for role in get_args(Role)}
MODEL_OPTIONS = (*ROLE_OPTIONS.values(), "base_url", "price", "api_key_env")
CODE_OPTIONS = ("metric", "rubric", "program")


def settings_in(options: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if key not in MODEL_OPTIONS + CODE_OPTIONS}


def given_models(options: Mapping[str, Any], stored: Mapping[Role, StoredModel] | None = None) -> dict[Role, Any]:
    """By role. `model` plays each role that is not given its own, here or in the stored run."""
    given = {}
    for role, option in ROLE_OPTIONS.items():
        follows = stored is None or role not in stored or stored[role] == stored.get("student", stored.get("author"))
        model = options.get(option)
        if model is None and follows:
            model = options.get("model")
        if model is not None:
            given[role] = model
    return given


def choose_models(
    task: TaskSpec, options: Mapping[str, Any], stored: Mapping[Role, StoredModel] | None = None
) -> dict[Role, StoredModel]:
    """The stored models, if any, with what the options change."""
    shared = {key: options[key] for key in ("base_url", "price", "api_key_env") if options.get(key) is not None}
    given = given_models(options, stored)
    chosen: dict[Role, StoredModel] = {}
    lead: StoredModel | None = None
    lead_before = (stored.get("student") or stored["author"]) if stored else None
    for role in ROLE_OPTIONS:
        if (role == "student" and task.program) or (role == "judge" and task.metric.name != "judge"):
            continue
        model, before = given.get(role), (stored or {}).get(role, lead_before)
        if role == "student":
            lead = chosen[role] = describe(model, before, **shared)
        else:
            elsewhere = model is None and before and lead_before and before.base_url != lead_before.base_url
            chosen[role] = _beside(lead, model, before, shared, bool(elsewhere))
    return chosen


def _beside(
    student: StoredModel | None, model: Any, before: StoredModel | None, shared: dict[str, Any], elsewhere: bool
) -> StoredModel:
    """The shared options describe the student. Another model takes only those that hold for it too."""
    provider, options = provider_of(student), dict(shared)
    if provider and (elsewhere or provider != provider_of(before if model is None else model)):
        options.pop("base_url", None)
    found = describe(model, before, **{key: options[key] for key in options.keys() & {"base_url"}})
    if student and provider and found.base_url != student.base_url:
        options.pop("api_key_env", None)
    if found.price and not (student and found.name == student.name):
        options.pop("price", None)
    return describe(model, before, **options)


def check_prices(models: Mapping[Role, StoredModel], settings: Settings) -> None:
    unpriced = [model.name for model in models.values() if model.price is None]
    if settings.max_cost and unpriced:
        raise InputError(
            f"--max-cost needs a price for {unpriced[0]}: give --price INPUT OUTPUT, in dollars per million tokens."
        )
