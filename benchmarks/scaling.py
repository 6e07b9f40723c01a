"""What a second Dask worker gains on a CPU-bound metric, and how each kind of store bears many runs at once.

Run `python -m benchmarks.scaling` on a quiet machine with two cores or more. The model is simulated.
"""

import argparse
import json
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing.synchronize import Barrier
from statistics import median
from typing import Any

import evoke
from benchmarks.simulated_llm import SEED_PROMPT
from tests.postgres import Postgres, installed
from tests.server import Server

TARGET_SPEEDUP = 1.5


def local_cluster(workers: int) -> Any:
    """A scheduler, and worker processes of one thread each, that listen on loopback only."""
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )


def heavy_metric(steps: int, reply: str, row: Any) -> bool:
    """Pure Python, so that threads would gain nothing."""
    sum(number * number for number in range(steps))
    return reply in row.answers


def time_workers(server: Server, rows: int, steps: int, repeats: int) -> dict[str, Any]:
    """Whole evaluations, from connecting to the result. The clusters take turns, so that drift favours neither."""

    def evaluate(cluster: Any, work: int) -> tuple[float, Any]:
        task = evoke.Task.from_rows(server.rows(rows), instruction=SEED_PROMPT, metric=partial(heavy_metric, work))
        with tempfile.TemporaryDirectory() as store:
            start = time.perf_counter()
            found = evoke.evaluate(
                task, "openai:simulated", base_url=server.url, store=store, executor=cluster.scheduler_address
            )
            return round(time.perf_counter() - start, 2), found.scores

    with local_cluster(1) as one, local_cluster(2) as two:
        for cluster in (one, two):
            evaluate(cluster, 0)  # the workers import Evoke
        turns = [[evaluate(cluster, steps) for cluster in (one, two)] for _ in range(repeats)]
    on_one, on_two = ([seconds for seconds, _ in each] for each in zip(*turns, strict=True))
    return {
        "rows": rows,
        "seconds_on_one": on_one,
        "seconds_on_two": on_two,
        "speedup": round(median(on_one) / median(on_two), 2),
        "same_scores": all(scores == turns[0][0][1] for turn in turns for _, scores in turn),
    }


def _optimize(task: evoke.Task, url: str, rounds: int, store: str) -> evoke.Result:
    return evoke.optimize(task, "openai:simulated", base_url=url, store=store, preset="paper", rounds=rounds)


def _get_ready(barrier: Barrier) -> None:
    import evoke.api.running  # noqa: F401  (slow, and no part of what is timed)

    barrier.wait()


def share_stores(server: Server, runs: int, rows: int, rounds: int) -> dict[str, Any]:
    """One process a run, all starting together on a store that is still empty. Each must end as a lone run does."""
    optimize = partial(_optimize, evoke.Task.from_rows(server.rows(rows), instruction=SEED_PROMPT), server.url, rounds)
    with tempfile.TemporaryDirectory() as folder:
        alone = optimize(folder)

    def share(store: str) -> dict[str, Any]:
        context = multiprocessing.get_context("spawn")
        barrier = context.Barrier(runs + 1)
        with ProcessPoolExecutor(runs, context, _get_ready, (barrier,)) as pool:
            futures = [pool.submit(optimize, store) for _ in range(runs)]
            barrier.wait(timeout=600)
            start = time.perf_counter()
            errors = [repr(error) for future in futures if (error := future.exception())]
            seconds = time.perf_counter() - start
        results = [future.result() for future in futures if not future.exception()]
        return {
            "runs": runs,
            "errors": errors,
            "finished": sum(each.status == "finished" for each in evoke.runs(store)),
            "same_as_alone": sum((each.history, each.held_out) == (alone.history, alone.held_out) for each in results),
            "calls": sum(each.usage.calls for each in results),
            "seconds": round(seconds, 1),
        }

    with tempfile.TemporaryDirectory() as folder, Postgres(durable=True) as postgres:
        return {"sqlite": share(folder), "postgres": share(postgres.url())}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--rows", type=int, default=60, help="rows of data")
    parser.add_argument("--steps", type=int, default=2_500_000, help="multiplications that the metric does on a row")
    parser.add_argument("--repeats", type=int, default=3, help="timings of each cluster")
    parser.add_argument("--runs", type=int, default=16, help="runs that share a store")
    parser.add_argument("--rounds", type=int, default=1, help="rounds of each of those runs")
    given = parser.parse_args()
    if not installed():
        parser.error("this needs PostgreSQL's server programs and the [postgres] extra")
    server = Server()
    try:
        workers = time_workers(server, given.rows, given.steps, given.repeats)
        stores = share_stores(server, given.runs, given.rows, given.rounds)
    finally:
        server.close()
    met = workers["same_scores"] and workers["speedup"] >= TARGET_SPEEDUP
    met = met and all(each["finished"] == each["same_as_alone"] == given.runs for each in stores.values())
    print(json.dumps({"cores": os.cpu_count(), "workers": workers, "stores": stores, "targets_met": met}, indent=2))
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
