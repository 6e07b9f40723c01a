"""Text in the person's own editor."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from evoke.cli.files import read_text
from evoke.state.errors import InputError


def edited(text: str) -> str:
    windows = os.name == "nt"
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if windows else "vi")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "prompt.txt")
        path.write_text(text + "\n", encoding="utf-8")
        try:
            subprocess.run(f'{editor} "{path}"' if windows else [*shlex.split(editor), path], check=True)
        except (OSError, ValueError, subprocess.CalledProcessError):
            raise InputError(f"The editor {editor!r} failed, so nothing changed. $EDITOR chooses another.") from None
        written = read_text(path)
    if not written or written == text.strip():
        raise InputError("The text is empty or as it was, so nothing changed.")
    return written
