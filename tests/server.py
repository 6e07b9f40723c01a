"""A loopback chat server for tests. It plays each role from a simulated world, unless a test scripts the reply."""

import asyncio
import csv
import inspect
import random
import threading
import zlib
from dataclasses import dataclass

from aiohttp import web

from benchmarks.simulated_llm import World, text_of, tokens

OPENINGS = {
    "You set exams": "selector",
    "You improve": "author",
    "Someone followed": "author",
    "You judge instructions": "reviewer",
}


@dataclass
class Call:
    role: str
    body: dict
    headers: dict
    url: str
    number: int
    """Its place among all the requests received, from 0."""
    answered: bool = False

    @property
    def text(self):
        return "\n".join(map(text_of, self.body["messages"]))


def completion(call, text, finish_reason="stop", **message):
    usage = {"prompt_tokens": tokens(call.text), "completion_tokens": tokens(text or "")}
    choice = {"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", "content": text, **message}}
    body = {"id": "test", "object": "chat.completion", "created": 0, "model": call.body["model"], "choices": [choice]}
    return web.json_response(body | {"usage": usage | {"total_tokens": sum(usage.values())}})


def error(status, message, code=None, headers=None):
    return web.json_response({"error": {"message": message, "code": code}}, status=status, headers=headers)


DROP = object()
"""A script returns this to cut the connection."""


class Server:
    """`script(call)`, sync or async, returns a reply's text, an HTTP response, DROP, or None for the usual reply."""

    def __init__(self):
        self.world, self.script, self.latency = World(), None, 0.0
        self.calls, self.peak, self._in_flight = [], {}, {}
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()

    async def _start(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/{path:.*}chat/completions", self._handle)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    def close(self):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def sent(self, role):
        return [call for call in self.calls if call.role == role]

    @property
    def answered(self):
        return [call for call in self.calls if call.answered]

    def rows(self, count):
        return [{"text": ticket.text, "label": ticket.label} for ticket in map(self.world.ticket, range(count))]

    def write_csv(self, path, count):
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, ["text", "label"])
            writer.writeheader()
            writer.writerows(self.rows(count))
        return path

    async def _handle(self, request):
        body = await request.json()
        first = text_of(body["messages"][0])
        role = next((role for opening, role in OPENINGS.items() if first.startswith(opening)), "student")
        if body["model"] in ("selector", "author", "reviewer", "judge"):
            role = body["model"]
        call = Call(role, body, dict(request.headers), str(request.rel_url), len(self.calls))
        self.calls.append(call)
        self._in_flight[role] = self._in_flight.get(role, 0) + 1
        self.peak[role] = max(self.peak.get(role, 0), self._in_flight[role])
        try:
            await asyncio.sleep(self.latency * random.uniform(0.5, 1.5))
            reply = self.script(call) if self.script else None
            reply = await reply if inspect.isawaitable(reply) else reply
        finally:
            self._in_flight[role] -= 1
        if reply is DROP:
            request.transport.abort()
            return web.Response()
        if reply is None:
            reply = self.world.reply(
                role, call.text, random.Random(f"{zlib.crc32(call.text.encode())} {body.get('seed')}")
            )
        response = completion(call, reply) if isinstance(reply, str) else reply
        call.answered = response.status == 200 and b'"finish_reason"' in (response.body or b"")
        return response
