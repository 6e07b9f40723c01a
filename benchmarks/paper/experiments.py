"""Which methods run on which tasks."""

from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.paper.datasets import BIGBENCH, INDUCTION
from benchmarks.paper.sources import LANGUAGES

ATTACKED = "-typos"
SELECTIONS = ("hard", "random", "easy")
METHODS = {
    "human": "Human",
    "format": "Format named",
    "robenc": "RobEnc",
    "ape": "APE",
    "paper": "Evoke paper",
    "frugal": "Evoke frugal",
    **{selection: selection.capitalize() for selection in SELECTIONS},
}
SEARCHES = ("ape", "paper", "frugal")


@dataclass(frozen=True)
class Experiment:
    title: str
    tasks: tuple[str, ...]
    methods: tuple[str, ...]

    @property
    def pairs(self) -> Iterator[tuple[str, str]]:
        return ((task, method) for task in self.tasks for method in self.methods if applies(task, method))


def applies(task: str, method: str) -> bool:
    return method != "robenc" or task.endswith(ATTACKED)


EXPERIMENTS = {
    "tasks": Experiment("Eight tasks (section 4.1)", (*INDUCTION, *BIGBENCH), ("human", "format", *SEARCHES)),
    "robustness": Experiment(
        "Typo attack (section 4.2)", ("sst2", "sst2-typos", "qqp", "qqp-typos"), ("format", "robenc", *SEARCHES)
    ),
    "ner": Experiment(
        "Named entities (section 4.3)", tuple(f"ner-{language}" for language in LANGUAGES), ("format", *SEARCHES)
    ),
    "analyses": Experiment("Row selection (section 4.4)", ("common_concept", "sst2-typos"), SELECTIONS),
}
TASKS = list(dict.fromkeys(task for experiment in EXPERIMENTS.values() for task in experiment.tasks))
