"""Each source's files as rows, with the task's plain prompts and its metric."""

import csv
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from string import ascii_uppercase
from typing import Any

import evoke
from benchmarks.paper import metrics
from benchmarks.paper.sources import LANGUAGES, QQP, SST2, Files

# The sources hold more. A downloaded file and a copy cut to these sizes give the same rows.
QQP_PAIRS, NER_SENTENCES = 2000, 500
FEWEST_ROWS = 10
INDUCTION: dict[str, tuple[Any, str]] = {
    "orthography_starts_with": (metrics.same_words, "Reply with those words alone, separated by spaces."),
    "common_concept": (metrics.concept_f1, "Reply with one short phrase alone."),
    "rhymes": (metrics.rhyme, "Reply with one word alone, not the input word."),
}
BIGBENCH = {
    "movie_recommendation": r"\Z",
    "logical_fallacy_detection": r"\Z",
    "presuppositions_as_nli": r"Sentence 2:",
    "winowhy": r"The '[^']+' refers to ",
    "epistemic_reasoning": r"\Z",
}
"""Where the part of an input ends that related rows share."""


@dataclass(frozen=True)
class Example:
    inputs: dict[str, str]
    answers: list[str]
    group: str
    """Rows that share it stay on one side of the split."""


@dataclass(frozen=True)
class Dataset:
    examples: list[Example]
    instruction: str
    answer_format: str
    metric: Any


def _example(text: str, answers: list[str], group: str | None = None) -> Example:
    return Example({"text": text.strip()}, answers, " ".join((group or text).casefold().split()))


def _labelled(examples: list[Example], instruction: str) -> Dataset:
    labels = ", ".join(sorted({each.answers[0] for each in examples}))
    return Dataset(examples, instruction, f"Reply with one of these alone: {labels}.", "label")


def _induction(name: str, files: Files) -> Dataset:
    def read(folder: str) -> Any:
        return json.loads(files.read(f"instruction-induction/{folder}/{name}.json"))

    def example(row: dict[str, Any]) -> Example:
        if name == "common_concept":
            return _example(", ".join(row["items"]), [row["concept"], *row["all_common_concepts"]])
        others = [word for word in row.get("other_rhymes", ()) if word != row["input"]]
        return _example(row["input"], [row["output"], *others], row.get("sentence"))

    examples = [example(row) for side in ("induce", "execute") for row in read(f"raw/{side}")["examples"].values()]
    metric, answer_format = INDUCTION[name]
    return Dataset(examples, read("annotations")["annotations"][0], answer_format, metric)


def _bigbench(name: str, files: Files) -> Dataset:
    task = json.loads(files.read(f"bigbench/{name}.json"))
    lettered, examples = task.get("append_choices_to_input"), []
    for row in task["examples"]:
        text, choices = row["input"], list(row["target_scores"])
        group, answer = re.split(BIGBENCH[name], text)[0], max(choices, key=row["target_scores"].get)
        if lettered:
            text += "".join(f"\n({letter}) {choice}" for letter, choice in zip(ascii_uppercase, choices, strict=False))
            answer = ascii_uppercase[choices.index(answer)]
        examples.append(_example(text, [answer], group))
    if lettered:
        return Dataset(examples, task["description"], "Reply with the letter of one option alone.", "choice")
    return _labelled(examples, task["description"])


def _sst2(files: Files) -> Dataset:
    rows = csv.DictReader(files.read(SST2).split("\n"), delimiter="\t", quoting=csv.QUOTE_NONE)
    labels = {"0": "negative", "1": "positive"}
    examples = [_example(row["sentence"], [labels[row["label"]]]) for row in rows]
    return _labelled(examples, "Decide whether the film review is positive or negative.")


def _qqp(files: Files) -> Dataset:
    examples = [
        Example(
            {"first": row["text_a"], "second": row["text_b"]},
            [{"0": "no", "1": "yes"}[row["label"]]],
            " | ".join(sorted(" ".join(row[side].casefold().split()) for side in ("text_a", "text_b"))),
        )
        for row in list(json.loads(files.read(QQP)).values())[:QQP_PAIRS]
    ]
    return _labelled(examples, "Decide whether the two questions ask the same thing.")


def _ner(language: str, files: Files) -> Dataset:
    examples = []
    for block in files.read(f"ner/{language}_pud-ud-test.iob2").strip().split("\n\n")[:NER_SENTENCES]:
        tagged = [line.split("\t")[1:3] for line in block.split("\n") if line and not line.startswith("#")]
        entities: list[str] = []
        for token, tag in tagged:
            if tag.startswith("I-") and entities:
                entities[-1] += f" {token}"
            elif tag != "O":
                entities.append(f"{tag[2:]}: {token}")
        examples.append(_example(" ".join(token for token, _ in tagged), ["\n".join(entities) or "none"]))
    return Dataset(
        examples,
        "Find the names of people, places and organizations in the sentence.",
        'Write each on its own line, as "PER: name", "LOC: name" or "ORG: name". If there are none, reply "none".',
        metrics.tagged_token_f1,
    )


READERS: dict[str, Callable[[Files], Dataset]] = {
    **{name: partial(_induction, name) for name in INDUCTION},
    **{name: partial(_bigbench, name) for name in BIGBENCH},
    "sst2": _sst2,
    "qqp": _qqp,
    **{f"ner-{language}": partial(_ner, language) for language in LANGUAGES},
}


def load(name: str, files: Files) -> Dataset:
    try:
        dataset = READERS[name](files)
    except evoke.InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise evoke.InputError(
            f"The data of {name} in {files.folder} is not in its source's format ({type(error).__name__}). Replace it."
        ) from None
    if len({each.group for each in dataset.examples}) < FEWEST_ROWS:
        raise evoke.InputError(f"The data of {name} in {files.folder} has under {FEWEST_ROWS} unrelated rows.")
    return dataset
