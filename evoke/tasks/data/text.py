"""One spelling for each value, whatever saved it, and short lists for messages."""

import hashlib
import json
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

SURROGATE = re.compile("[\ud800-\udfff]")


def as_text(value: Any) -> str:
    """A cell as text that any store and model can take. A missing value is empty."""
    if isinstance(value, str):
        text = value.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")
        if not text.isascii():
            text = SURROGATE.sub("\ufffd", unicodedata.normalize("NFC", text))
            text = text.replace("\xa0", " ").replace("\ufeff", "")
        return text.strip()
    value = plain(value)
    if value is None:
        return ""
    if isinstance(value, float):
        # Spreadsheets hold 1 as 1.0, and show 15 digits.
        return "" if math.isnan(value) else str(int(value)) if value.is_integer() else f"{value:.15g}"
    if isinstance(value, bool | Mapping | list | tuple):
        return as_text(json.dumps(value, ensure_ascii=False, default=_encodable))
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return as_text(value.decode() if isinstance(value, bytes) else str(value))


def plain(value: Any) -> Any:
    """NumPy values, sets and Pydantic models as JSON's kinds of value."""
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values
        return None
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    return sorted(value, key=str) if isinstance(value, set | frozenset) else value


def _encodable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    simpler = plain(value)
    return as_text(value) if simpler is value else simpler


def fold(text: str) -> str:
    """Equal for texts that differ only in case and spacing."""
    return " ".join(text.casefold().split())


def identity(text: str) -> bytes:
    """A short stand-in for `fold(text)`, so that comparing all rows does not copy them."""
    return hashlib.sha256(fold(text).encode(errors="replace")).digest()[:16]


def name_list(names: Iterable[str], most: int = 20) -> str:
    return _shortened([repr(name if len(name) <= 40 else name[:40] + "...") for name in names], most)


def row_list(numbers: Sequence[int], most: int = 10) -> str:
    return ("row " if len(numbers) == 1 else "rows ") + _shortened([str(number) for number in numbers], most)


def _shortened(items: list[str], most: int) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")
