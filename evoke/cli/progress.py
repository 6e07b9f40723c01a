"""What a run is doing now: a live view on a terminal, and plain lines anywhere else."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Group, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table

from evoke.cli.terminal import Screen, plain
from evoke.cli.views.plan import show_plan
from evoke.cli.views.words import duration, spending
from evoke.state import events
from evoke.state.scores import Usage
from evoke.state.settings import Settings

QUIET_SECONDS = 15
"""The longest that piped progress stays silent while calls are answered or retried."""
LEAST_TIMED_SHARE = 0.03
"""Of the work. Any less gives a time left that jumps about."""
DOING = {
    "baseline": "getting a starting point",
    "selector": "finding hard rows",
    "author": "writing candidates",
    "reviewer": "rating candidates",
    "evaluator": "measuring candidates",
    "verdict": "measuring on held-out rows",
}


class Progress:
    """An event listener. It runs on the run's own thread, so for most events it only takes note."""

    def __init__(self, screen: Screen) -> None:
        self.run: str | None = None
        self._screen, self._live = screen, screen.console.is_interactive
        self._spinner = Spinner("line" if screen.console.options.ascii_only else "dots", style="cyan")
        self._step, self._best, self._wait = "starting", "", ""
        self._usage, self._expected = Usage(), 0
        self._limits: Settings | None = None
        self._first_answer: tuple[float, Usage] | None = None
        self._wait_ends, self._wait_said, self._said = 0.0, -float("inf"), time.monotonic()

    def expect(self, step: str, calls: int, limits: Settings | None = None) -> None:
        self._step, self._expected, self._limits, self._first_answer = step, calls, limits, None

    @contextmanager
    def shown(self) -> Iterator[None]:
        live = Live(console=self._screen.console, get_renderable=self._view, transient=True, refresh_per_second=6)
        with live if self._live else nullcontext():
            yield

    def __call__(self, event: events.Event) -> None:
        now = time.monotonic()
        match event:
            case events.Answered():
                self._usage = event.usage
                self._first_answer = self._first_answer or (now, event.usage)
                if not self._live and now - self._said > QUIET_SECONDS:
                    figures = filter(None, (self._step, spending(self._usage, self._limits), self._time_left()))
                    self._say("; ".join(figures))
            case events.Started():
                if self.run is None:
                    show_plan(self._screen, event.plan, event.run, event.usage)
                    self._screen.say()
                self.run, self._usage = event.run, event.usage
                self.expect("starting", event.plan.estimate.calls, event.plan.settings)
            case events.NodeStarted() if event.node in DOING:  # the others take no time
                in_round = event.round > 0 and event.node != "verdict"
                self._step = f"round {event.round}, " * in_round + f"{event.node}: {DOING[event.node]}"
            case events.RoundFinished(summary=summary) if summary.round or summary.score is not None:
                score = "" if summary.score is None else f", {summary.score:.1%} on {summary.rows:,} training rows"
                self._best = f"{summary.best}{score}"
                self._say(f"round {summary.round}: best {self._best}; {spending(summary.usage)}")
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

    def _share(self, usage: Usage) -> float:
        """How far `usage` is toward the nearest end: a cap, or the estimate until the run outlasts it."""
        ends: list[tuple[float | None, float | None]] = []
        if self._usage.calls <= self._expected:
            ends += [(usage.calls, self._expected)]
        if caps := self._limits:
            ends += [(usage.calls, caps.max_calls), (usage.tokens, caps.max_tokens), (usage.cost, caps.max_cost)]
        return max(((spent or 0) / end for spent, end in ends if end), default=0)

    def _time_left(self) -> str:
        since, then = self._first_answer or (0, self._usage)
        share = self._share(self._usage)
        if share >= 1 or (timed := share - self._share(then)) < LEAST_TIMED_SHARE:
            return ""
        return f"about {duration((time.monotonic() - since) * (1 - share) / timed)} left"

    def _view(self) -> RenderableType:
        self._spinner.update(text=plain(self._step, "bold"))
        if not self._expected:
            return self._spinner
        bar = Table.grid(padding=(0, 2))
        filled = ProgressBar(1, self._share(self._usage), width=40, complete_style="cyan", finished_style="cyan")
        bar.add_row(filled, plain(self._time_left(), "dim"))
        lines: list[RenderableType] = [bar, plain(spending(self._usage, self._limits))]
        if self._best:
            lines.append(plain(f"best so far: {self._best}"))
        if time.monotonic() < self._wait_ends:
            lines.append(plain(self._waiting(), "yellow"))
        return Group(self._spinner, Padding(Group(*lines), (0, 0, 0, 2), expand=False))
