"""What a run is doing now: a live view on a terminal, and plain lines anywhere else."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner

from evoke.cli.terminal import Screen, plain
from evoke.cli.views.plan import show_plan
from evoke.cli.views.words import duration, spending
from evoke.state import events
from evoke.state.scores import Usage
from evoke.state.settings import Settings

QUIET_SECONDS = 15
"""The longest that piped progress stays silent while calls are answered or retried."""
FEWEST_TIMED_CALLS = 10


class Progress:
    """An event listener. It runs on the run's own thread, so for most events it only takes note."""

    def __init__(self, screen: Screen) -> None:
        self.run: str | None = None
        self._screen, self._live = screen, screen.console.is_interactive
        self._spinner = Spinner("line")
        self._step, self._best, self._wait = "starting", "", ""
        self._usage, self._expected = Usage(), 0
        self._limits: Settings | None = None
        self._first_answer: tuple[float, int] | None = None
        self._wait_ends, self._wait_said, self._said = 0.0, -float("inf"), time.monotonic()

    def expect(self, step: str, calls: int, limits: Settings | None = None) -> None:
        self._step, self._expected, self._limits, self._first_answer = step, calls, limits, None

    @contextmanager
    def shown(self) -> Iterator[None]:
        live = Live(console=self._screen.console, get_renderable=self._view, transient=True, refresh_per_second=4)
        with live if self._live else nullcontext():
            yield

    def __call__(self, event: events.Event) -> None:
        now = time.monotonic()
        match event:
            case events.Answered():
                self._usage = event.usage
                self._first_answer = self._first_answer or (now, event.usage.calls)
                if not self._live and now - self._said > QUIET_SECONDS:
                    self._say(f"{self._step}: {self._figures()}")
            case events.Started():
                if self.run is None:
                    show_plan(self._screen, event.plan, event.run, event.usage)
                    self._screen.say()
                self.run, self._usage = event.run, event.usage
                self.expect("starting", event.plan.estimate.calls, event.plan.settings)
            case events.NodeStarted():
                self._step = f"round {event.round}, " * (event.round > 0) + event.node.replace("_", " ")
            case events.RoundFinished(summary=summary):
                score = "" if summary.score is None else f" at {summary.score:.1%} on training rows"
                self._best = f"best {summary.best}{score}"
                self._say(f"round {summary.round}: {self._best}; {spending(summary.usage)}")
            case events.Waiting():
                self._wait, self._wait_ends = event.cause, max(self._wait_ends, now + event.seconds)
                if not self._live and now - self._wait_said > QUIET_SECONDS:
                    self._wait_said = now
                    self._say(self._waiting())
            case events.Notice():
                self._say(event.text)

    def _say(self, line: str) -> None:
        self._said = time.monotonic()
        self._screen.say(line)

    def _waiting(self) -> str:
        return f"retrying in {duration(self._wait_ends - time.monotonic())}: {self._wait}"

    def _total_calls(self) -> int:
        """The estimate until the run has outlasted it, and then the cap."""
        cap = self._limits.max_calls if self._limits else None
        return self._expected if self._usage.calls < self._expected else cap or 0

    def _figures(self) -> str:
        figures, left = spending(self._usage, self._limits), self._total_calls() - self._usage.calls
        since, calls = self._first_answer or (0, self._usage.calls)
        if left > 0 and (timed := self._usage.calls - calls) >= FEWEST_TIMED_CALLS:
            figures += f"; about {duration((time.monotonic() - since) * left / timed)} left"
        return figures

    def _view(self) -> RenderableType:
        self._spinner.update(text=plain("; ".join(filter(None, (self._step, self._best))), "bold"))
        bar = ProgressBar(total=self._total_calls() or None, completed=self._usage.calls, width=40)
        waiting = [plain(self._waiting(), "yellow")] if time.monotonic() < self._wait_ends else []
        return Group(self._spinner, bar, plain(""), plain(self._figures()), *waiting)
