"""LangChain clients for the models that are given by name."""

import os
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import Any

import openai
from langchain_core.language_models import BaseChatModel

from evoke.models.direct import DirectAzure, DirectOpenAI
from evoke.models.specs import reply_room
from evoke.state.errors import ModelError
from evoke.state.settings import Settings, StoredModel

DEFAULT_CONTEXT = 8192
LOCAL_REPLY_TOKENS, LOCAL_RATING_TOKENS = 320, 24
"""A small model that rambles or loops would otherwise spend minutes on one reply."""
OPENAI_URL = "https://api.openai.com/v1"
AZURE_API_VERSION = "2025-04-01-preview"
CONNECT_SECONDS = 20
LIMIT_NAMES = ("max_completion_tokens", "max_tokens")


@dataclass
class Client:
    spec: StoredModel
    chat: BaseChatModel
    context_tokens: int
    reply_tokens: int
    slots: int
    rating_tokens: int | None = None
    limit_names: tuple[str, ...] = LIMIT_NAMES
    """What the limit on a reply may be called, the likeliest first."""
    keyless: bool = False
    refused_parameters: set[str] = field(default_factory=set)
    longest_reply: int | None = None
    """Once the server has turned down a higher limit."""


def _key(spec: StoredModel, url: str) -> str:
    """OPENAI_API_KEY goes only where OpenAI's own SDK would send it. Any other server gets a key only if told to."""
    if spec.api_key_env or spec.name.startswith("azure:"):
        variable, needed = spec.api_key_env or "AZURE_OPENAI_API_KEY", True
    elif url in (OPENAI_URL, os.environ.get("OPENAI_BASE_URL", "").rstrip("/")):
        variable, needed = "OPENAI_API_KEY", url == OPENAI_URL
    else:
        return ""
    key = os.environ.get(variable, "").strip()
    if needed and not key:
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
        url = spec.base_url or OPENAI_URL
        key = _key(spec, url)
    limits = type(openai.DEFAULT_CONNECTION_LIMITS)(max_connections=slots, max_keepalive_connections=slots)
    # A redirect would carry the rows, and Azure's key header, to a server that the user did not name.
    http = await stack.enter_async_context(openai.DefaultAioHttpClient(limits=limits, follow_redirects=False))
    common: dict[str, Any] = {
        "model": name,
        "api_key": key or "none",
        "timeout": openai.Timeout(None, connect=CONNECT_SECONDS),
        "max_retries": 0,
        "disable_streaming": True,
        "http_async_client": http,
    }
    if provider == "azure":
        version = os.environ.get("OPENAI_API_VERSION", AZURE_API_VERSION)
        chat: BaseChatModel = DirectAzure(azure_endpoint=url, azure_deployment=name, api_version=version, **common)
        return Client(spec, chat, context, reply_tokens, slots)
    if url == OPENAI_URL:
        return Client(spec, DirectOpenAI(base_url=url, **common), context, reply_tokens, slots)
    chat = DirectOpenAI(base_url=url, use_responses_api=False, **common)
    return Client(spec, chat, context, reply_tokens, slots, rating_tokens, LIMIT_NAMES[::-1], keyless=not key)
