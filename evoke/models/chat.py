"""One request to a chat model, as a job for the dispatcher."""

import re
from functools import partial
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig

from evoke.models import faults
from evoke.models.clients import Client
from evoke.models.dispatcher import Job
from evoke.models.line import Line, Unanswered
from evoke.models.specs import priced
from evoke.state.base import Message, Role, digest, estimate_tokens
from evoke.state.scores import Problem, Reply
from evoke.state.settings import Settings
from evoke.tasks.failure import Failure

_LIMIT_FIELDS = ("max_tokens", "max_output_tokens", "num_predict")
_ENDINGS: dict[str, Problem] = {
    "length": "truncated",
    "max_tokens": "truncated",
    "max_output_tokens": "truncated",
    "content_filter": "filtered",
    "safety": "filtered",
    "refusal": "refused",
}
TOKENS_PER_MESSAGE = 32
"""More than any chat template adds."""


def storable(text: str) -> str:
    """Half of a surrogate pair is valid in a JSON reply, but cannot be encoded again."""
    return text.encode(errors="replace").decode()


class Chat:
    """A model in one role."""

    def __init__(self, role: Role, client: Client, line: Line, settings: Settings) -> None:
        self.role, self.client, self._line, self._seed = role, client, line, settings.seed
        chosen = settings.max_reply_tokens if role == "student" else settings.max_role_tokens
        self.reply_tokens = chosen or client.reply_tokens
        if role in ("selector", "reviewer") and client.rating_tokens:
            self.reply_tokens = client.rating_tokens
        self._temperature = {"student": settings.temperature, "judge": 0.0}.get(role)
        self._config: RunnableConfig = {"run_name": role, "tags": [f"evoke:{role}"], "metadata": {"evoke_role": role}}
        self._model = client.chat
        if client.spec.is_object:
            # The user's model keeps its own parameters, but a cap can hold only if replies have a limit.
            for field in type(self._model).model_fields.keys() & _LIMIT_FIELDS:
                self.reply_tokens = chosen or getattr(self._model, field) or self.reply_tokens
                if chosen or settings.max_tokens or settings.max_cost:
                    self._model = self._model.model_copy(update={field: self.reply_tokens})

    def job(self, messages: list[Message], sample: object = None) -> Job:
        """Requests that differ only in `sample` are answered apart."""
        spec = self.client.spec
        sample = None if sample is None else (self.role, self._seed, sample)
        key = digest(spec.identity, self._temperature, self.reply_tokens, messages, sample)
        # No tokenizer makes more than one token of a byte.
        most_input = sum(len(message["content"].encode()) + TOKENS_PER_MESSAGE for message in messages)
        # The seed leaves the server's address out, so that a run can be repeated elsewhere.
        seed = None if sample is None else int(digest(sample)[:7], 16)
        attempt = partial(self._attempt, messages, seed)
        return Job(key, self.role, priced(spec.price, most_input, self.reply_tokens), partial(self._line.call, attempt))

    def _parameters(self, seed: int | None, limit: int) -> dict[str, Any]:
        if self.client.spec.is_object:
            return {}
        wanted = {self.client.limit_parameter: limit, "temperature": self._temperature, "seed": seed}
        refused = self.client.refused_parameters
        return {name: value for name, value in wanted.items() if value is not None and name not in refused}

    async def _attempt(self, messages: list[Message], seed: int | None) -> Reply:
        limit = self.reply_tokens
        while True:
            sent = self._parameters(seed, limit)
            try:
                return self._read(await self._model.ainvoke(messages, self._config, **sent), messages)
            except Unanswered:
                raise
            except Exception as error:
                failure = Failure.of(error)
            rejected = bool(sent) and failure.status_code in (400, 422)
            if rejected and limit > 512 and re.search(rf"\b{limit}\b", str(failure)) and _names_limit(failure):
                limit //= 2  # the model's window has no room for so long a reply
            elif problem := faults.row_problem(failure):
                return Reply(problem=problem, usage=priced(self.client.spec.price, 0, 0))
            elif not (rejected and self._drop_refused(sent, str(failure))):
                # A body that is no chat completion fails in the parser, with any kind of error.
                fault = faults.fault(failure) or "unreachable"
                raise Unanswered(fault, faults.one_line(failure, self.client.key), failure.retry_after)

    def _drop_refused(self, sent: dict[str, Any], complaint: str) -> bool:
        """Reasoning models refuse some parameters, and a deployment's name does not say whether it is one."""
        if "max_tokens" in sent and "max_completion_tokens" in complaint:
            self.client.limit_parameter = "max_completion_tokens"
            return True
        named = {name for name in ("temperature", "seed") if name in sent and name in complaint.lower()}
        self.client.refused_parameters |= named
        return bool(named)

    def _read(self, message: AIMessage, asked: list[Message]) -> Reply:
        said = message.response_metadata
        ending = said.get("finish_reason") or said.get("stop_reason") or said.get("done_reason")
        ending = str(ending or (said.get("incomplete_details") or {}).get("reason")).lower()
        if ending == "error":
            raise Unanswered("passing", "the provider broke off its reply")
        text = storable(message.text)
        counted = message.usage_metadata
        if counted and counted["input_tokens"]:
            tokens = counted["input_tokens"], counted["output_tokens"]
        else:
            tokens = sum(estimate_tokens(each["content"]) for each in asked), estimate_tokens(text)
        problem = "refused" if message.additional_kwargs.get("refusal") else _ENDINGS.get(ending)
        return Reply(text=text, problem=problem, usage=priced(self.client.spec.price, *tokens))


def _names_limit(failure: Failure) -> bool:
    return bool(re.search(r"max_tokens|max_completion_tokens|in the completion|in the output", str(failure)))
