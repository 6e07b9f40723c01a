"""Two public tasks, each with a starting prompt that does no more than name the job and the labels.

real/banking77/            banking_data/ of github.com/PolyAI-LDN/task-specific-datasets (PolyAI, CC BY 4.0)
paper/glue/SST-2/dev.tsv   the development set of GLUE's SST-2 (Socher et al. 2013)
"""

import csv
import json
import random
from pathlib import Path

from benchmarks.search.problem import Example, Problem

SEARCH_ROWS, TEST_ROWS = 120, 100


def banking77(data: Path) -> tuple[str, list[Example]]:
    """The first eight intents that the data set lists."""
    intents = json.loads((data / "real/banking77/categories.json").read_bytes())[:8]
    with (data / "real/banking77/test.csv").open(encoding="utf-8", newline="") as file:
        rows = [{"text": row["text"], "label": row["category"]} for row in csv.DictReader(file)]
    return "Classify the bank customer's message.", [row for row in rows if row["label"] in intents]


def sst2(data: Path) -> tuple[str, list[Example]]:
    labels = {"0": "negative", "1": "positive"}
    with (data / "paper/glue/SST-2/dev.tsv").open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return "Classify the film review.", [{"text": row["sentence"], "label": labels[row["label"]]} for row in rows]


DATASETS = {"banking77": banking77, "sst2": sst2}


def load(name: str, data: Path, seed: int) -> Problem:
    job, rows = DATASETS[name](data)
    distinct = {row["text"].strip().lower(): row | {"text": row["text"].strip()} for row in rows}
    sample = random.Random(seed).sample(list(distinct.values()), SEARCH_ROWS + TEST_ROWS)
    instruction = f"{job} Reply with one of: {', '.join(sorted({row['label'] for row in rows}))}."
    return Problem(instruction, sample[:SEARCH_ROWS], sample[SEARCH_ROWS:], seed)
