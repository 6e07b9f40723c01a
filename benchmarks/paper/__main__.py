"""Run the paper's experiments, then write their table and figures."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

import evoke
from benchmarks.paper import costs, datasets, figures, methods, records, table
from benchmarks.paper.cells import FRUGAL_CALLS, Cell, Setup
from benchmarks.paper.datasets import FEWEST_ROWS
from benchmarks.paper.experiments import ATTACKED, EXPERIMENTS, METHODS, TASKS
from benchmarks.paper.sources import HOST, Files


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise ValueError(text)
    return number


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benchmarks.paper", description=__doc__)
    add = parser.add_argument
    add("--list", action="store_true", help="name the experiments, with their tasks and methods")
    add("--report", action="store_true", help="print the results so far, and write their table and figures")
    add("--model", help="plays every role: openai:NAME, azure:DEPLOYMENT or local:REPO")
    add("--base-url", help="an OpenAI-compatible server")
    add("--experiments", nargs="+", choices=EXPERIMENTS, default=list(EXPERIMENTS))
    add("--tasks", nargs="+", choices=TASKS, default=TASKS, metavar="TASK")
    add("--methods", nargs="+", choices=METHODS, default=list(METHODS), metavar="METHOD")
    add("--seeds", nargs="+", type=int, default=[0, 1, 2], metavar="SEED", help="default: 0 1 2")
    add("--rows", type=positive, help="most rows of a task, both sides together (default: all)")
    add("--start", choices=("induced", "human"), default="induced", help="the searches' first prompt")
    add("--rounds", type=positive, default=3, help="of the paper preset (default: 3)")
    add("--candidates", type=positive, help="prompts written at each step (default: the preset's)")
    add("--max-calls", type=positive, help=f"cap on each search, held-out rows apart (frugal's is {FRUGAL_CALLS})")
    add("--max-reply-tokens", type=positive, help="longest student reply")
    add("--max-role-tokens", type=positive, help="longest reply of any other role")
    add("--concurrency", type=positive, default=16, help="most calls in flight (default: 16)")
    source = parser.add_mutually_exclusive_group().add_argument
    source("--data", type=Path, metavar="FOLDER", help="read the data here, and download nothing")
    source("--mirror", default=HOST, metavar="URL", help=f"download from here, not {HOST}")
    add("--output", type=Path, default=Path("results/paper"), metavar="FOLDER", help="default: results/paper")
    add("--yes", action="store_true", help="spend without asking")
    return parser


def choose_cells(options: argparse.Namespace) -> list[Cell]:
    if not options.model:
        raise evoke.InputError("Give a model, such as --model openai:gpt-5-mini.")
    if options.rows and options.rows < FEWEST_ROWS:
        raise evoke.InputError(f"--rows must be at least {FEWEST_ROWS}.")
    offered = (pair for name in options.experiments for pair in EXPERIMENTS[name].pairs)
    pairs = [(task, method) for task, method in offered if task in options.tasks and method in options.methods]
    if not pairs:
        raise evoke.InputError("No chosen experiment runs those methods on those tasks: see --list.")
    files = Files(options.output / "data", options.mirror)
    if options.data:
        files = Files(options.data / "paper" if (options.data / "paper").is_dir() else options.data)
    data = {name: datasets.load(name, files) for name in sorted({task.removesuffix(ATTACKED) for task, _ in pairs})}
    setup = Setup(**{field.name: getattr(options, field.name) for field in fields(Setup)})
    # RobEnc is measured beside the same prompt undefended.
    pairs = [(task, each) for task, method in pairs for each in ["format"] * (method == "robenc") + [method]]
    return [
        Cell(task, method, seed, data[task.removesuffix(ATTACKED)], setup)
        for seed in dict.fromkeys(options.seeds)
        for task, method in dict.fromkeys(pairs)
    ]


def agreed(cells: list[Cell], yes: bool) -> bool:
    due = [(cell.method, costs.estimate(cell)) for cell in cells if not methods.kept(cell)]
    print(f"{len(cells) - len(due)} of {len(cells)} cells are done.")
    if not due:
        return True
    for method in dict(due):
        print(f"  {method}: {costs.describe([cost for each, cost in due if each == method])}")
    print(f"The rest take about {costs.describe([cost for _, cost in due])}.", flush=True)
    return yes or (sys.stdin.isatty() and input("Go on? [y/N] ").strip().lower() in ("y", "yes"))


def report(output: Path) -> str:
    kept = records.current(output)
    results = table.markdown(kept)
    output.mkdir(parents=True, exist_ok=True)
    (output / "results.md").write_text(results, encoding="utf-8")
    figures.draw(kept, output)
    print(f"The table and figures are in {output}.", file=sys.stderr)
    return results


def run(options: argparse.Namespace) -> int:
    cells = choose_cells(options)
    if not agreed(cells, options.yes):
        print("Nothing was spent. --yes goes on without asking.")
        return 0
    failed = False
    try:
        for number, cell in enumerate(cells, 1):
            record = methods.measure(cell)
            failed |= bool(record.failure)
            said = f"{table.outcome(record)} in {record.calls:,} calls. {record.failure or ''}".strip()
            print(f"[{number}/{len(cells)}] {cell.task}, {cell.method}, seed {cell.seed}: {said}", flush=True)
    finally:
        report(options.output)
    return int(failed)


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    try:
        if options.list:
            for name, each in EXPERIMENTS.items():
                print(f"{name}: {each.title}\n  tasks: {' '.join(each.tasks)}\n  methods: {' '.join(each.methods)}")
        elif options.report:
            print(report(options.output), end="")
        else:
            return run(options)
    except (evoke.InputError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    except (evoke.EvokeError, KeyboardInterrupt, EOFError) as error:
        cause = error if isinstance(error, evoke.EvokeError) else "Interrupted."
        print(f"{cause}\nRun the same command to go on.", file=sys.stderr)
        return 3
    return 0


if __name__ == "__main__":
    sys.exit(main())
