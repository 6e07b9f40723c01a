"""The process that fetches a model and runs llama.cpp's server. It reports to its parent in JSON lines.

Downloads and conversion happen here too, so that the parent can abandon them at any moment.
"""

import json
import os
import secrets
import signal
import sys
import threading
from dataclasses import asdict
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import xllamacpp

from evoke.models.local.files import locate
from evoke.models.local.server import LocalServer
from evoke.state.errors import InputError

CONTEXT_TOKENS = 8192
PROMPT_CACHE_MIB = 1024


def parameters(path: Path, key: str) -> xllamacpp.CommonParams:
    params = xllamacpp.CommonParams()
    params.model.path = str(path)
    params.hostnames, params.port, params.api_keys, params.ui = ["127.0.0.1"], 0, [key], False
    params.n_ctx = CONTEXT_TOKENS
    # Requests share a few long prefixes. Each slot would read a prefix anew; one slot and a cache read it once.
    params.n_parallel = 1
    params.cache_ram_mib = PROMPT_CACHE_MIB
    if all(device["name"] == "CPU" for device in xllamacpp.get_device_info()):
        params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED  # slower on a CPU
    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(threads):
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = int(threads)
    return params


def start(path: Path) -> tuple[xllamacpp.Server, LocalServer]:
    key = secrets.token_urlsafe()
    try:
        server = xllamacpp.Server(parameters(path, key))
    except RuntimeError:
        raise InputError(
            f"llama.cpp cannot load {path}. Is it a whole GGUF model, and does it fit in memory?"
        ) from None
    request = Request(f"{server.listening_address}/props", headers={"Authorization": f"Bearer {key}"})
    with build_opener(ProxyHandler({})).open(request) as response:
        props = json.load(response)
    return server, LocalServer(
        base_url=f"{server.listening_address}/v1",
        api_key=key,
        context_tokens=props["default_generation_settings"]["n_ctx"],
        slots=props["total_slots"],
        reasons="<think>" in props["chat_template"],
    )


def exit_with_parent() -> None:
    """However the parent ends, its end of our standard input closes."""
    os.read(0, 1)
    os._exit(0)


def main(source: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows has no sessions to hide in
    watcher = threading.Thread(target=exit_with_parent)
    watcher.start()
    parent = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever the libraries print must not mix with our reports

    def report(**message: object) -> None:
        print(json.dumps(message), file=parent, flush=True)

    try:
        _running, server = start(locate(source, lambda notice: report(notice=notice)))
        report(ready=asdict(server))
    except InputError as error:
        report(refusal=str(error))
    except Exception as error:
        report(failure=" ".join(f"{type(error).__name__}: {error}".split())[:300])
    watcher.join()


if __name__ == "__main__":
    main(sys.argv[1])
