"""What a user brings: examples, a prompt, and a way to score answers."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from evoke.state.candidate import MAIN, Prompt, Prompts
from evoke.state.data import Row, TaskSpec
from evoke.state.errors import InputError
from evoke.tasks import code, data, metrics, programs
from evoke.tasks.templates import variables

PromptLike = str | Prompt | Mapping[str, str | Prompt]
LONGEST_PROMPT = 1_000_000


def as_prompts(given: PromptLike, names: Sequence[str] = ()) -> Prompts:
    """`names` are the task's prompts, if it has any yet."""
    if isinstance(given, str | Prompt):
        given = {names[0] if names else MAIN: given}
    if names and set(given) != set(names):
        raise InputError(f"This task's prompts are {', '.join(names)}: give each by its name.")
    prompts = {
        name: each if isinstance(each := given[name], Prompt) else Prompt.checked({"instruction": each})
        for name in names or given
    }
    for prompt in prompts.values():
        if not prompt.instruction.strip():
            raise InputError("The prompt is empty.")
        if len(prompt.text) > LONGEST_PROMPT:
            raise InputError(f"The prompt is longer than {LONGEST_PROMPT:,} characters.")
    return prompts


@dataclass(frozen=True, repr=False)
class Task:
    """Make one with `from_file` or `from_rows`."""

    spec: TaskSpec
    rows: list[Row]
    test: list[Row] | None
    prompts: Prompts
    """Empty if a prompt is to be induced."""
    metric_object: Any
    """The user's function or schema, if the metric is one."""
    program: Any
    notes: list[str]
    name: str = "run"

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], **options: Any) -> Self:
        """Read CSV, TSV, Excel, JSON, JSONL or Parquet. The options are those of `from_rows`."""
        return replace(cls.from_rows(Path(path), **options), name=Path(path).stem)

    @classmethod
    def from_rows(
        cls,
        rows: Any,
        *,
        instruction: PromptLike | None = None,
        description: str | None = None,
        metric: Any = None,
        rubric: str | None = None,
        program: Any = None,
        output: str | None = None,
        frozen: str | Sequence[str] = (),
        test: Any = None,
        **columns: Any,
    ) -> Self:
        """Take a list of dicts, a DataFrame or a Hugging Face dataset.

        `instruction` is the starting prompt or, for a `program`, its prompts by name. `test` is a file or rows
        to hold out in place of a split. `columns` are `inputs`, `target`, `template`, `group`, `encoding`,
        `sheet` and `answer_separator`.
        """
        needs_answers = rubric is None and (
            metric is None or (isinstance(metric, str) and ":" not in metric and metric != "judge")
        )
        found = data.load(rows, needs_answers=needs_answers, **columns)
        held = None
        if test is not None:
            same: dict[str, Any] = {"inputs": found.info.inputs, "target": found.info.target}
            held = data.load(test, needs_answers=needs_answers, **columns | same)
        given = found.instruction if instruction is None else instruction
        prompts = {} if given is None else as_prompts(given)
        chosen = metrics.choose(metric, found.rows + (held.rows if held else []), rubric=rubric)
        reference = None
        if program is not None:
            program, reference = code.resolve(program)
            programs.check_fit(program, found.info.inputs, output)
        spec = TaskSpec(
            data=found.info,
            description=description or "",
            metric=chosen.spec,
            program=reference,
            output=output,
            frozen=(frozen,) if isinstance(frozen, str) else tuple(frozen),
        )
        notes = found.notes + [f"Test rows: {note}" for note in (held.notes if held else [])] + _check(spec, prompts)
        own = None if isinstance(metric, str) else metric
        return cls(spec, found.rows, held.rows if held else None, prompts, own, program, notes)

    def __repr__(self) -> str:
        info = self.spec.data
        return f"Task({info.rows} rows, inputs={info.inputs}, target={info.target!r}, metric={self.spec.metric.name!r})"


def _check(spec: TaskSpec, prompts: Prompts) -> list[str]:
    """Refuses prompts that do not suit the task, and gives notes on those that may not."""
    if spec.program and not prompts:
        raise InputError("A program needs its starting prompts: instruction={'name': 'text', ...}.")
    if len(prompts) > 1 and not spec.program:
        raise InputError("Several prompts need a program that uses them.")
    for passage in spec.frozen:
        if not any(passage in prompt.instruction for prompt in prompts.values()):
            raise InputError(f"The frozen passage {passage[:60]!r} is not in the prompt.")
    named = {name for prompt in prompts.values() for name in variables(prompt.instruction)} & set(spec.data.inputs)
    if named and not spec.program:
        return [
            f"{{{min(named)}}} in the prompt is sent as written, and the input follows it. --template places columns."
        ]
    return []
