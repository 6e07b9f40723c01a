"""The text files that options name."""

from pathlib import Path

from evoke.state.errors import InputError

MAX_BYTES = 8_000_000


def read_text(path: str | Path) -> str:
    """The same text however an editor saved it."""
    from evoke.tasks.data.files import _encoding
    from evoke.tasks.data.text import as_text

    path = Path(path).expanduser()
    try:
        if path.stat().st_size > MAX_BYTES or not path.is_file():
            raise InputError(f"{path} is not a text file of up to {MAX_BYTES:,} bytes.")
        try:
            text = path.read_text(_encoding(path))
        except (InputError, UnicodeError):
            text = None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if text is None or "\0" in text:
        raise InputError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text. Save it as plain text in UTF-8.")
    return as_text(text)


def write_text(path: str, text: str) -> None:
    try:
        Path(path).expanduser().write_bytes(text.encode())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
