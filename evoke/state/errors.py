"""The errors that users see. Each message is one line that names the cause."""

from typing import Any


class EvokeError(Exception):
    """Anything that Evoke can explain."""


class InputError(EvokeError, ValueError):
    """Bad data, settings or decision."""


class ModelError(InputError):
    """A model that has never answered cannot be reached as given: a wrong key, name or URL."""


class StoreError(EvokeError):
    """The store cannot be read or written."""


class Paused(EvokeError):
    """Work stopped for a cause that a person can mend. All that was paid for is saved."""

    def __init__(self, cause: str, traceback: str | None = None) -> None:
        super().__init__(cause)
        self.traceback = traceback


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM came, and the work has stopped cleanly. Raised so that the caller's program stops too."""

    def __init__(self, result: Any) -> None:
        name = getattr(result, "run", None)
        super().__init__(*([f"The run is saved. To go on: evoke.Run({name!r}).resume()"] if name else []))
        self.result = result
