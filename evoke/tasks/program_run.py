"""What a user's program gave for one row."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from evoke.state.errors import InputError
from evoke.state.scores import Problem, TraceStep
from evoke.tasks.failure import Failure

MAX_TRACED_CHARACTERS = 2000
_ANSWER_KEYS = ("output", "answer", "final_answer", "structured_response")
_STATE_KEYS = (*_ANSWER_KEYS, "result", "response", "reply", "prediction")
_STOPS: dict[str, Problem] = {
    "LengthFinishReasonError": "truncated",
    "ContentFilterFinishReasonError": "filtered",
    "OpenAIRefusalError": "refused",
}


@dataclass(frozen=True)
class ModelCall:
    model: str
    input_tokens: int
    output_tokens: int


@dataclass(frozen=True)
class ProgramRun:
    text: str
    trace: tuple[TraceStep, ...]
    calls: list[ModelCall]
    problem: Problem | None
    """Set when the models answered but gave nothing to score. That counts against the prompt."""
    error: Failure | None
    """Set when the row must not be scored at all."""


def stopped_short(error: BaseException) -> Problem | None:
    """The problem, if this is how structured output reports an answer that the model did not finish."""
    return next((_STOPS[kind.__name__] for kind in type(error).__mro__ if kind.__name__ in _STOPS), None)


def clip(text: str) -> str:
    """Keeps both ends: the instruction comes first and the row last."""
    half = MAX_TRACED_CHARACTERS // 2
    return text if len(text) <= MAX_TRACED_CHARACTERS else f"{text[:half]} […] {text[-half:]}"


def answer_text(result: Any, output: str | None, inputs: Collection[str], *, is_state: bool) -> str | None:
    """The answer in what a program returned, or None if it left the answer empty."""
    from langchain_core.messages import BaseMessage, convert_to_messages

    if output and isinstance(result, BaseModel) and not isinstance(result, BaseMessage):
        result = dict(result)
    if isinstance(result, Mapping):
        if "__interrupt__" in result:
            raise InputError("The program stopped at an interrupt. Give Evoke a version that runs through by itself.")
        try:
            key = answer_key(result, output, inputs, is_state or "prompts" in result)
        except InputError:
            if is_state:  # its schema has the key, so this row took a path that sets no answer
                return None
            raise
        if key == "messages":
            result = convert_to_messages(result[key][-1:])
        elif key:
            result = result[key]
    if isinstance(result, list) and result and isinstance(result[-1], BaseMessage):
        result = result[-1]
    if isinstance(result, BaseMessage):
        return str(result.text)
    if result is None:
        return None
    plain = to_jsonable_python(result, fallback=str)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def answer_key(result: Collection[str], output: str | None, inputs: Collection[str], is_state: bool) -> str | None:
    """Which of a result's keys holds the answer. None if the whole result is the answer."""
    keys = ", ".join(map(str, result))
    if output:
        if output not in result:
            raise InputError(f"The program's result has no key {output!r}. Set output= to one of: {keys}.")
        return output
    for key in (*(_STATE_KEYS if is_state else _ANSWER_KEYS), "messages"):
        # A state still holds the row's inputs, whatever they are called.
        if key in result and (key == "messages" or not (is_state and key in inputs)):
            return key
    if is_state:
        raise InputError(f"Cannot tell which key of the program's state is the answer. Set output= to one of: {keys}.")
    return None
