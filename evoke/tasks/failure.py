"""An exception's facts, in a form that can travel from a worker."""

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from traceback import format_exception


class Failure(Exception):
    """Stands in for an exception, since many (OpenAI's among them) cannot be unpickled."""

    def __init__(
        self,
        message: str,
        *,
        kinds: tuple[str, ...] = (),
        status_code: int | None = None,
        code: str | None = None,
        retry_after: float | None = None,
        traceback: str = "",
    ) -> None:
        super().__init__(message)
        self.kinds = kinds
        """The names of the original's class and its bases, nearest first."""
        self.status_code = status_code
        self.code = code
        self.retry_after = retry_after
        """Seconds that the server asked us to wait."""
        self.traceback = traceback

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        if isinstance(error, Failure):
            return error
        response = getattr(error, "response", None)
        status = getattr(error, "status_code", None) or getattr(response, "status_code", None)
        code = getattr(error, "code", None)
        return cls(
            str(error),
            kinds=tuple(kind.__name__ for kind in type(error).__mro__),
            status_code=int(status) if isinstance(status, int) else None,
            code=str(code) if isinstance(code, str | int) else None,
            retry_after=_retry_after(getattr(response, "headers", None) or {}),
            traceback="".join(format_exception(error)),
        )


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for header, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            if math.isfinite(wait := float(headers.get(header, ""))):
                return max(0.0, wait / per_second)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after", "")):
            return max(0.0, mktime_tz(date) - time.time())
    return None
