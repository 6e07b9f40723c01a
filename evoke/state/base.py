"""What all the models share."""

import hashlib
import json
from typing import Literal

from pydantic import BaseModel, ConfigDict

Role = Literal["student", "selector", "author", "reviewer", "judge"]
Message = dict[str, str]
"""An OpenAI chat message: a role and its content."""


class Value(BaseModel):
    """An immutable value that refuses unknown fields."""

    # Schemas are built on first use, which keeps `evoke runs` quick.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


def digest(*parts: object) -> str:
    """A stable key for JSON values. Journal keys use it, so it is part of the stored format."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def estimate_tokens(text: str) -> int:
    """A rough count that holds across scripts without a tokenizer."""
    return len(text.encode()) // 4 + 1
