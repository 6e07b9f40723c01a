"""Settles each column's use, from what the user named and what is obvious."""

from dataclasses import dataclass

from evoke.state.errors import InputError
from evoke.tasks.data.columns import find, obvious_inputs, obvious_target, template_inputs, without_ids
from evoke.tasks.data.table import Table
from evoke.tasks.data.text import as_text, name_list


@dataclass(frozen=True)
class Choice:
    inputs: dict[str, str]
    """Each input's column, under the user's spelling of its name, which their template or code relies on."""
    target: str | None
    group: str | None


def choose(
    table: Table, names: list[str], target: str | None, template: str | None, group: str | None, needs_answers: bool
) -> Choice:
    columns = table.columns
    inputs = {as_text(name): find(name, columns, "--input") for name in names}
    if template:
        inputs = {name: find(name, columns, "the template") for name in template_inputs(template, columns, names)}
    group = find(group, columns, "--group") if group else None
    if not target:
        taken = {*inputs.values(), group}
        free = [column for column in columns if column not in taken]
        target = obvious_target(free, has_inputs=bool(inputs), required=needs_answers)
    target = find(target, columns, "--target") if target else None
    if target in inputs.values():
        raise InputError(f"The column {target!r} is both an input and the answer, which gives the answer away.")
    if not inputs:
        free = [column for column in columns if column not in (target, group)]
        inputs = {name: find(name, columns, "--input") for name in obvious_inputs(free)}
        if unused := without_ids([column for column in free if column not in inputs]):
            table.notes.append(f"The model does not see {name_list(unused)}. To change that, name each --input.")
    return Choice(inputs, target, group)
