"""Watching the model and tool calls that a user's program makes through LangChain."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage
from langchain_core.outputs import LLMResult
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tracers.context import register_configure_hook
from pydantic import ValidationError

from evoke.state.base import estimate_tokens
from evoke.state.scores import TraceStep
from evoke.tasks.program_run import ModelCall, clip, stopped_short


@dataclass
class _Call:
    received: str
    started: int
    model: str | None = None
    """None for a tool."""
    produced: str | None = None
    tokens: dict[str, Any] = field(default_factory=dict)
    error: BaseException | None = None
    failed: int = -1


class Tracer(BaseCallbackHandler):
    """The calls of one row. Each callback touches its own call only, so threads need no lock."""

    run_inline = True

    def __init__(self, prompts: dict[str, str]) -> None:
        self._literals = {name: _literals(prompt) for name, prompt in prompts.items()}
        self._calls: dict[UUID, _Call] = {}
        self._clock = count()

    def on_chat_model_start(self, serialized: dict[str, Any], messages: list[list[BaseMessage]], **kw: Any) -> None:
        self.on_llm_start(serialized, [f"{message.type}: {_shown(message)}" for message in messages[0]], **kw)

    def on_llm_start(self, serialized: dict[str, Any], prompts: list[str], *, run_id: UUID, **kw: Any) -> None:
        model = (kw.get("metadata") or {}).get("ls_model_name") or (serialized or {}).get("name") or "unknown"
        self._calls[run_id] = _Call("\n".join(prompts), next(self._clock), model)

    def on_llm_new_token(self, token: Any, *, run_id: UUID, **kw: Any) -> None:
        call = self._calls[run_id]
        call.produced = (call.produced or "") + str(token)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kw: Any) -> None:
        call = self._calls[run_id]
        call.produced = ""
        if response.generations and response.generations[0]:
            first = response.generations[0][0]
            message = getattr(first, "message", None)
            call.produced = _shown(message or first.text)
            call.tokens = getattr(message, "usage_metadata", None) or {}
        call.tokens = call.tokens or _renamed((response.llm_output or {}).get("token_usage") or {})

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **kw: Any) -> None:
        call = self._calls[run_id]
        # Structured output raises inside the call although the model answered, as does leaving a stream early.
        if isinstance(error, ValidationError | GeneratorExit) or stopped_short(error):
            call.produced = call.produced or str(error)
            call.tokens = _renamed(dict(getattr(getattr(error, "completion", None), "usage", None) or {}))
        else:
            call.produced, call.error, call.failed = None, error, next(self._clock)

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, *, run_id: UUID, **kw: Any) -> None:
        self._calls[run_id] = _Call(f"{(serialized or {}).get('name', 'tool')}({input_str})", next(self._clock))

    def on_tool_end(self, output: Any, *, run_id: UUID, **kw: Any) -> None:
        self._calls[run_id].produced = _shown(output)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **kw: Any) -> None:
        self._calls[run_id].produced = f"{type(error).__name__}: {error}"

    def trace(self) -> tuple[TraceStep, ...]:
        return tuple(
            TraceStep(
                kind="model" if call.model else "tool",
                prompt=self._prompt_in(call.received) if call.model else None,
                received=clip(call.received),
                produced=clip(call.produced),
            )
            for call in list(self._calls.values())
            if call.produced is not None
        )

    def answered(self) -> list[ModelCall]:
        """Tokens that a provider does not report are estimated, so that caps still hold."""
        return [
            ModelCall(
                call.model,
                call.tokens.get("input_tokens", estimate_tokens(call.received)),
                call.tokens.get("output_tokens", estimate_tokens(call.produced)),
            )
            for call in list(self._calls.values())
            if call.model and call.produced is not None
        ]

    def unanswered(self) -> list[BaseException | None]:
        """The error of each model call that was never repeated with success; None for one that was abandoned."""
        calls = [call for call in list(self._calls.values()) if call.model]
        last_success = {call.received: call.started for call in calls if call.produced is not None}
        return [c.error for c in calls if c.produced is None and last_success.get(c.received, -1) <= c.failed]

    def _prompt_in(self, text: str) -> str | None:
        """The longest match wins, since one prompt may be part of another."""
        held = {name: sum(map(len, parts)) for name, parts in self._literals.items() if all(p in text for p in parts)}
        return max(held, key=held.__getitem__, default=None) if any(held.values()) else None


_current: ContextVar[Tracer | None] = ContextVar("evoke_tracer", default=None)
register_configure_hook(_current, inheritable=True)


@contextmanager
def tracing(prompts: dict[str, str]) -> Iterator[Tracer]:
    tracer = Tracer(prompts)
    # Only callbacks pass down. With the rest, the user's app would run as our subgraph, on our checkpointer.
    outer = var_child_runnable_config.set({"callbacks": (var_child_runnable_config.get() or {}).get("callbacks")})
    token = _current.set(tracer)
    try:
        yield tracer
    finally:
        _current.reset(token)
        var_child_runnable_config.reset(outer)


def _literals(prompt: str) -> list[str]:
    """The parts of a prompt that stay as they are when it is filled in."""
    return [part.strip() for part in re.split(r"\{[^{}\s]*\}|[{}]", prompt)]


def _shown(value: object) -> str:
    if not isinstance(value, BaseMessage):
        return str(value)
    tools = getattr(value, "tool_calls", ())
    asked = [f"{tool['name']}({json.dumps(tool['args'], ensure_ascii=False, default=str)})" for tool in tools]
    return "\n".join(filter(None, [value.text, *asked]))


def _renamed(usage: dict[str, Any]) -> dict[str, Any]:
    names = {"input_tokens": "prompt_tokens", "output_tokens": "completion_tokens"}
    return {ours: usage[theirs] for ours, theirs in names.items() if usage.get(theirs) is not None}
