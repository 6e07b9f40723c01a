"""From what a user gives as a model to what is stored about it. Keys never are."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias
from urllib.parse import urlsplit

from evoke.state.base import Role, digest
from evoke.state.errors import InputError
from evoke.state.scores import Usage
from evoke.state.settings import Model, StoredModel

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

ModelLike: TypeAlias = "str | Model | BaseChatModel"
PROVIDERS = ("openai", "azure", "local")
REPLY_TOKENS = 8192
FREE = (0.0, 0.0)
# What makes a LangChain model the one that it is, and holds no secret.
_TELLING_FIELDS = ("temperature", "top_p", "max_tokens", "reasoning_effort", "deployment_name")


def describe(given: "ModelLike | None", before: StoredModel | None = None, **shared: Any) -> StoredModel:
    """`shared` (base_url, price, api_key_env) fills in what the model leaves open. `before` is the one it replaces."""
    if given is None:
        if before is None:
            raise InputError("Give a model, such as openai:gpt-5-mini.")
        if not provider_of(before):
            return StoredModel.checked(before.model_dump() | {"price": shared.get("price", before.price)})
        given = _overlaid(before.model_dump(include=set(Model.model_fields)), shared)
    elif isinstance(given, str):
        same_server = before is not None and given.partition(":")[0] not in set(PROVIDERS) - {
            before.name.partition(":")[0]
        }
        kept = before.model_dump(include={"base_url", "api_key_env"}) if before and same_server else {}
        if before and before.name == given:
            kept |= {"price": before.price, "context_tokens": before.context_tokens}
        given = _overlaid({"name": given} | kept, shared)
    elif isinstance(given, Model):
        given = _overlaid(shared, given.model_dump(exclude_none=True))
    else:
        return _describe_object(given, shared.get("price"), before)
    provider, _, name = given.name.partition(":")
    url = given.base_url
    if provider not in PROVIDERS and url:
        provider, name = "openai", given.name
    if provider not in PROVIDERS or not name:
        raise InputError(
            f"Cannot tell where the model {given.name!r} is. Write openai:NAME, azure:DEPLOYMENT or local:REPO, "
            "or give a compatible server's --base-url."
        )
    listed_price, context = (FREE, None) if provider == "local" else look_up(name)
    if provider == "local":
        from evoke.models import local

        local.check(name)
        url, name = None, os.path.abspath(name) if os.path.exists(name) else name  # noqa: PTH100, PTH110
    else:
        # Stored, so that a resume from another shell reaches the same server.
        variable = "AZURE_OPENAI_ENDPOINT" if provider == "azure" else "OPENAI_BASE_URL"
        url = checked_url(url or os.environ.get(variable))
        if provider == "azure" and not url:
            raise InputError("An azure: model needs its endpoint, in AZURE_OPENAI_ENDPOINT or --base-url.")
    identity = digest(provider, name, url)
    if before and (before.name, before.base_url) == (f"{provider}:{name}", url):
        identity = before.identity  # its server may have moved since its replies were stored
    return StoredModel.checked(
        {
            "name": f"{provider}:{name}",
            "base_url": url,
            "api_key_env": given.api_key_env,
            "price": given.price or listed_price,
            "context_tokens": given.context_tokens or context,
            "identity": identity,
        }
    )


def _overlaid(under: dict[str, Any], over: dict[str, Any]) -> Model:
    """A key that was named for one server does not follow the model to another."""
    if "base_url" in under and "base_url" in over and checked_url(under["base_url"]) != checked_url(over["base_url"]):
        under = under | {"api_key_env": None}
    return Model.checked(under | over)


def provider_of(model: "ModelLike | None") -> str | None:
    """Whose protocol a model is reached by. None for local models and objects, which take no URL or key."""
    name = model.name if isinstance(model, Model) and not getattr(model, "is_object", False) else model
    if not isinstance(name, str) or name.startswith("local:"):
        return None
    return "azure" if name.startswith("azure:") else "openai"


def called_late(models: Mapping[Role, StoredModel]) -> list[Role]:
    """A role for each model that the search needs only after the student has been paid for."""
    roles: tuple[Role, ...] = ("reviewer", "selector", "author")
    late = {models[role]: role for role in roles if role in models and models[role] != models.get("student")}
    return [role for model, role in late.items() if not model.name.startswith("local:")]


def _describe_object(model: Any, price: tuple[float, float] | None, before: StoredModel | None) -> StoredModel:
    from langchain_core.language_models import BaseChatModel

    if not isinstance(model, BaseChatModel):
        raise InputError(f"A model is a provider:name string or a LangChain chat model, not {type(model).__name__}.")
    name = str(getattr(model, "model_name", None) or getattr(model, "model", None) or "")
    listed_price, context = look_up(name)
    telling = [repr(getattr(model, field, None)) for field in _TELLING_FIELDS]
    title = f"{type(model).__name__}({name})"
    return StoredModel.checked(
        {
            "name": title,
            "price": price or (before.price if before and before.name == title else listed_price),
            "context_tokens": context,
            "identity": digest(type(model).__name__, name, telling),
            "is_object": True,
        }
    )


def checked_url(url: str | None) -> str | None:
    if not url:
        return None
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        sound = False
    if not sound:
        raise InputError("A base URL starts with http:// or https://, as in http://localhost:11434/v1.")
    if "@" in parts.netloc or parts.query:
        raise InputError("A base URL is stored with the run, so it may hold no password or query: use a key variable.")
    return url.rstrip("/")


def look_up(name: str) -> tuple[tuple[float, float] | None, int | None]:
    """A model's list price per million input and output tokens, and its context window, where known."""
    import genai_prices

    try:
        read, written = (
            genai_prices.calc_price(usage, name)
            for usage in (genai_prices.Usage(input_tokens=1000), genai_prices.Usage(output_tokens=1000))
        )
    except LookupError:
        return None, None
    return (float(read.total_price * 1000), float(written.total_price * 1000)), read.model.context_window


def reply_room(model: StoredModel) -> int:
    """The default limit on a reply: enough for a reasoning model to think."""
    return min(REPLY_TOKENS, model.context_tokens // 4) if model.context_tokens else REPLY_TOKENS


def priced(price: tuple[float, float] | None, input_tokens: int, output_tokens: int, calls: int = 1) -> Usage:
    cost = None if price is None else round((input_tokens * price[0] + output_tokens * price[1]) / 1e6, 12)
    return Usage(calls=calls, input_tokens=input_tokens, output_tokens=output_tokens, cost=cost)
