"""The command line. It shows and drives runs through the public API."""

import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module
from typing import TextIO

from evoke.cli.exits import StoppedAtOnce, fail
from evoke.cli.parser import parse
from evoke.cli.terminal import Terminal


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and give its exit status. With no `argv`, the process is taken to be the command's own."""
    own_process = argv is None
    words = list(sys.argv[1:] if argv is None else argv)
    terminal = Terminal(sys.stdout, as_json="--json" in words)
    given = {"traceback": "--traceback" in words}
    try:
        given = options = parse(words)
        terminal = Terminal(_claim_stdout() if own_process else sys.stdout, as_json=options.get("json", False))
        module, _, function = options["handler"].partition(":")
        with redirect_stdout(sys.stdout if own_process else sys.stderr):
            return int(getattr(import_module(f"evoke.cli.commands.{module}"), function)(options, terminal))
    except (Exception, KeyboardInterrupt) as error:
        status = fail(error, terminal, with_traceback=given.get("traceback", False))
        if own_process and isinstance(error, KeyboardInterrupt | StoppedAtOnce):
            os._exit(status)  # an ordinary exit waits for any thread that is inside the user's code
        return status


def _claim_stdout() -> TextIO:
    """Keep standard output for the answer. What the user's code or its subprocesses print goes to standard error."""
    claimed = os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding)
    os.dup2(2, 1)
    return claimed
