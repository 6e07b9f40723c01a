"""A handle on a stored run."""

import asyncio
import inspect
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any, Self

from evoke.api.blocking import blocking
from evoke.api.findings import read_result
from evoke.api.result import Result
from evoke.checkpoints import DEFAULT_STORE, Location, open_store
from evoke.state.errors import InputError
from evoke.state.events import Event
from evoke.state.review import Decision, ReviewRequest

if TYPE_CHECKING:
    from evoke.tasks.task import PromptLike, Task

OnReview = Callable[[ReviewRequest], Decision | Awaitable[Decision | None] | None]


class Run:
    """Each method that waits has an async form, named with a leading `a`.

    `on_event` receives typed events. `on_review` answers reviews, or returns None to leave one waiting.
    `callbacks` are LangChain's. `executor` runs the task's program and metric, and may be a Dask scheduler's address.
    """

    def __init__(
        self,
        name: str | None = None,
        store: Location = DEFAULT_STORE,
        *,
        on_event: Callable[[Event], None] | None = None,
        on_review: OnReview | None = None,
        callbacks: Any = None,
        executor: Executor | str | None = None,
    ) -> None:
        self._name, self.store = name, store
        self.on_event, self.on_review, self.callbacks, self.executor = on_event, on_review, callbacks, executor
        self._objects: dict[str, Any] = {}
        self._pause: threading.Event | None = None
        """Exists while this handle is running the run."""

    @property
    def name(self) -> str:
        if self._name is None:
            raise InputError("This run has no name until it is created.")
        return self._name

    async def acreate(self, task: "Task", model: Any, **options: Any) -> Self:
        """Check and store a new run without starting it. The options are those of `optimize`."""
        from evoke.api import creation, running

        options["model"] = model
        drafted = await asyncio.to_thread(creation.draft, task, options)
        if self._name is not None:
            creation.check_name(self._name)
        async with open_store(self.store, create=True) as store:
            self._name = await creation.create(store, self._name, drafted)
        self._objects = running.objects_in(options, task)
        return self

    async def aresume(self, decision: Decision | None = None, **options: Any) -> Result:
        """Run until the end, a pause or a review. `decision` answers the review that the run is waiting at.

        The options are new limits, which count from the run's start, and any Python objects that it needs again.
        """
        return await self._carry_on(decision, options, self.on_event)

    async def _carry_on(
        self, decision: Decision | None, options: dict[str, Any], listen: Callable[[Event], None] | None
    ) -> Result:
        from evoke.api import running

        self._objects |= running.objects_in(options)
        waiting = [decision] if decision else []

        async def decide(request: ReviewRequest) -> Decision | None:
            if waiting or not self.on_review:
                return waiting.pop() if waiting else None
            answer = await asyncio.to_thread(self.on_review, request)
            answer = await answer if inspect.isawaitable(answer) else answer
            return None if answer is None else Decision.checked(answer)

        async with open_store(self.store) as store, store.locked(self.name):
            record = await store.record(self.name)
            if decision and record.status != "awaiting_review":
                raise InputError(f"The run {self.name!r} is not waiting for a review.")
            self._pause = threading.Event()
            hooks = running.Hooks(listen or (lambda _: None), decide, self._pause, self.callbacks, self.executor)
            try:
                record = await running.carry_on(store, record, self._objects | options, hooks)
            finally:
                self._pause = None
            return await read_result(store, record)

    async def astream(self, decision: Decision | None = None, **options: Any) -> AsyncIterator[Event | Result]:
        """`aresume` as a stream of events that ends with the result. Closing the stream pauses the run."""
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        task = asyncio.create_task(self._carry_on(decision, options, events.put_nowait))
        task.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while event := await events.get():
                yield event
            yield await task
        finally:
            if self._pause:
                self._pause.set()
            else:
                task.cancel()
            await asyncio.wait([task])

    async def apause(self, wait: bool = False) -> None:
        """Ask the run to stop once its calls in flight are saved, whichever process is running it."""
        if self._pause and not wait:
            self._pause.set()
            return
        async with open_store(self.store) as store:
            await store.set_pause(self.name, True)
            while wait and (await store.observed(await store.record(self.name))).status == "running":
                await asyncio.sleep(0.1)

    def pause(self, wait: bool = False) -> None:
        """Safe to call from an event handler or another thread."""
        if self._pause and not wait:
            self._pause.set()
        else:
            blocking(self.apause)(wait)

    async def abranch(
        self,
        name: str,
        round: int | None = None,
        *,
        at_review: bool = False,
        instruction: "PromptLike | None" = None,
        **options: Any,
    ) -> "Run":
        """A new run, ready to resume, from the end of a round (by default the last) or from its review."""
        from evoke.api import branching, running

        async with open_store(self.store) as store:
            parent = await store.record(self.name)
            options = running.still_used(self._objects, options) | options
            await branching.branch(store, parent, name, round, at_review, instruction, options)
        hooks = {key: getattr(self, key) for key in ("on_event", "on_review", "callbacks", "executor")}
        child = Run(name, self.store, **hooks)
        child._objects = running.objects_in(options)
        return child

    async def aresult(self) -> Result:
        """Where the run stands now."""
        async with open_store(self.store) as store:
            return await read_result(store, await store.observed(await store.record(self.name)))

    async def adelete(self) -> None:
        """Its branches are not affected."""
        async with open_store(self.store) as store, store.locked(self.name):
            await store.delete(self.name)

    create = blocking(acreate)
    resume = blocking(aresume)
    branch = blocking(abranch)
    result = blocking(aresult)
    delete = blocking(adelete)
