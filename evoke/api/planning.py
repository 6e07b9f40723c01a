"""Checking a run and estimating its cost, before any call."""

import math
from collections.abc import Mapping
from statistics import fmean

from evoke.models.specs import called_late, priced, reply_room
from evoke.nodes.allowance import VERDICT_SHARE, verdict_rows
from evoke.nodes.frugal.failures import TRIES
from evoke.state.base import Role, estimate_tokens
from evoke.state.candidate import Prompts, as_text
from evoke.state.data import Split, TaskSpec
from evoke.state.errors import InputError
from evoke.state.result import Estimate
from evoke.state.scores import Usage
from evoke.state.settings import DEFAULT_MAX_CALLS, Settings, StoredModel

# Typical sizes, for the estimate alone.
RACE_ROUND_ROWS, SMALLEST_RACE_ROWS, RACE_ROUNDS = 130, 32, 12
EDIT_TOKENS, REQUEST_TOKENS, RATING_TOKENS = 150, 150, 5


def plan(
    task: TaskSpec,
    prompts: Prompts,
    split: Split,
    models: Mapping[Role, StoredModel],
    settings: Settings,
    notes: list[str],
) -> Estimate:
    costs = _Costs(task, prompts, split, models, settings)
    rounds = settings.rounds or min(RACE_ROUNDS, math.ceil(TRIES * len(split.train) / settings.hard_rows))
    test_rows = verdict_rows(settings, len(split.test), costs.row.calls)
    for _, cap, amount in _against_caps(_times(costs.row, 2), settings.replace(max_calls=None)):
        test_rows = min(test_rows, int(cap * VERDICT_SHARE / amount))
    total = costs.baseline + _times(costs.round(RACE_ROUND_ROWS), rounds) + _times(costs.row, 2 * test_rows)
    share = min([1.0, *(cap / amount for _, cap, amount in _against_caps(total, settings))])
    return Estimate(
        data=task.data,
        metric=task.metric.title,
        train_rows=len(split.train),
        test_rows=test_rows,
        spare_rows=len(split.test) - test_rows,
        settings=settings,
        estimate=_times(total, share),
        notes=notes,
    )


def check_budget(
    task: TaskSpec, prompts: Prompts, split: Split, models: Mapping[Role, StoredModel], settings: Settings
) -> None:
    """Refuse a budget that cannot pay for one round and a verdict."""
    least, usual = (
        _one_round(_Costs(task, prompts, split, models, settings, edit_tokens), rows, split, models, settings)
        for edit_tokens, rows in ((0, min(SMALLEST_RACE_ROWS, 2 * len(split.train))), (EDIT_TOKENS, RACE_ROUND_ROWS))
    )
    for name, cap, amount in _against_caps(least, settings):
        if cap < amount:
            needed = (
                f"{math.ceil(1000 * (usual.cost or 0)) / 1000:g}" if name == "cost" else f"{getattr(usual, name):,}"
            )
            room = " That includes room for two longest replies (--max-reply-tokens, --max-role-tokens)."
            default = " (the default)" * (name == "calls" and cap == DEFAULT_MAX_CALLS[settings.preset])
            round = "a full round" if settings.race else f"a round on all {len(split.train):,} training rows"
            raise InputError(
                f"--max-{name} {cap:g}{default} is too small: {round} and a verdict need about {needed}."
                + room * (name != "calls")
            )


def _one_round(
    costs: "_Costs", raced_rows: int, split: Split, models: Mapping[Role, StoredModel], settings: Settings
) -> Usage:
    """With a verdict, and the room that the search and the verdict each keep for a longest reply."""
    limits = {role: settings.max_reply_tokens if role == "student" else settings.max_role_tokens for role in models}
    replies = [priced(model.price, 0, limits[role] or reply_room(model), calls=0) for role, model in models.items()]
    longest = max(replies, key=lambda usage: (usage.cost or 0, usage.tokens))
    search = costs.baseline + costs.round(raced_rows) + longest
    whole = search + _times(costs.row, 2 * min(len(split.test), settings.test_rows or len(split.test)))
    shared = _times(search, 1 / (1 - VERDICT_SHARE))
    calls = whole.calls if settings.test_rows else min(whole.calls, shared.calls)
    return (shared + longest).replace(calls=calls + 1)


def _against_caps(usage: Usage, settings: Settings) -> list[tuple[str, float, float]]:
    pairs = (
        ("calls", settings.max_calls, usage.calls),
        ("tokens", settings.max_tokens, usage.tokens),
        ("cost", settings.max_cost, usage.cost),
    )
    return [(name, cap, amount) for name, cap, amount in pairs if cap and amount]


def _times(usage: Usage, factor: float) -> Usage:
    counts = {field: round(getattr(usage, field) * factor) for field in ("calls", "input_tokens", "output_tokens")}
    return Usage(**counts, cost=None if usage.cost is None else usage.cost * factor)


class _Costs:
    """What the parts of a run typically take. Reasoning tokens cannot be foreseen, and are left out."""

    def __init__(
        self,
        task: TaskSpec,
        prompts: Prompts,
        split: Split,
        models: Mapping[Role, StoredModel],
        settings: Settings,
        edit_tokens: int = EDIT_TOKENS,
    ) -> None:
        self._models, self._settings, self._train = models, settings, len(split.train)
        sample = split.train[:500]
        self._input = round(fmean(estimate_tokens(row.text) for row in sample))
        self._answer = round(fmean(estimate_tokens(row.answers[0]) if row.answers else 100 for row in sample))
        self._prompt = estimate_tokens(as_text(prompts)) + edit_tokens
        self.row = self._call("student", self._prompt + self._input, self._answer).replace(calls=max(1, len(prompts)))
        if "judge" in models:
            self.row += self._call("judge", REQUEST_TOKENS + self._input + 2 * self._answer, 50)
        self.baseline = Usage() if settings.race else _times(self.row, self._train)
        for role in called_late(models):
            self.baseline += self._call(role, RATING_TOKENS, RATING_TOKENS)

    def _call(self, role: Role, read: int, written: int) -> Usage:
        return priced(self._models[role].price if role in self._models else None, read, written)

    def round(self, raced_rows: int) -> Usage:
        settings, request = self._settings, REQUEST_TOKENS + self._prompt
        shown = settings.hard_rows // settings.candidates if settings.race else settings.hard_rows
        edit = self._call("author", 2 * request + shown * (self._input + 2 * self._answer), self._prompt)
        written = _times(edit + self._call("reviewer", 2 * request, RATING_TOKENS), settings.candidates)
        if settings.race:
            return written + _times(self.row, min(raced_rows, self._train * (settings.candidates + 1)))
        rated = self._train * (settings.selection != "random")
        measured = settings.candidates if settings.score_all else min(settings.top_n, settings.candidates)
        ratings = _times(self._call("selector", request + self._input + self._answer, RATING_TOKENS), rated)
        return written + ratings + _times(self.row, self._train * measured)
