"""How a run searches and what it may spend. A preset is a set of values."""

from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from evoke.state.base import Value
from evoke.state.review import Gate

Preset = Literal["frugal", "paper"]
LIMITS = ("max_calls", "max_tokens", "max_cost")
EXTENDING = (*LIMITS, "rounds", "patience", "test_rows")
RESUMABLE = (*EXTENDING, "concurrency", "timeout", "outage_seconds", "review", "review_at")
DEFAULT_MAX_CALLS: dict[Preset, int] = {"frugal": 1000, "paper": 5000}
PRESETS: dict[Preset, dict[str, Any]] = {
    "frugal": {},
    "paper": {
        "rounds": 3,
        "patience": None,
        "race": False,
        "combine": False,
        "prune": False,
        "demonstrations": 0,
        "memory_tokens": 16_000,
    },
}


class Model(Value):
    """A model by name, for when a `provider:name` string does not say enough."""

    name: str
    base_url: str | None = None
    api_key_env: str | None = None
    """The environment variable that holds the key, if not the provider's usual one."""
    price: tuple[NonNegativeFloat, NonNegativeFloat] | None = None
    """US dollars per million input and output tokens."""
    context_tokens: PositiveInt | None = None


class StoredModel(Model):
    identity: str
    """Stands for the model in journal keys."""
    is_object: bool = False
    """A LangChain model, which has to be passed again."""


class Settings(Value):
    preset: Preset = Field("frugal", description="frugal, or paper for Algorithm 1")
    seed: int = Field(0, description="fixes the split and every random choice")

    max_calls: PositiveInt | None = Field(None, description="cap on answered calls, over all roles and resumes")
    max_tokens: PositiveInt | None = Field(None, description="cap on input plus output tokens")
    max_cost: PositiveFloat | None = Field(None, description="cap in US dollars", allow_inf_nan=False)
    rounds: PositiveInt | None = Field(None, description="stop after this many rounds")
    patience: PositiveInt | None = Field(4, description="stop after this many rounds in a row with no gain")

    candidates: PositiveInt = Field(4, description="edits that the author writes each round")
    top_n: PositiveInt = Field(2, description="candidates that go on once the reviewer is trusted")
    hard_rows: PositiveInt = Field(16, description="rows that the selector passes to the author each round")
    selection: Literal["hard", "random", "easy"] = Field("hard", description="which rows the selector passes on")
    score_all: bool = Field(False, description="measure every candidate, whatever its rating")
    inductions: PositiveInt = Field(1, description="instructions to induce when there is no starting prompt")
    race: bool = Field(True, description="measure on blocks of rows and drop losers, not on every row")
    combine: bool = Field(True, description="merge a round's small edits and measure them as one")
    prune: bool = Field(True, description="undo the parts of a merge that break rows")
    demonstrations: NonNegativeInt = Field(16, description="most training rows in a prompt; 0 turns them off")
    max_prompt_tokens: PositiveInt | None = Field(None, description="never try a prompt longer than this")
    memory_tokens: PositiveInt = Field(400, description="most of its memory that a role is shown, newest first")
    role_prompts: dict[Literal["selector", "author", "reviewer", "induction"], str] = Field(
        {}, description="templates that replace the built-in ones"
    )

    test_fraction: float = Field(0.4, gt=0, lt=1, description="share of the rows held out for the verdict")
    test_rows: PositiveInt | None = Field(None, description="most held-out rows to measure")
    typos: bool = Field(False, description="put seeded typos in every input")

    review: bool = Field(False, description="stop for a person each round")
    review_at: Gate = Field("candidates", description="where to stop; giving it turns review on")

    concurrency: PositiveInt = Field(16, description="most calls in flight")
    temperature: NonNegativeFloat = Field(0, description="the student's, where the model takes one")
    max_reply_tokens: PositiveInt | None = Field(None, description="longest student reply, reasoning included")
    max_role_tokens: PositiveInt | None = Field(None, description="longest reply of any other role")
    timeout: PositiveFloat = Field(300, description="seconds to wait for one reply")
    outage_seconds: NonNegativeFloat = Field(120, description="how long to retry a call before pausing the run")

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, given: dict[str, Any]) -> dict[str, Any]:
        preset = given.get("preset", "frugal")
        values = PRESETS.get(preset, {}) | {"review": "review_at" in given} | given
        if all(values.get(limit) is None for limit in LIMITS):
            values["max_calls"] = DEFAULT_MAX_CALLS.get(preset)
        return values

    @property
    def one_parent(self) -> bool:
        """Edits that are raced or merged all start from the best prompt, each with its own rows so that they differ."""
        return self.race or self.combine

    def changed(self, changes: dict[str, Any]) -> "Settings":
        """These settings with some replaced. A new preset replaces the values that came from the old one."""
        kept = self.model_dump()
        if changes.get("preset", self.preset) != self.preset:
            usual = Settings(preset=self.preset).model_dump()
            kept = {key: value for key, value in kept.items() if key not in PRESETS["paper"] or value != usual[key]}
        if "review_at" in changes:
            kept["review"] = True
        return Settings.checked(kept | changes)
