"""Every reply that a run has received, so that none is paid for twice."""

import asyncio
from typing import NamedTuple

from evoke.checkpoints.database import Database, Statement
from evoke.state.scores import Reply, Usage

SETTLED = -1
"""The step of a reply that is charged for whether or not a replay asks for it again."""


class Entry(NamedTuple):
    role: str
    step: int | None
    """The step that paid for it. None if a parent run did."""
    reply: Reply


class Journal:
    def __init__(self, database: Database, run: str, entries: dict[str, Entry]) -> None:
        self.entries = entries
        self._database, self._run = database, run
        self._unwritten: list[Statement] = []
        self._writing: asyncio.Task[None] | None = None
        self._turn = asyncio.Lock()

    async def add(self, key: str, entry: Entry) -> None:
        """Returns once the entry is stored. Replies that arrive together share one transaction."""
        row = (self._run, key, entry.role, entry.step, entry.reply.model_dump_json(exclude_defaults=True))
        self._unwritten.append(("INSERT INTO evoke_journal VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", row))
        self._writing = self._writing or asyncio.create_task(self._write())
        await self._writing
        self.entries[key] = entry

    async def _write(self) -> None:
        async with self._turn:
            batch, self._unwritten, self._writing = self._unwritten, [], None
            await self._database.write(*batch)

    async def settle(self) -> None:
        """Call when the limits change: a replay may then take another path, and not ask for what was paid for."""
        await self._database.write(
            ("UPDATE evoke_journal SET step = ? WHERE run = ? AND step IS NOT NULL", (SETTLED, self._run)),
            needs_lock=True,
        )
        self.entries = {
            key: entry if entry.step is None else entry._replace(step=SETTLED) for key, entry in self.entries.items()
        }

    def usage_by_role(self) -> dict[str, Usage]:
        totals: dict[str, Usage] = {}
        for role, step, reply in self.entries.values():
            if step is not None and (reply.usage.calls or reply.usage.retries):
                totals[role] = totals.get(role, Usage()) + reply.usage
        return dict(sorted(totals.items()))
