import os
import subprocess
import sys
from pathlib import Path

import pytest

from evoke.cli import main
from tests.cli.scenes import PATIENCE, Ran, teachable


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, server, no_ambient_providers):
    """A user's folder, with tickets.csv in it and the loopback server as their provider."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setattr(sys, "path", sys.path.copy())  # --metric adds the folder to it
    for name in ("FORCE_COLOR", "NO_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE", "COLUMNS", "VISUAL"):
        monkeypatch.delenv(name, raising=False)
    server.write_csv(tmp_path / "tickets.csv", 30)
    server.script = teachable(server)
    yield tmp_path
    sys.modules.pop("scoring", None)


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and checks its exit status."""

    def run(*words, status=0):
        ended = main([str(word) for word in words])
        ran = Ran(*capsys.readouterr())
        assert ended == status, ran.err
        return ran

    return run


@pytest.fixture
def spawn():
    """Starts a command in a process of its own."""
    started = []

    def start(*words, env=(), **streams):
        path = {"PYTHONPATH": str(Path(__file__).parents[2])}
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [sys.executable, "-m", "evoke", *words]
        started.append(subprocess.Popen(command, env=os.environ | path | dict(env), **pipes | streams))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()
            process.wait(PATIENCE)
