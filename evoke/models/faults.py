"""What a failed call means."""

import re
from collections.abc import Iterable
from typing import Literal

from evoke.state.scores import Problem
from evoke.tasks.failure import Failure

Fault = Literal["rate limit", "passing", "unreachable", "lasting"]
"""Unreachable may pass too, but from a model that has never answered it means a wrong URL."""

_FILTERED = re.compile(r"content[_ ](filter|policy|management)|invalid_prompt|ResponsibleAIPolicy", re.IGNORECASE)
_TOO_LONG = re.compile(
    r"context[_ ](length|window|size)|too long|string_above_max_length|ContextOverflow|exceed.{0,40}tokens",
    re.IGNORECASE,
)
_QUOTA = re.compile(r"insufficient_quota|billing_hard_limit|exceeded your current quota|Request too large for")
_ALLOWANCE = re.compile(r"quota|billing_|credit|per (minute|day)|monthly", re.IGNORECASE)
"""A limit on the account, however much its wording is like that of a limit on one request."""
_UNREACHABLE = re.compile(r"Connect|ClientError|ClientPayloadError|TransportError")


def row_problem(failure: Failure) -> Problem | None:
    """The problem, if the provider turned down this one request for what it holds."""
    said = f"{failure.code} {failure.kinds[0]} {failure}"
    if failure.status_code in (400, 403, 422) and _FILTERED.search(said):
        return "filtered"
    rejected = failure.status_code in (400, 422) or "ContextOverflowError" in failure.kinds
    if (failure.status_code == 413 or (rejected and _TOO_LONG.search(said))) and not _ALLOWANCE.search(said):
        return "too long"
    return None


def fault(failure: Failure) -> Fault | None:
    """None if the error does not look like one of transport."""
    status, kinds = failure.status_code, " ".join(failure.kinds)
    if status == 429 or "RateLimit" in kinds:
        # Gemini words its limit per minute as OpenAI does a spent quota, but says when to retry.
        spent = _QUOTA.search(f"{failure.code} {failure}") and "retry in" not in str(failure)
        return "lasting" if spent else "rate limit"
    if status is not None and status >= 300:
        return "passing" if status >= 500 or status in (408, 409) else "lasting"
    if "Timeout" in kinds:
        return "passing"
    return "unreachable" if _UNREACHABLE.search(kinds) else None


def hide(text: str, keys: Iterable[str], shortest: int = 8) -> str:
    """Anything shorter is a placeholder, such as "ollama", and may stand in the text for another reason."""
    for key in keys:
        if len(key) >= shortest:
            text = text.replace(key, "[key]")
    return text


def one_line(failure: Failure, keys: Iterable[str] = ()) -> str:
    text = " ".join(hide(str(failure), keys).split())
    text = re.sub(r"^Error code: \d+( - )?", "", text)
    if inner := re.search(r"""['"]message['"]: (['"])(.+?)\1[,}]""", text):
        text = inner[2]
    text = re.sub(r"\bsk-[\w*-]{6,}", "[key]", text)[:300].rstrip(".")
    heading = f"HTTP {failure.status_code}" if failure.status_code else failure.kinds[0]
    return f"{heading}: {text}" if text else heading
