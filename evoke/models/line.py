"""The line to one model: retries, and a pace that all its callers share."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from evoke.models.faults import Fault
from evoke.state.errors import EvokeError, ModelError, Paused
from evoke.state.events import Event, Waiting
from evoke.state.scores import Reply, Usage

FIRST_CALLS = 4
"""Until a model has answered, few calls go out, so that a wrong key or URL costs no more than these."""
FIRST_FAILURES = 8
LONGEST_BACKOFF = 20


class Unanswered(Exception):
    def __init__(self, fault: Fault, cause: str, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.fault, self.retry_after = fault, retry_after


class Brake:
    """Stops new calls. Those in flight finish."""

    def __init__(self) -> None:
        self._reason: BaseException | None = None
        self._pulled = asyncio.Event()

    def pull(self, reason: BaseException) -> None:
        self._reason = self._reason or reason
        self._pulled.set()

    @property
    def pulled(self) -> bool:
        return self._reason is not None

    def check(self) -> None:
        if self._reason:
            raise self._reason

    async def sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._pulled.wait(), seconds)
        self.check()


class Line:
    def __init__(
        self, name: str, slots: int, patience: float, answered: bool, brake: Brake, emit: Callable[[Event], None]
    ) -> None:
        self._name, self._slots, self._patience, self._brake, self._emit = name, slots, patience, brake, emit
        self._ever_answered = answered
        self._width = float(min(slots, FIRST_CALLS))
        self._opened = False
        self._in_flight = 0
        self._turn = asyncio.Lock()
        self._freed = asyncio.Event()
        self._not_before = 0.0
        self._last_answer = 0.0
        self._early_failures = 0
        self.unrecorded_retries = 0
        """Attempts of calls that were given up, which no journal entry counts yet."""

    async def call(self, attempt: Callable[[], Awaitable[Reply]]) -> Reply:
        started, retries = None, 0
        while True:
            await self._enter()
            try:
                reply = await attempt()
            except Unanswered as failure:
                retries += 1
                self.unrecorded_retries += 1
                started = started or time.monotonic()
                try:
                    delay = self._delay(failure, retries, started)
                except EvokeError as error:
                    self._brake.pull(error)  # before the slot is freed, so that no waiting call takes it
                    raise error from None
                self._emit(Waiting(cause=str(failure), seconds=delay))
            else:
                self._width = min(self._slots, self._width + 0.5) if self._opened else self._slots
                self._opened = self._ever_answered = True
                self._last_answer = time.monotonic()
                self.unrecorded_retries -= retries
                return reply.replace(usage=reply.usage + Usage(retries=retries)) if retries else reply
            finally:
                self._in_flight -= 1
                self._freed.set()
            await self._brake.sleep(delay)

    async def _enter(self) -> None:
        async with self._turn:
            while True:
                self._brake.check()
                if (wait := self._not_before - time.monotonic()) > 0:
                    await self._brake.sleep(wait)
                elif self._in_flight >= int(self._width):
                    self._freed.clear()
                    await self._freed.wait()
                else:
                    self._in_flight += 1
                    return

    def _delay(self, failure: Unanswered, retries: int, started: float) -> float:
        """How long to wait before the next attempt. Raises if there should be none."""
        now = time.monotonic()
        self._early_failures += failure.fault == "unreachable"
        if not self._ever_answered and (failure.fault == "lasting" or self._early_failures >= FIRST_FAILURES):
            raise ModelError(f"Cannot use {self._name}: {failure}.")
        if failure.fault == "lasting":
            raise Paused(f"{self._name} stopped answering: {failure}.")
        delay = failure.retry_after
        if not delay:
            delay = min(LONGEST_BACKOFF, 0.125 * 2 ** min(retries, 10)) * random.uniform(0.5, 1)
        if failure.fault == "rate limit":
            started = max(started, self._last_answer)  # while other calls get through, it is no outage
            if now >= self._not_before:
                self._width = max(1.0, self._width / 2)
            self._not_before = max(self._not_before, now + delay)
        if now + delay - started > self._patience:
            raise Paused(f"{self._name} gave no answer in {retries} attempts: {failure}.")
        return delay
