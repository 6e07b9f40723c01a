"""ChatOpenAI, less the SDK's work on each request, which would be half of a run's CPU time."""

import json
from contextlib import suppress
from functools import cached_property
from typing import Any

import httpx2
import openai
from langchain_core.callbacks import AsyncCallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatResult
from langchain_openai import AzureChatOpenAI, ChatOpenAI
from langchain_openai.chat_models.base import BaseChatOpenAI
from pydantic import SecretStr

from evoke.models.faults import hide
from evoke.tasks.failure import Failure


def keys_of(chat: BaseChatModel) -> list[str]:
    return [value.get_secret_value() for value in vars(chat).values() if isinstance(value, SecretStr)]


class _Direct(BaseChatOpenAI):
    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: AsyncCallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        try:
            if self.use_responses_api:
                kwargs.pop("seed", None)
                return await super()._agenerate(messages, stop, run_manager, **kwargs)
            # Merged afterwards, because LangChain would rename max_tokens, the only name that some servers obey.
            return self._create_chat_result(await self._post(self._get_request_payload(messages, stop=stop) | kwargs))
        except (httpx2.TransportError, openai.APIConnectionError) as error:
            # Over aiohttp even a refused connection is called a timeout. What it wraps says what happened.
            cause = error.__cause__ or error
            failure = Failure(f"{self.root_async_client.base_url} ({cause})", kinds=("ConnectionError",))
        except Exception as error:
            failure = Failure.of(error)
        # Callbacks and tracers are handed this error, and a server may have put the key in it.
        failure.args, failure.traceback = (hide(str(failure), keys_of(self)),), ""
        raise failure

    @cached_property
    def _blank(self) -> httpx2.Request:
        """The address and headers that the SDK would use."""
        sdk = self.root_async_client
        headers = {name: value for name, value in sdk.default_headers.items() if isinstance(value, str)}
        url = sdk.base_url.join("chat/completions").copy_merge_params(sdk.default_query)
        needed = {name: value for name, value in headers.items() if not name.startswith("X-Stainless")}
        return httpx2.Request(
            "GET", url, headers=needed | sdk.auth_headers, extensions={"timeout": sdk.timeout.as_dict()}
        )

    async def _post(self, payload: dict[str, Any]) -> dict[str, Any]:
        blank, content = self._blank, json.dumps(payload).encode()
        request = httpx2.Request("POST", blank.url, headers=blank.headers, content=content, extensions=blank.extensions)
        response = await self.http_async_client.send(request)  # type: ignore[union-attr]
        body: Any = response.content
        with suppress(ValueError):
            body = json.loads(body)
        if not response.is_success:
            error = body.get("error", body) if isinstance(body, dict) else None
            said = error.get("message") if isinstance(error, dict) else error
            raise openai.APIStatusError(str(said or response.text), response=response, body=error)
        if not isinstance(body, dict):
            raise ValueError("the reply is not a chat completion")
        return body


class DirectOpenAI(_Direct, ChatOpenAI):
    pass


class DirectAzure(_Direct, AzureChatOpenAI):
    pass
