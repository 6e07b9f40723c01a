"""Exit statuses, and the one line that an error gets."""

import re
import traceback

from evoke.cli.options import flag
from evoke.cli.terminal import Terminal
from evoke.cli.views.words import hide_passwords
from evoke.state.errors import EvokeError, InputError, Paused
from evoke.state.review import Decision
from evoke.state.settings import Model, Settings

DONE, FAILED, BAD_INPUT, WAITING = 0, 1, 2, 3


class StoppedAtOnce(Paused):
    """A second Ctrl-C came while a run was pausing."""


def fail(error: BaseException, terminal: Terminal, *, with_traceback: bool) -> int:
    if with_traceback:
        terminal.log.verbatim(hide_passwords("".join(traceback.format_exception(error)).rstrip()))
    if isinstance(error, Paused) and error.traceback:
        terminal.log.verbatim(error.traceback.rstrip())
    message = hide_passwords(re.sub(r"[\r\n]+", " ", _message(error)))
    terminal.log.verbatim(f"evoke: {message}", "red")
    terminal.send_json({"error": message})
    return BAD_INPUT if isinstance(error, InputError) else WAITING if isinstance(error, Paused) else FAILED


def _message(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted."
    if not isinstance(error, EvokeError):
        return f"{type(error).__name__}: {error} (--traceback shows where)"
    # A value that was refused is named as the option that gave it.
    refused = re.fullmatch(r"(\w+)(?:\.\S+)?: Input (should .*?)(?:, unable to parse .*)?\.", str(error))
    if refused and refused[1] in (*Settings.model_fields, *Model.model_fields, *Decision.model_fields):
        return f"{flag(refused[1].replace('role_prompts', 'role_prompt'))} {refused[2]}."
    return str(error)
