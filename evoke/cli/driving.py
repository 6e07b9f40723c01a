"""Seeing a run through: progress, Ctrl-C, reviews in the terminal, and the ending."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from evoke import Result
from evoke.cli.arguments import stored_run
from evoke.cli.exits import DONE, WAITING, StoppedAtOnce
from evoke.cli.options import Options
from evoke.cli.progress import Progress
from evoke.cli.reviewing import Conversation
from evoke.cli.terminal import Terminal
from evoke.cli.views.ending import show_ending
from evoke.cli.views.words import command
from evoke.state.errors import InputError, Interrupted
from evoke.state.events import Notice

PAUSING = "Pausing once the calls in flight are saved. Ctrl-C again stops at once."


@contextmanager
def watched(progress: Progress) -> Iterator[None]:
    """Show progress, and answer the first Ctrl-C or SIGTERM in words. The API does the pausing."""
    told = threading.Event()

    def interrupt(number: int, _: object) -> None:
        if not told.is_set():
            told.set()
            progress(Notice(text=PAUSING))
            raise KeyboardInterrupt
        if number == signal.SIGINT:  # not SIGTERM, which `timeout` sends twice: to the process, and to its group
            # Not a KeyboardInterrupt: if this came while the first was still being answered, it would pass for that.
            raise StoppedAtOnce("Stopped at once. Only the calls in flight are lost.")

    with progress.shown(), ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            for each in (signal.SIGINT, signal.SIGTERM):
                handlers.callback(signal.signal, each, signal.signal(each, interrupt))
        yield


class Driver:
    def __init__(self, options: Options, terminal: Terminal) -> None:
        self.progress = Progress(terminal.log)
        self._options, self._terminal, self._interrupted = options, terminal, False

    def work(self, job: Callable[[], Result]) -> Result:
        try:
            with watched(self.progress):
                return job()
        except Interrupted as stop:
            self._interrupted = True
            result: Result = stop.result
            return result
        except StoppedAtOnce as stop:
            if self.progress.run is None:
                raise
            resume = command(self._options, "resume", self.progress.run)
            raise StoppedAtOnce(f"{stop} To go on: {resume}") from None

    def conclude(self, result: Result) -> int:
        """Put each review to the person, if one is there, and then show how the run stands."""
        left_for_later = False
        while result.status == "awaiting_review" and self._terminal.interactive and not self._interrupted:
            if not (later := self._review(result)):
                left_for_later = True
                break
            result = later
        show_ending(self._terminal.out, result, self._options, seen_review=left_for_later)
        self._terminal.send_json(result.brief())
        return DONE if result.status == "finished" else WAITING

    def _review(self, waiting: Result) -> Result | None:
        run = stored_run(self._options, waiting.run, on_event=self.progress)
        conversation = Conversation(self._terminal.log, waiting)
        while decision := conversation.decide():
            try:
                return self.work(partial(run.resume, decision))
            except InputError as refusal:
                now = run.result()
                if now.status != "awaiting_review":
                    raise
                self._terminal.log.say(str(refusal), "red")
                if now.review != waiting.review:  # someone else has answered it
                    return now
        return None
