"""What a large file and a long run take, through the command line, on the simulator."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.search.results import table
from benchmarks.search.worlds import ROLES, served, world_of
from benchmarks.simulated_llm import SEED_PROMPT

CASES = [
    (1000, ["--max-calls", "1150"]),
    (100_000, ["--max-calls", "1150"]),
    *((5000, ["--rounds", str(rounds), "--patience", "none", "--max-calls", "50000"]) for rounds in (25, 50, 100)),
]


def optimize(folder: Path, rows: int, limits: list[str]) -> tuple[dict[str, Any], float, float]:
    """The result, the seconds taken, and the peak memory in MB."""
    world, data = world_of("long-tail", 0), str(folder / "rows.csv")
    world.write_csv(data, rows)
    models = [f"--{option.replace('_', '-')}={name}" for option, name in ROLES.items()]
    with served(world) as base_url:
        command = [sys.executable, "-m", "evoke", "optimize", data, "--prompt", SEED_PROMPT, *models, *limits]
        command += ["--base-url", base_url, "--store", str(folder), "--json"]
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        result = json.load(process.stdout)
        kilobytes = os.wait4(process.pid, 0)[2].ru_maxrss / (1024 if sys.platform == "darwin" else 1)
        return result, time.perf_counter() - start, kilobytes / 1000


def stored_megabytes(folder: Path) -> tuple[float, float]:
    """Checkpoints with the search's steps, and the journal."""
    with closing(sqlite3.connect(folder / "runs.sqlite")) as database:
        query = "SELECT tbl_name, SUM(pgsize) / 1e6 FROM dbstat JOIN sqlite_master USING (name) GROUP BY tbl_name"
        sizes = dict(database.execute(query))
    return sum(sizes[name] for name in ("checkpoints", "writes", "evoke_steps")), sizes["evoke_journal"]


def compare() -> str:
    lines = []
    for rows, limits in CASES:
        with TemporaryDirectory() as folder:
            result, seconds, memory = optimize(Path(folder), rows, limits)
            figures = (f"{figure:.1f}" for figure in (seconds, memory, *stored_megabytes(Path(folder))))
            lines.append([f"{rows:,}", result["rounds"], f"{result['usage']['calls']:,}", *figures])
    header = ["Rows", "Rounds", "Calls", "Seconds", "Peak memory, MB", "Checkpoints, MB", "Journal, MB"]
    return "Simulated, with no latency.\n\n" + table(header, lines)
