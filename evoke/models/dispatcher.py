"""Runs batches of calls concurrently, within the budget, through the journal.

Calls are admitted in the order asked for, and a reply that an interrupted step had already paid for is charged
only when the replay asks for it. So what fits in the budget depends neither on timing nor on interruptions.
"""

import asyncio
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from evoke.checkpoints.journal import SETTLED, Entry, Journal
from evoke.models.budget import Budget, OutOfBudget
from evoke.models.line import Brake
from evoke.state.events import Answered, Event
from evoke.state.scores import Reply, Usage
from evoke.state.settings import Settings

KNOWN_AFTER, HEADROOM, LOWEST_LIMIT = 4, 3, 256
"""After so many replies in a role, a first try is limited to so many times the longest, or to so many tokens."""


class Job(NamedTuple):
    key: str
    role: str
    most: Usage
    send: Callable[[], Awaitable[Reply]]
    limited: Callable[[int], "Job"] | None = None
    """The same request with a lower limit on its reply."""
    cut_key: str | None = None
    """Where a reply goes that the lower limit cut off, which leaves `key` open for a second try."""


class Dispatcher:
    def __init__(self, journal: Journal, settings: Settings, step: int, emit: Callable[[Event], None]) -> None:
        self.journal, self.step, self.emit = journal, step, emit
        self.brake = Brake()
        self.budget = Budget(settings, Usage())
        self.before_call: Callable[[], None] = lambda: None
        self.row_usage, self.rows_run = Usage(), 0
        """What the student and the judge have taken, and on how many rows."""
        self._concurrency = settings.concurrency
        self._replies: Counter[str] = Counter()
        self._longest: Counter[str] = Counter()
        self._uncharged = {key for key, entry in journal.entries.items() if entry.step == step}
        for key, entry in journal.entries.items():
            if entry.step is not None and key not in self._uncharged:
                self._charge(entry)

    def _charge(self, entry: Entry) -> None:
        usage = entry.reply.usage
        self.budget.spent += usage
        self._replies[entry.role] += usage.calls
        self._longest[entry.role] = max(self._longest[entry.role], usage.output_tokens)
        if entry.role in ("student", "judge") and usage.calls:
            self.row_usage += usage
            self.rows_run += entry.role == "student"

    def begin_step(self, step: int) -> None:
        if step != self.step:
            for key in self._uncharged:
                self._charge(self.journal.entries[key])
            self._uncharged, self.step = set(), step

    async def record_waste(self, role: str, usage: Usage) -> None:
        """Count what was spent on a call that gave no reply to keep."""
        entry = Entry(role, SETTLED, Reply(usage=usage))
        await self.journal.add(uuid.uuid4().hex, entry)
        self._charge(entry)

    async def run(self, jobs: Sequence[Job]) -> list[Reply]:
        """Room for the longest possible reply would leave few calls in flight under a cap, so most try with less."""
        if any(job.limited for job in jobs):
            await self._run([self.first_try(job) for job in jobs])
        await self._run(jobs)
        return [self.journal.entries[job.key].reply for job in jobs]

    def first_try(self, job: Job) -> Job:
        if not job.limited or self._replies[job.role] < KNOWN_AFTER:
            return job
        job = job.limited(max(LOWEST_LIMIT, HEADROOM * self._longest[job.role]))
        return job._replace(key=job.cut_key) if job.cut_key and job.cut_key in self.journal.entries else job

    async def _run(self, jobs: Sequence[Job]) -> None:
        known = self.journal.entries
        due = {job.key: job for job in jobs if job.key not in known or job.key in self._uncharged}
        calls = sum(job.most.calls for job in due.values())
        if calls and calls > self.budget.calls_left:
            raise OutOfBudget
        flying: set[asyncio.Task[None]] = set()
        landed = asyncio.Event()

        def land(task: asyncio.Task[None]) -> None:
            flying.discard(task)
            landed.set()

        affordable = True
        try:
            for job in due.values():
                while flying and (len(flying) >= self._concurrency or not self.budget.fits(job.most)):
                    landed.clear()
                    await landed.wait()
                if self.brake.pulled or not (affordable := self.budget.fits(job.most)):
                    break
                self.budget.reserve(job.most)
                flying.add(task := asyncio.create_task(self._answer(job)))
                task.add_done_callback(land)
            await asyncio.gather(*flying)
        finally:
            for task in flying:
                task.cancel()
        self.brake.check()
        if not affordable:
            raise OutOfBudget

    async def _answer(self, job: Job) -> None:
        key = job.key
        try:
            if key in self._uncharged:
                self._uncharged.remove(key)
            else:
                self.before_call()
                reply = await job.send()
                if job.cut_key and reply.problem == "truncated":
                    key = job.cut_key
                await self.journal.add(key, Entry(job.role, self.step, reply))
            self._charge(self.journal.entries[key])
            if job.most.calls:
                self.emit(Answered.model_construct(role=job.role, usage=self.budget.spent))  # type: ignore[arg-type]
        except Exception as error:
            self.brake.pull(error)
        finally:
            self.budget.release(job.most)
