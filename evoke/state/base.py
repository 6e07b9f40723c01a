"""What all the models share."""

import hashlib
import json
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from evoke.state.errors import InputError

Role = Literal["student", "selector", "author", "reviewer", "judge"]
Message = dict[str, str]
"""An OpenAI chat message: a role and its content."""


class Value(BaseModel):
    """An immutable value that refuses unknown fields."""

    # Schemas are built on first use, which keeps `evoke runs` quick.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def checked(cls, given: object) -> Self:
        """Validate what a user gave, with one line for an error."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or cls.__name__.lower()
            problem = "there is no such option" if first["type"] == "extra_forbidden" else first["msg"]
            raise InputError(f"{where}: {problem}.") from None

    def replace(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


def digest(*parts: object) -> str:
    """A stable key for JSON values. Journal keys use it, so it is part of the stored format."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def estimate_tokens(text: str) -> int:
    """A rough count that holds across scripts without a tokenizer."""
    return len(text.encode()) // 4 + 1
