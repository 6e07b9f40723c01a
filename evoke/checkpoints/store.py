"""Runs in a database. The same statements serve SQLite and PostgreSQL."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, TypeVar

from pydantic import BaseModel, ValidationError

from evoke.checkpoints.database import Conflict, Database, Statement
from evoke.checkpoints.journal import Entry, Journal
from evoke.state.data import Split
from evoke.state.errors import InputError, StoreError
from evoke.state.record import RunRecord
from evoke.state.result import RunSummary
from evoke.state.scores import Reply
from evoke.state.search import Step

if TYPE_CHECKING:
    from langgraph.checkpoint.base import BaseCheckpointSaver

M = TypeVar("M", bound=BaseModel)
ROWS_A_PART = 1000


class NameTaken(InputError):
    pass


def _in_parts(split: Split) -> list[str]:
    """Parsing JSON takes several times its size in memory, so a large file's rows are not kept as one text."""
    parts = (slice(at, at + ROWS_A_PART) for at in range(0, max(len(split.train), len(split.test)), ROWS_A_PART))
    return [
        Split(train=split.train[part], test=split.test[part]).model_dump_json(exclude_defaults=True) for part in parts
    ]


class Store:
    def __init__(self, database: Database) -> None:
        self._db = database
        self._splits: dict[str, Split] = {}

    def _damaged(self) -> StoreError:
        return StoreError(f"This run's data in {self._db.label} is damaged. Other runs are not affected.")

    def _parse(self, kind: type[M], body: str) -> M:
        try:
            return kind.model_validate_json(body)
        except ValidationError:
            raise self._damaged() from None

    async def create(self, record: RunRecord, steps: list[Step], source: Split | RunRecord) -> None:
        """Store a new run with its rows, or a branch with a copy of its parent's journal."""
        own: list[Statement]
        if isinstance(source, Split):
            parts = _in_parts(source)
            insert = "INSERT INTO evoke_splits VALUES (?, ?, ?, ?)"
            own = [(insert, (record.family, number, len(parts), part)) for number, part in enumerate(parts)]
        else:
            copy = "INSERT INTO evoke_journal SELECT ?, key, role, NULL, body FROM evoke_journal WHERE run = ?"
            own = [(copy, (record.id, source.id))]
        row = (record.run, record.id, record.family, record.model_dump_json())
        try:
            await self._db.write(
                ("INSERT INTO evoke_runs (name, id, family, record) VALUES (?, ?, ?, ?)", row),
                *own,
                *(self._put_step(record, number, step) for number, step in enumerate(steps)),
            )
        except Conflict:
            raise NameTaken(f"A run named {record.run!r} exists. Resume it, or choose another name.") from None

    @staticmethod
    def _put_step(record: RunRecord, number: int, step: Step) -> Statement:
        sql = "INSERT INTO evoke_steps VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
        return sql, (record.id, number, step.model_dump_json(exclude_unset=True))

    async def save(self, record: RunRecord, step: tuple[int, Step] | None = None) -> None:
        """Only the holder of the run's lock may."""
        update = ("UPDATE evoke_runs SET record = ? WHERE id = ?", (record.model_dump_json(), record.id))
        await self._db.write(update, *([self._put_step(record, *step)] if step else []), needs_lock=True)

    async def _find(self, name: str) -> tuple[str, str, str]:
        for run, family, record in await self._db.read(
            "SELECT id, family, record FROM evoke_runs WHERE name = ?", name
        ):
            return run, family, record
        raise InputError(f"There is no run named {name!r} in {self._db.label}. `evoke runs` lists them.")

    async def record(self, name: str) -> RunRecord:
        return self._parse(RunRecord, (await self._find(name))[2])

    async def observed(self, record: RunRecord) -> RunRecord:
        """The record as an onlooker should see it: a run whose process has died is paused."""
        if record.status != "running":
            return record
        async with self._db.lock(record.id, patience=0) as free:
            if not free:
                return record
            for (body,) in await self._db.read("SELECT record FROM evoke_runs WHERE id = ?", record.id):
                record = self._parse(RunRecord, body)  # it may have ended since it was read
        if record.status != "running":
            return record
        return record.replace(status="paused", cause="The process that ran it stopped.")

    async def summaries(self) -> list[RunSummary]:
        found = []
        for name, body in await self._db.read("SELECT name, record FROM evoke_runs"):
            try:
                record = await self.observed(self._parse(RunRecord, body))
                found.append(RunSummary(**{field: getattr(record, field) for field in RunSummary.model_fields}))
            except StoreError:
                found.append(RunSummary(run=name, status="damaged", created=datetime.fromtimestamp(0, UTC)))
        return sorted(found, key=lambda summary: summary.created)

    async def split(self, record: RunRecord) -> Split:
        if record.family not in self._splits:
            parts: list[Split] = []
            query, total = "SELECT parts, body FROM evoke_splits WHERE family = ? AND part = ?", 1
            while len(parts) < total:
                [(total, body)] = await self._db.read(query, record.family, len(parts)) or [(0, "")]
                parts.append(self._parse(Split, body))
            train, test = ([row for part in parts for row in getattr(part, side)] for side in ("train", "test"))
            self._splits[record.family] = Split(train=train, test=test)
        return self._splits[record.family]

    async def steps(self, record: RunRecord) -> list[Step]:
        found = await self._db.read("SELECT number, body FROM evoke_steps WHERE run = ? ORDER BY number", record.id)
        if not found or found[-1][0] != len(found) - 1:  # one is missing
            raise self._damaged()
        return [self._parse(Step, body) for _, body in found]

    async def journal(self, run: str) -> Journal:
        found = await self._db.read("SELECT key, role, step, body FROM evoke_journal WHERE run = ?", run)
        entries = {key: Entry(role, step, self._parse(Reply, body)) for key, role, step, body in found}
        return Journal(self._db, run, entries)

    async def drop_journal(self, run: str) -> None:
        await self._db.write(("DELETE FROM evoke_journal WHERE run = ?", (run,)))

    async def look(self, record: RunRecord, step: int) -> int:
        """Note a look at the held-out rows, and count the family's other looks, those of deleted runs included."""
        await self._db.write(
            ("INSERT INTO evoke_looks VALUES (?, ?, ?) ON CONFLICT DO NOTHING", (record.family, record.id, step))
        )
        [(looks,)] = await self._db.read("SELECT COUNT(*) FROM evoke_looks WHERE family = ?", record.family)
        return int(looks) - 1

    @asynccontextmanager
    async def locked(self, name: str) -> AsyncIterator[None]:
        # A moment's patience, because an onlooker takes the lock briefly to see whether it is free.
        async with self._db.lock((await self._find(name))[0], patience=0.5) as mine:
            if not mine:
                raise InputError(f"The run {name!r} is already running. `evoke pause` stops it.")
            await self.set_pause(name, False)
            yield

    @property
    def lost_lock(self) -> bool:
        return self._db.lost_lock

    def check_lock(self) -> None:
        self._db.check_lock()

    async def set_pause(self, name: str, pause: bool) -> None:
        run, _, _ = await self._find(name)
        await self._db.write(("UPDATE evoke_runs SET pause = ? WHERE id = ?", (int(pause), run)))

    async def pause_requested(self, name: str) -> bool:
        return await self._db.read("SELECT pause FROM evoke_runs WHERE name = ?", name) == [(1,)]

    def checkpointer(self) -> AbstractAsyncContextManager["BaseCheckpointSaver[str]"]:
        from evoke.checkpoints.serializer import Serializer

        return self._db.saver(Serializer(self._damaged()))

    async def delete(self, name: str) -> None:
        """The caller holds the lock. Branches keep their own journal and steps, and share the rows."""
        run, family, _ = await self._find(name)
        async with self.checkpointer() as saver:
            await saver.adelete_thread(run)
        orphaned = "family = ? AND NOT EXISTS (SELECT 1 FROM evoke_runs WHERE family = ?)"
        await self._db.write(
            ("DELETE FROM evoke_runs WHERE id = ?", (run,)),
            *((f"DELETE FROM {table} WHERE run = ?", (run,)) for table in ("evoke_steps", "evoke_journal")),
            *((f"DELETE FROM {table} WHERE {orphaned}", (family, family)) for table in ("evoke_splits", "evoke_looks")),
            needs_lock=True,
        )
