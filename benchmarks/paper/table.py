"""The results as Markdown."""

import re
from collections.abc import Iterable, Sequence
from statistics import fmean

from benchmarks.paper import summary
from benchmarks.paper.experiments import EXPERIMENTS, METHODS, Experiment, applies
from benchmarks.paper.records import Record, finished

ABSENT = "not run"
LEGEND = (
    "Held-out scores from 0 to 100: the mean over seeds, its 95% interval, and the number of seeds. "
    "Rows are training / held-out. Floor is the share of rows that the commonest training answer gets right."
)


def markdown(records: list[Record]) -> str:
    parts = ["# Results", LEGEND]
    for experiment in EXPERIMENTS.values():
        header = ["Task", "Model", "Rows", "Floor", *map(METHODS.__getitem__, experiment.methods)]
        parts += [f"## {experiment.title}", _table(header, (_task(records, experiment, t) for t in experiment.tasks))]
    analyses = EXPERIMENTS["analyses"]
    rounds = [
        [task, METHODS[method], ", ".join(map(_points, summary.by_round(finished(records, task, method)))) or ABSENT]
        for task, method in analyses.pairs
    ]
    ratings = [
        [task, str(len(pairs := summary.ratings(records, task))), summary.agreement(pairs) if ran else ABSENT]
        for task in analyses.tasks
        for ran in [any(finished(records, task, method) for method in analyses.methods)]
    ]
    runs = [
        [each.task, METHODS[each.method], str(each.seed), outcome(each), f"{each.calls:,}", each.failure or each.remark]
        for each in sorted(records, key=lambda each: (each.task, list(METHODS).index(each.method), each.seed))
    ]
    parts += ["## Score by round", _table(["Task", "Selection", "Held-out score, from round 0"], rounds)]
    parts += ["## Rating against training score", _table(["Task", "Candidates", "Pearson's r"], ratings)]
    parts += ["## Runs", _table(["Task", "Method", "Seed", "Score", "Calls", "Notes"], runs)]
    return "\n\n".join(parts) + "\n"


def outcome(record: Record) -> str:
    return "failed" if record.failure else _points(summary.mean([record]).value)


def _points(score: float) -> str:
    return f"{100 * score:.1f}"


def _task(records: list[Record], experiment: Experiment, task: str) -> list[str]:
    own = [each for each in records if each.task == task and each.method in experiment.methods]
    seeds = {each.seed: each for each in own}.values()
    facts = ["", "", ""]
    if own:
        facts = [own[0].model, f"{own[0].train_rows} / {own[0].test_rows}", _points(fmean(e.floor for e in seeds))]
    return [task, *facts, *(_score(own, task, method) for method in experiment.methods)]


def _score(records: list[Record], task: str, method: str) -> str:
    if not applies(task, method):
        return "n/a"
    runs = finished(records, task, method)
    failed = sum(each.method == method for each in records) - len(runs)
    if not runs:
        return "failed" if failed else ABSENT
    value, low, high = summary.mean(runs)
    return f"{_points(value)} ({100 * low:.0f}–{100 * high:.0f}), n={len(runs)}" + f", {failed} failed" * (failed > 0)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        texts = (re.sub(r"[\\|<\[`*]", r"\\\g<0>", " ".join(cell.split())) for cell in cells)
        return f"| {' | '.join(texts)} |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])
