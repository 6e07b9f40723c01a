"""The one sync wrapper. It runs a loop on its own thread, so it also works inside a running loop, as in Jupyter."""

import asyncio
import contextvars
import functools
import signal
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar

from evoke.state.errors import Interrupted

P = ParamSpec("P")
T = TypeVar("T")
_idle: list[asyncio.Runner] = []

interrupted: contextvars.ContextVar[threading.Event] = contextvars.ContextVar("interrupted")
"""Set by the first Ctrl-C or SIGTERM during a sync call. Work that spends money pauses when it is."""


def blocking(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        outcome: Future[T] = Future()
        asked, forced = threading.Event(), threading.Event()

        async def main() -> T:
            interrupted.set(asked)
            task = asyncio.create_task(function(*args, **kwargs))
            while not task.done() and not forced.is_set():
                await asyncio.wait([task], timeout=0.25)
            task.cancel()
            return await task

        def work() -> None:
            try:
                outcome.set_result(_run(main()))
            except BaseException as error:
                outcome.set_exception(error)

        on_main = threading.current_thread() is threading.main_thread()
        catch_term = on_main and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
        if catch_term:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
            with suppress(KeyboardInterrupt):
                return _awaited(outcome)
            asked.set()
            raise Interrupted(_awaited(outcome))
        finally:
            forced.set()
            wait([outcome], timeout=1)
            if catch_term:
                signal.signal(signal.SIGTERM, signal.SIG_DFL)

    return call


def _run(work: Coroutine[Any, Any, T]) -> T:
    """On the loop last used, if it is free: the HTTP clients of a user's model or app stay bound to their first."""
    try:
        runner = _idle.pop()
    except IndexError:
        runner = asyncio.Runner()
    try:
        return runner.run(work, context=contextvars.copy_context())
    finally:
        _idle.append(runner)


def _awaited(outcome: Future[T]) -> T:
    while not wait([outcome], timeout=0.25).done:  # an endless wait cannot be interrupted on Windows
        pass
    return outcome.result()


def was_interrupted() -> bool:
    asked = interrupted.get(None)
    return asked is not None and asked.is_set()
