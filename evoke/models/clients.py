"""LangChain clients for the models that are given by name."""

import os
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import Any

import openai
from langchain_core.callbacks import AsyncCallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatResult
from langchain_openai import AzureChatOpenAI, ChatOpenAI
from langchain_openai.chat_models.base import BaseChatOpenAI

from evoke.models.specs import reply_room
from evoke.state.errors import ModelError
from evoke.state.settings import Settings, StoredModel

DEFAULT_CONTEXT = 8192
LOCAL_REPLY_TOKENS, LOCAL_RATING_TOKENS = 320, 24
"""A small model that rambles or loops would otherwise spend minutes on one reply."""
AZURE_API_VERSION = "2024-12-01-preview"


class _Direct(BaseChatOpenAI):
    """Posts the payload as it is. The SDK's typed walk over each request and reply costs more than all else."""

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: AsyncCallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        if self.use_responses_api:
            kwargs.pop("seed", None)
            return await super()._agenerate(messages, stop, run_manager, **kwargs)
        # Merged afterwards, because LangChain would rename max_tokens, the only name that some servers obey.
        payload = self._get_request_payload(messages, stop=stop) | kwargs
        return self._create_chat_result(
            await self.root_async_client.post("/chat/completions", body=payload, cast_to=object)
        )


class _OpenAI(_Direct, ChatOpenAI):
    pass


class _Azure(_Direct, AzureChatOpenAI):
    pass


@dataclass
class Client:
    spec: StoredModel
    chat: BaseChatModel
    context_tokens: int
    reply_tokens: int
    slots: int
    key: str = field(default="", repr=False)
    rating_tokens: int | None = None
    limit_parameter: str = "max_completion_tokens"
    refused_parameters: set[str] = field(default_factory=set)


def _key(spec: StoredModel) -> str:
    azure = spec.name.startswith("azure:")
    variable = spec.api_key_env or ("AZURE_OPENAI_API_KEY" if azure else "OPENAI_API_KEY")
    key = os.environ.get(variable, "").strip()
    if not key and (azure or spec.api_key_env or not spec.base_url):
        raise ModelError(f"{spec.name} needs a key: set {variable}.")
    if not (key.isascii() and key.isprintable()):
        raise ModelError(f"{variable} holds characters that no key has.")
    return key


async def connect(
    spec: StoredModel,
    given: BaseChatModel | None,
    settings: Settings,
    stack: AsyncExitStack,
    say: Callable[[str], None],
) -> Client:
    """`stack` closes the connections, and stops a local server."""
    context, slots = spec.context_tokens or DEFAULT_CONTEXT, settings.concurrency
    reply_tokens = reply_room(spec)
    if given is not None:
        return Client(spec, given, context, reply_tokens, slots)
    provider, _, name = spec.name.partition(":")
    rating_tokens = None
    if provider == "local":
        from evoke.models import local

        server = await stack.enter_async_context(local.serve(name, say))
        url, key, context, slots = server.base_url, server.api_key, server.context_tokens, min(slots, 2 * server.slots)
        reply_tokens, rating_tokens = (
            (context // 2, None) if server.reasons else (LOCAL_REPLY_TOKENS, LOCAL_RATING_TOKENS)
        )
    else:
        url, key = spec.base_url or "https://api.openai.com/v1", _key(spec)
    limits = type(openai.DEFAULT_CONNECTION_LIMITS)(max_connections=slots, max_keepalive_connections=slots)
    common: dict[str, Any] = {
        "model": name,
        "api_key": key or "none",
        "timeout": settings.timeout,
        "max_retries": 0,
        "disable_streaming": True,
        "http_async_client": await stack.enter_async_context(openai.DefaultAioHttpClient(limits=limits)),
    }
    if provider == "azure":
        version = os.environ.get("OPENAI_API_VERSION", AZURE_API_VERSION)
        chat: BaseChatModel = _Azure(azure_endpoint=url, azure_deployment=name, api_version=version, **common)
        return Client(spec, chat, context, reply_tokens, slots, key)
    if provider == "openai" and not spec.base_url:
        return Client(spec, _OpenAI(base_url=url, **common), context, reply_tokens, slots, key)
    chat = _OpenAI(base_url=url, use_responses_api=False, **common)
    return Client(spec, chat, context, reply_tokens, slots, key, rating_tokens, limit_parameter="max_tokens")
