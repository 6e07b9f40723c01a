"""Parquet, through the optional pyarrow."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evoke.state.errors import InputError
from evoke.tasks.data.limits import MAX_BYTES, MAX_CELLS, MAX_ROWS, check
from evoke.tasks.data.objects import name_labels
from evoke.tasks.data.table import Table, from_records


def read_parquet(path: Path) -> Table:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError("Reading Parquet needs pyarrow: pip install 'evoke-optimizer[parquet]'.") from None
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            return from_records(enumerate(name_labels(_records(file), _label_names(file)), 1))
    except (pyarrow.ArrowException, OSError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"Cannot read {path.name} as Parquet ({cause}). Save it again.") from None


def _records(file: Any) -> Iterator[dict[str, Any]]:
    groups = [file.metadata.row_group(at) for at in range(file.metadata.num_row_groups)]
    check(file.metadata.num_rows, MAX_ROWS, "rows")
    check(sum(group.total_byte_size for group in groups), MAX_BYTES, "bytes unpacked")
    check(sum(group.column(at).num_values for group in groups for at in range(group.num_columns)), MAX_CELLS, "cells")
    # A repeated value is stored once, so each row of a batch may be as large as its whole group.
    largest = max([1, *(group.total_byte_size for group in groups)])
    size = 0
    for batch in file.iter_batches(batch_size=min(1024, max(1, MAX_BYTES // 2 // largest)), use_threads=False):
        for column in batch.columns:
            size += (column.dictionary_decode() if hasattr(column, "dictionary_decode") else column).nbytes
        check(size, MAX_BYTES, "bytes unpacked")
        yield from batch.to_pylist()


def _label_names(file: Any) -> dict[str, list[str]]:
    """The names that Hugging Face stores beside its numbered labels."""
    about = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
    features = about.get("info", {}).get("features", {})
    kinds = {name: kind.get("feature", kind) for name, kind in features.items() if isinstance(kind, dict)}
    return {name: kind["names"] for name, kind in kinds.items() if kind.get("_type") == "ClassLabel"}
