"""Which columns hold the inputs and the answers."""

import re
from collections.abc import Sequence

from evoke.state.errors import InputError
from evoke.tasks.data.layout import PLACEHOLDER
from evoke.tasks.data.text import as_text, name_list

INPUTS = {
    *("text", "input", "inputs", "input_text", "question", "sentence", "prompt", "query", "utterance", "message"),
    *("review", "tweet", "ticket", "content", "body", "document", "article", "problem", "email", "instruction"),
}
TARGETS = {
    *("label", "labels", "label_text", "label_name", "gold", "gold_label", "answer", "answers", "correct_answer"),
    *("target", "targets", "output", "expected", "expected_output", "expected_answer", "ideal", "ground_truth"),
    *("completion", "response", "reference", "category", "class", "intent", "sentiment", "is_duplicate"),
}
# Columns that only make sense together, in reading order.
INPUT_SETS = [
    ("premise", "hypothesis"),
    *((f"{stem}{a}", f"{stem}{b}") for stem in ("sentence", "question", "text") for a, b in (("1", "2"), ("_a", "_b"))),
    *((source, "question") for source in ("context", "passage")),
    *(("question", offered) for offered in ("choices", "options")),
    ("question", "a", "b", "c", "d"),
    ("instruction", "input"),
    ("instruction", "context"),
    *((head, rest) for head in ("subject", "title") for rest in ("body", "text", "content")),
]
KNOWN = INPUTS.union(TARGETS, *INPUT_SETS) - set("abcd")
ID_LIKE = re.compile(r"(.*_)?(q?id|idx|index|uuid|guid)_?\d*|unnamed:_\d+|index_level_\d+|row|no\.?|#|")


def key(name: str) -> str:
    """Equal for names that differ only in case, spaces, hyphens and underscores."""
    return "_".join(name.casefold().replace("_", " ").replace("-", " ").split())


def find(name: str, columns: Sequence[str], option: str) -> str:
    """The column that the user means by `name`."""
    found = [column for column in columns if column == name] or _among(columns, {key(name)})
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are named {name!r}. Rename all but one.")
    if not found:
        raise InputError(f"There is no column {name!r} for {option}. The columns are {name_list(columns)}.")
    return found[0]


def template_inputs(template: str, columns: Sequence[str], inputs: Sequence[str]) -> list[str]:
    """The template's placeholders that name a column. Other braces are text."""
    keys = {key(column) for column in columns}
    names = list(dict.fromkeys(_among([as_text(name) for name in PLACEHOLDER.findall(template)], keys)))
    if not names:
        raise InputError(f"The template has no {{column}} in it. The columns are {name_list(columns)}.")
    if left_out := [name for name in inputs if not _among(names, {key(name)})]:
        raise InputError(f"The template leaves out the input {name_list(left_out)}. Add it in braces.")
    return names


def obvious_target(free: Sequence[str], *, has_inputs: bool, required: bool) -> str | None:
    """The answer column among those that have no other use."""
    named = _among(free, TARGETS)
    if len(named) == 1:
        return named[0]
    if not named:
        if not required:
            return None
        taken = [] if has_inputs else _named_inputs(free)
        rest = [column for column in without_ids(free) if column not in taken]
        if len(rest) == 1 and (has_inputs or taken):
            return rest[0]
        if not rest:
            raise InputError("No column is left for the answers. Add one, or score with a judge (--metric judge).")
    raise InputError(f"Cannot tell which column holds the answers: {name_list(named or free)}. Name it with --target.")


def obvious_inputs(free: Sequence[str]) -> list[str]:
    """The input columns among those that have no other use."""
    if not free:
        raise InputError("No column is left for the inputs. Add one.")
    rest = without_ids(free)
    if chosen := rest if len(rest) == 1 else _named_inputs(rest):
        return chosen
    raise InputError(f"Cannot tell which columns hold the inputs: {name_list(rest or free)}. Name each with --input.")


def _named_inputs(columns: Sequence[str]) -> list[str]:
    """The inputs by their names, or nothing if the names allow several readings."""
    by_key = {key(column): column for column in columns}
    singles = _among(columns, INPUTS)
    sets = [[by_key[name] for name in names] for names in INPUT_SETS if all(name in by_key for name in names)]
    if len(sets) == 1 and set(singles) <= set(sets[0]):
        return sets[0]
    return singles if len(singles) == 1 and not sets else []


def _among(columns: Sequence[str], keys: set[str]) -> list[str]:
    return [column for column in columns if key(column) in keys]


def without_ids(columns: Sequence[str]) -> list[str]:
    return [column for column in columns if not ID_LIKE.fullmatch(key(column))]
