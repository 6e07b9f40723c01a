"""A real PostgreSQL on loopback, for tests and benchmarks."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

PASSWORD = "hunter2-of-the-store"


def installed():
    """The folder of the server's programs, or None if they or the [postgres] extra are missing."""
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    initdb = shutil.which("initdb", path=os.pathsep.join([*debian, *os.get_exec_path()]))
    return Path(initdb).resolve().parent if initdb and find_spec("psycopg") else None


class Postgres:
    """A throwaway server, which runs inside a `with` block. It skips disk flushes unless `durable`."""

    def __init__(self, durable=False):
        self._programs, self._durable = installed(), durable
        self._user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="evoke-postgres-"))
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            for path in (self._folder, self._folder / "password"):
                shutil.chown(path, self._user)
        options = "-D data -U evoke --pwfile=password --auth=scram-sha-256 --encoding=UTF8 --locale=C --no-sync"
        if self._launch("initdb", *options.split()).wait():
            raise RuntimeError(self.log)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop(crash=True)
        shutil.rmtree(self._folder)

    def _launch(self, program, *arguments):
        with (self._folder / "log").open("a") as log:
            command = [self._programs / program, *arguments]
            return subprocess.Popen(command, cwd=self._folder, user=self._user, stdout=log, stderr=log)

    @property
    def log(self):
        return (self._folder / "log").read_text()

    def start(self):
        address = ["-h", "127.0.0.1", "-p", str(self.port)]
        self._process = self._launch("postgres", "-D", "data", *address, "-k", "", f"--fsync={self._durable}")
        while self._launch("pg_isready", "-q", "-U", "evoke", *address).wait():
            if self._process.poll() is not None:
                raise RuntimeError(self.log)
            time.sleep(0.05)

    def stop(self, crash=False):
        self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self._process.wait()

    def url(self, database="postgres"):
        return f"postgresql://evoke:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """The URL of an empty database."""
        name = f"store_{uuid.uuid4().hex}"
        self._execute(f"CREATE DATABASE {name}")
        return self.url(name)

    @contextmanager
    def database(self):
        """A new database that is dropped afterwards, since each takes 8 MB."""
        url = self.new_database()
        yield url
        self._execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _execute(self, statement):
        import psycopg

        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)
