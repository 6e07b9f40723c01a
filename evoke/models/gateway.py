"""The one door to models, programs and metrics."""

import math
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from evoke.models.chat import Chat
from evoke.models.clients import Client, connect
from evoke.models.dispatcher import Dispatcher, Job
from evoke.models.line import Line
from evoke.models.specs import called_late
from evoke.models.user_code import ProgramRunner, Workers, metric_job
from evoke.state.base import Role
from evoke.state.candidate import Prompts
from evoke.state.data import Row, TaskSpec
from evoke.state.errors import InputError, Paused
from evoke.state.events import Notice
from evoke.state.scores import Outcome, Reply, Score, Usage
from evoke.state.settings import Settings, StoredModel
from evoke.tasks import code, metrics

Pair = tuple[Prompts, Row]
GREETING = "Reply with the word OK."


@dataclass(frozen=True)
class Objects:
    """What a run uses and cannot store."""

    models: dict[Role, Any] = field(default_factory=dict)
    metric: Any = None
    program: Any = None
    executor: Executor | None = None


@dataclass
class Gateway:
    dispatcher: Dispatcher
    chats: dict[Role, Chat]
    metric: metrics.Metric
    program: ProgramRunner | None
    workers: Workers
    untried: list[Role]

    async def _try_models(self) -> None:
        """One short call to each, so that a wrong name or key shows before the student's calls are paid for."""
        roles, self.untried = self.untried, []
        if roles:
            await self.dispatcher.run([self.chats[role].job([{"role": "user", "content": GREETING}]) for role in roles])

    async def ask(self, role: Role, requests: Sequence[tuple[str, object]]) -> list[Reply]:
        """Each request is its text, and what sets it apart from another with the same text."""
        chat = self.chats[role]
        jobs = [chat.job([{"role": "user", "content": text}], sample) for text, sample in requests]
        return await self.dispatcher.run(jobs)

    @property
    def usual_row(self) -> Usage:
        """What one prompt on one row has taken on average, the judge included."""
        total, rows = self.dispatcher.row_usage, max(1, self.dispatcher.rows_run)
        fixed = 1 + isinstance(self.metric, metrics.Judge)
        return Usage(
            calls=max(fixed, math.ceil(total.calls / rows)) if self.program else fixed,
            input_tokens=total.input_tokens // rows,
            output_tokens=total.output_tokens // rows,
            cost=(total.cost or 0) / rows,
        )

    def student_job(self, prompts: Prompts, row: Row) -> Job:
        if self.program:
            return self.program.job({name: each.instruction for name, each in prompts.items()}, row, self.usual_row)
        [prompt] = prompts.values()
        return self.chats["student"].job([*prompt.messages, {"role": "user", "content": row.text}])

    async def measure(self, pairs: Sequence[Pair]) -> list[Outcome]:
        await self._try_models()
        replies = await self.dispatcher.run([self.student_job(*pair) for pair in pairs])
        whole = [(reply.text, row) for reply, (_, row) in zip(replies, pairs, strict=True) if not reply.problem]
        scores = iter(await self._score(whole))
        outcomes = []
        for reply in replies:
            score = None if reply.problem else next(scores)
            found = {"score": score.value, "feedback": score.feedback, "predicted": score.predicted} if score else {}
            problem = None if score else reply.problem or "unreadable"
            outcomes.append(Outcome(response=reply.text, problem=problem, trace=reply.trace, **{"score": 0.0} | found))
        return outcomes

    async def _score(self, answered: list[tuple[str, Row]]) -> Sequence[Score | None]:
        metric = self.metric
        if isinstance(metric, metrics.Rule):
            return [metric.score(*pair) for pair in answered]
        if isinstance(metric, metrics.Custom):
            replies = await self.dispatcher.run([metric_job(metric, *pair, self.workers) for pair in answered])
            return [Score.model_validate_json(reply.text) for reply in replies]
        scores: list[Score | None] = [None] * len(answered)
        for sample in (None, "again"):
            unread = [index for index, score in enumerate(scores) if score is None]
            jobs = [self.chats["judge"].job(metric.request(*answered[index]), sample) for index in unread]
            for index, reply in zip(unread, await self.dispatcher.run(jobs), strict=True):
                scores[index] = None if reply.problem else metric.read(reply.text)
        if len(scores) >= 8 and not any(scores):
            raise Paused("None of the judge's ratings can be read. Branch with another --judge-model.")
        return scores


def check_objects(task: TaskSpec, models: Mapping[Role, StoredModel], objects: Objects) -> None:
    missing = {
        f"{role}_model= ({spec.name})" for role, spec in models.items() if spec.is_object and role not in objects.models
    }
    for name, used, given in (("metric", task.metric.code, objects.metric), ("program", task.program, objects.program)):
        if used and not used.importable and given is None:
            missing.add(f"{name}= ({used.name})")
    if missing:
        names = ", ".join(sorted(missing)).replace("student_model=", "model=")
        raise InputError(f"This run used Python objects. From Python, pass them again: {names}.")


@asynccontextmanager
async def open_gateway(
    task: TaskSpec,
    models: Mapping[Role, StoredModel],
    settings: Settings,
    objects: Objects,
    dispatcher: Dispatcher,
    program_price: tuple[float, float] | None,
) -> AsyncIterator[Gateway]:
    check_objects(task, models, objects)
    metric = metrics.restore(task.metric, objects.metric)
    answered = {
        entry.role
        for entry in dispatcher.journal.entries.values()
        if entry.step is not None and entry.reply.usage.calls
    }
    lines: list[tuple[Role, Line]] = []

    def new_line(role: Role, name: str, slots: int, proven: bool) -> Line:
        lines.append((role, Line(name, slots, settings.outage_seconds, proven, dispatcher.brake, dispatcher.emit)))
        return lines[-1][1]

    async with AsyncExitStack() as stack:
        say: Callable[[str], None] = lambda text: dispatcher.emit(Notice(text=text))  # noqa: E731
        shared: dict[object, tuple[Client, Line]] = {}
        chats: dict[Role, Chat] = {}
        for role, spec in models.items():
            given = objects.models.get(role) if spec.is_object else None
            if (key := (spec, id(given))) not in shared:
                client = await connect(spec, given, settings, stack, say)
                proven = any(other in answered for other in models if models[other] == spec)
                shared[key] = client, new_line(role, spec.name, client.slots, proven)
            chats[role] = Chat(role, *shared[key], settings)
        threads = ThreadPoolExecutor(settings.concurrency)
        stack.callback(threads.shutdown, wait=False)
        workers = Workers(objects.executor or threads, remote=objects.executor is not None)
        runner = None
        if task.program:
            program = objects.program if objects.program is not None else code.resolve(task.program.name)[0]
            line = new_line("student", "the program", settings.concurrency, "student" in answered)
            runner = ProgramRunner(program, task, settings, workers, line, dispatcher, program_price)
        try:
            yield Gateway(dispatcher, chats, metric, runner, workers, called_late(models))
        finally:
            for role, line in lines:
                if line.unrecorded_retries:
                    await dispatcher.record_waste(role, Usage(retries=line.unrecorded_retries))
