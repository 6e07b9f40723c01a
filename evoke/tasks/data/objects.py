"""Data that is already in Python. pandas and Hugging Face are known by their methods, and never imported."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from evoke.state.errors import InputError
from evoke.tasks.data.json_rows import unwrap
from evoke.tasks.data.limits import MAX_ROWS, check
from evoke.tasks.data.table import Table, from_records
from evoke.tasks.data.text import as_text, name_list


def read_objects(source: Any) -> Table:
    if hasattr(source, "itertuples"):
        return _read_frame(source)
    if isinstance(source, Mapping):
        if any(hasattr(part, "features") for part in source.values()):
            raise InputError(f"The dataset has the splits {name_list(map(str, source))}. Pass one of them.")
        source = unwrap(dict(source))
    if isinstance(source, bytes) or not isinstance(source, Iterable):
        kind = type(source).__name__
        raise InputError(f"Cannot read rows from {kind}. Pass a path, a list of dicts, a DataFrame or a dataset.")
    features = getattr(source, "features", None) or {}
    kinds = {column: getattr(kind, "feature", kind) for column, kind in features.items()}  # a list's kind of item
    labels = {column: kind.names for column, kind in kinds.items() if hasattr(kind, "names")}
    if hasattr(source, "with_format"):
        source = source.with_format(None)
    return from_records(enumerate(name_labels(source, labels), 1))


def name_labels(records: Iterable[Any], labels: Mapping[str, list[str]]) -> Iterator[Any]:
    """Puts names in place of class numbers."""
    for record in records:
        for column, names in labels.items():
            record = {**record, column: _label(record.get(column), names)}
        yield record


def _label(number: Any, names: list[str]) -> Any:
    if isinstance(number, list):
        return [_label(item, names) for item in number]
    return names[number] if isinstance(number, int) and 0 <= number < len(names) else None  # -1 means unlabelled


def _read_frame(frame: Any) -> Table:
    check(len(frame), MAX_ROWS, "rows")
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    columns = [as_text(name) for name in frame.columns]
    table = from_records(enumerate((dict(zip(columns, row, strict=True)) for row in rows), 1))
    table.columns = [name for name in columns if name]  # with any repeats, which are refused if they are used
    return table
