"""One request to a chat model, as a job for the dispatcher."""

import asyncio
import re
from functools import partial
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig

from evoke.models import faults
from evoke.models.clients import Client
from evoke.models.direct import keys_of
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
SHORTEST_REAL_KEY = 20
_NAMES_LIMIT = re.compile(r"max_(completion_|output_|new_)?tokens|in the (completion|output)")
_UNKNOWN = re.compile(r"unsupported|not supported|unrecognized|unknown|unexpected|extra.(forbidden|inputs)", re.I)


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
        self._model, self._keys, self._timeout = client.chat, keys_of(client.chat), settings.timeout
        self._capped = bool(settings.max_tokens or settings.max_cost)
        if client.spec.is_object:
            # The user's model keeps its own parameters, but a cap can hold only if replies have a limit.
            for field in type(self._model).model_fields.keys() & _LIMIT_FIELDS:
                self.reply_tokens = chosen or getattr(self._model, field) or self.reply_tokens
                if chosen or self._capped:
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

        def within(limit: int) -> Job:
            limit = min(limit, self.reply_tokens)
            send = partial(self._line.call, partial(self._attempt, messages, seed, limit))
            cut_key = f"{key} cut" if limit < self.reply_tokens else None
            return Job(key, self.role, priced(spec.price, most_input, limit), send, cut_key=cut_key)

        job = within(self.reply_tokens)
        return job._replace(limited=within) if self._capped and not spec.is_object else job

    def _parameters(self, seed: int | None, limit: int) -> dict[str, Any]:
        if self.client.spec.is_object:
            return {}
        refused = self.client.refused_parameters
        limit_name = next(name for name in self.client.limit_names if name not in refused)
        wanted = {limit_name: limit, "temperature": self._temperature, "seed": seed}
        return {name: value for name, value in wanted.items() if value is not None and name not in refused}

    async def _attempt(self, messages: list[Message], seed: int | None, limit: int) -> Reply:
        client = self.client
        limit = min(limit, client.longest_reply or limit)
        while True:
            sent = self._parameters(seed, limit)
            try:
                async with asyncio.timeout(self._timeout):
                    return self._read(await self._model.ainvoke(messages, self._config, **sent), messages)
            except Unanswered:
                raise
            except TimeoutError:
                raise Unanswered("passing", f"no reply in {self._timeout:g} seconds (--timeout)") from None
            except Exception as error:
                failure = Failure.of(error)
            rejected, problem = bool(sent) and failure.status_code in (400, 422), faults.row_problem(failure)
            if rejected and not problem and self._drop_refused(sent, str(failure)):
                continue
            if rejected and limit > 512 and _NAMES_LIMIT.search(str(failure)):
                limit //= 2
                if not problem:  # the model's own limit, not what this request leaves of its window
                    client.longest_reply = limit
            elif problem:
                return Reply(problem=problem, usage=priced(client.spec.price, 0, 0))
            else:
                cause = faults.one_line(failure, self._keys)
                if client.keyless and failure.status_code in (401, 403):
                    cause += ". No key was sent: name the variable that holds this server's key with --api-key-env"
                # A body that is no chat completion fails in the parser, with any kind of error.
                raise Unanswered(faults.fault(failure) or "unreachable", cause, failure.retry_after)

    def _drop_refused(self, sent: dict[str, Any], complaint: str) -> bool:
        """Reasoning models refuse some parameters, and a deployment's name does not say whether it is one."""
        usual_limit = self.client.limit_names[0]  # the other name is never dropped: the caps rest on it
        spare = ["temperature", "seed", *([usual_limit] if _UNKNOWN.search(complaint) else [])]
        named = {name for name in spare if name in sent and name in complaint.lower()}
        self.client.refused_parameters |= named
        return bool(named)

    def _read(self, message: AIMessage, asked: list[Message]) -> Reply:
        said = message.response_metadata
        ending = said.get("finish_reason") or said.get("stop_reason") or said.get("done_reason")
        ending = str((said.get("incomplete_details") or {}).get("reason") or ending).lower()
        refused = message.additional_kwargs.get("refusal") or said.get("normalized_finish_reason") == "refusal"
        nothing = ending == "none" and not (message.content or refused)
        if ending in ("error", "failed") or (nothing and not self.client.spec.is_object):
            raise Unanswered("passing", "the provider broke off its reply")
        text = faults.hide(storable(message.text), self._keys, SHORTEST_REAL_KEY)
        counted = message.usage_metadata
        if counted and counted["input_tokens"]:
            # Some providers bill reasoning that shows only in the total.
            read = counted["input_tokens"]
            tokens = read, max(counted["output_tokens"], counted["total_tokens"] - read)
        else:
            tokens = sum(estimate_tokens(each["content"]) for each in asked), estimate_tokens(text)
        problem = "refused" if refused else _ENDINGS.get(ending)
        return Reply(text=text, problem=problem, usage=priced(self.client.spec.price, *tokens))
