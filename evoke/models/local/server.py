"""Starts the process that holds a local model, and stops it."""

import asyncio
import json
import os
import re
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from evoke.state.errors import EvokeError, InputError

EXTRA = ("gguf", "huggingface_hub", "ml_dtypes", "numpy", "safetensors", "xllamacpp")
HUB_SOURCE = re.compile(r"(?P<repo>\w[\w.-]*/[\w.-]+(?<!\.gguf))(?:/(?P<file>.+\.gguf))?", re.ASCII)


@dataclass(frozen=True)
class LocalServer:
    base_url: str
    api_key: str = field(repr=False)
    context_tokens: int
    slots: int
    """Requests that it works on at once. The rest wait their turn."""
    reasons: bool
    """Whether its chat template has a think block."""


def check(source: str) -> None:
    """Refuse what cannot work, without loading or downloading anything."""
    if not all(map(find_spec, EXTRA)):
        raise InputError("Local models need an extra: pip install 'evoke-optimizer[local]'")
    if not (Path(source).expanduser().is_file() or HUB_SOURCE.fullmatch(source)):
        raise InputError(f"There is no model file {source!r}. Give a GGUF file, or a Hugging Face repo as owner/name.")


@asynccontextmanager
async def serve(source: str, notify: Callable[[str], None]) -> AsyncIterator[LocalServer]:
    """Serve a GGUF file, a Hugging Face `owner/name`, or `owner/name/file.gguf`. `notify` hears of slow steps."""
    await asyncio.to_thread(check, source)
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "evoke.models.local.child", source),
        stdin=asyncio.subprocess.PIPE,  # the child lives only while this is open
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        # Otherwise llama.cpp's threads spin while they wait, which crawls when other programs want the cores.
        env={"OMP_WAIT_POLICY": "PASSIVE", **os.environ},
        # Out of reach of the terminal's Ctrl-C, so that calls in flight can finish.
        start_new_session=True,
    )
    try:
        yield await _ready(child, source, notify)
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        await child.communicate(b"")


async def _ready(child: asyncio.subprocess.Process, source: str, notify: Callable[[str], None]) -> LocalServer:
    assert child.stdout
    async for line in child.stdout:
        match json.loads(line):
            case {"notice": notice}:
                notify(notice)
            case {"refusal": cause}:
                raise InputError(cause)
            case {"failure": cause}:
                raise EvokeError(f"Could not start {source}: {cause}")
            case {"ready": server}:
                return LocalServer(**server)
    raise EvokeError(f"llama.cpp died while loading {source} (exit status {await child.wait()}). Is memory short?")
