"""python -m benchmarks.search simulated | noise | real | speed | size"""

from argparse import ArgumentDefaultsHelpFormatter, ArgumentParser, Namespace
from collections.abc import Callable
from itertools import product
from pathlib import Path

from benchmarks.search import datasets, real, simulated, size, speed, summary
from benchmarks.search.results import Key, collect, matches, table
from benchmarks.simulated_llm import WORLDS


def run_simulated(args: Namespace) -> str:
    """True accuracy against calls and tokens, on the simulator."""
    keys = [Key(*parts) for parts in product(args.methods, args.worlds, seeds(args), args.budgets)]
    cells = summary.summarize(collect(args.output / "simulated.jsonl", keys, simulated.measure, args.redo))
    summary.plot(cells, args.output / "simulated.png")
    return summary.tables(cells, args.budgets)


def run_noise(args: Namespace) -> str:
    """How often Evoke says `improved` in a world where no prompt is better than another."""
    keys = [Key(*parts) for parts in product(args.methods, ["noise"], seeds(args), [args.budget])]
    records = collect(args.output / "noise.jsonl", keys, simulated.measure, args.redo)
    verdicts = ("improved", "inconclusive", "worse")
    rows = []
    for method in args.methods:
        given = [record["verdict"] for record in records if record["method"] == method]
        rows.append([method, len(given), *(f"{given.count(verdict) / len(given):.1%}" for verdict in verdicts)])
    return table(["Method", "Simulated runs", *verdicts], rows)


def run_real(args: Namespace) -> str:
    """Held-out accuracy on public data, with a real model."""
    tasks = {f"{name}, {args.model}": name for name in args.tasks}
    problems = {(task, seed): datasets.load(tasks[task], args.data, seed) for task in tasks for seed in seeds(args)}
    records = collect(
        args.output / "real.jsonl",
        [Key(method, task, seed, args.budget) for task, seed in problems for method in args.methods],
        lambda key: real.measure(key.method, problems[key.task, key.seed], key.budget, args.model, args.base_url),
        args.redo,
    )
    rows = [
        [tasks[run["task"]], run["seed"], run["method"], f"{run['held_out']:.2f}", run["calls"], f"{run['tokens']:,}"]
        for run in records
    ]
    header = ["Task", "Seed", "Method", f"Accuracy on {datasets.TEST_ROWS} held-out rows", "Search calls", "Tokens"]
    return f"Real model: {args.model}.\n\n" + table(header, rows)


def run_speed(args: Namespace) -> str:
    """Wall time, and client CPU per call."""
    return speed.compare(args.methods, args.latency, args.gepa_budget, args.budget)


def run_size(args: Namespace) -> str:
    """Memory for a large file, and stored size for a long run."""
    return size.compare()


def seeds(args: Namespace) -> range:
    return range(args.first_seed, args.first_seed + args.seeds)


def main(argv: list[str] | None = None) -> None:
    parser = ArgumentParser(prog="python -m benchmarks.search")
    commands = parser.add_subparsers(required=True)

    def command(run: Callable[[Namespace], str], known: list[str], usual: list[str], seeds: int = 0) -> ArgumentParser:
        name = run.__name__.removeprefix("run_")
        sub = commands.add_parser(name, help=run.__doc__, formatter_class=ArgumentDefaultsHelpFormatter)
        sub.set_defaults(run=run, known=known)
        sub.add_argument("--methods", nargs="+", default=usual, help=f"names or patterns, of: {', '.join(known)}")
        if seeds:
            sub.add_argument("--seeds", type=int, default=seeds, help="how many")
            sub.add_argument("--first-seed", type=int, default=0)
            sub.add_argument("--output", type=Path, default=Path("results"), help="where results are kept")
            sub.add_argument("--redo", nargs="+", default=[], metavar="METHOD", help="measure these afresh")
        return sub

    sub = command(run_simulated, simulated.METHODS, ["start", "gepa-*", "frugal", "paper"], seeds=10)
    sub.add_argument("--worlds", nargs="+", choices=WORLDS, default=["plain", "long-tail", "messy"])
    sub.add_argument(
        "--budgets", nargs="+", type=int, default=[150, 600, 750, 3000], help="search calls, over all roles"
    )

    sub = command(run_noise, list(simulated.EVOKE), ["frugal"], seeds=200)
    sub.add_argument("--budget", type=int, default=750, help="search calls")

    sub = command(run_real, real.METHODS, real.METHODS, seeds=1)
    sub.add_argument("--data", type=Path, required=True, help="a folder laid out as datasets.py says")
    sub.add_argument("--model", required=True, help="as for evoke optimize; it plays every role")
    sub.add_argument("--base-url")
    sub.add_argument("--tasks", nargs="+", choices=datasets.DATASETS, default=list(datasets.DATASETS))
    sub.add_argument("--budget", type=int, default=300, help="search calls")

    sub = command(run_speed, speed.METHODS, speed.METHODS)
    sub.add_argument("--latency", type=float, default=0.2, help="seconds a reply")
    sub.add_argument("--budget", type=int, default=750, help="Evoke's search calls")
    sub.add_argument("--gepa-budget", type=int, default=3000, help="GEPA's search calls")

    command(run_size, ["frugal"], ["frugal"])

    args = parser.parse_args(argv)
    for pattern in [*args.methods, *getattr(args, "redo", [])]:
        if not any(matches(method, [pattern]) for method in args.known):
            parser.error(f"no method is called {pattern}; choose from {', '.join(args.known)}")
    args.methods = [method for method in args.known if matches(method, args.methods)]
    print(args.run(args))


if __name__ == "__main__":
    main()
