"""The text files that options name."""

import json
from pathlib import Path

from evoke.state.errors import InputError

MAX_BYTES = 8_000_000


def read_text(path: str | Path) -> str:
    """UTF-8 or UTF-16, with or without a byte order mark."""
    path = Path(path).expanduser()
    try:
        if path.stat().st_size > MAX_BYTES or not path.is_file():
            raise InputError(f"{path} is not a text file of up to {MAX_BYTES:,} bytes.")
        text = path.read_text(json.detect_encoding(path.read_bytes()))
        if "\0" in text:
            raise UnicodeError
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 or UTF-16 text. Save it as plain text in UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    return text.strip()


def write_text(path: str, text: str) -> None:
    try:
        Path(path).expanduser().write_bytes(text.encode())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
