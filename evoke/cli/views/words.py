"""Figures, names and commands as short pieces of text."""

import os
import re
import shlex
import subprocess

from evoke.cli.options import Options
from evoke.state.result import Comparison, RunSummary
from evoke.state.scores import Usage
from evoke.state.settings import Settings
from evoke.state.urls import without_password


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def spending(usage: Usage, limits: Settings | None = None) -> str:
    calls, tokens, cost = (limits.max_calls, limits.max_tokens, limits.max_cost) if limits else (None, None, None)
    parts = [
        f"{usage.calls:,} of {calls:,} calls" if calls else counted(usage.calls, "call"),
        f"{usage.tokens:,} of {tokens:,} tokens" if tokens else counted(usage.tokens, "token"),
    ]
    if usage.cost or cost:
        parts.append(dollars(usage.cost or 0) + (f" of {dollars(cost)}" if cost else ""))
    if usage.retries:
        parts.append(f"{usage.retries:,} retried")
    return ", ".join(parts)


def gain(comparison: Comparison) -> str:
    low, high = (100 * end for end in comparison.interval)
    return f"{100 * (comparison.best - comparison.baseline):+.1f} points (95% interval {low:+.1f} to {high:+.1f})"


def standing(run: RunSummary) -> str:
    return run.verdict or run.status.replace("_", " ")


def lineage(run: RunSummary) -> str:
    return f"{run.parent.run}, round {run.parent.round}" if run.parent else ""


def excerpt(text: str, most: int = 160) -> str:
    """On one line."""
    line = " ".join(text.split())
    return line if len(line) <= most else line[: most - 3] + "..."


def hide_passwords(text: str) -> str:
    return re.sub(r"://\S+", lambda url: without_password(url[0]), text)


def command(options: Options, *words: str) -> str:
    """A command to paste, for the same store and cluster as this one."""
    line = ["evoke", *words]
    for name in ("store", "cluster") if words[0] in ("resume", "review") else ("store",):
        if name in options:
            value = without_password(options[name])
            line += [f"--{name}={value}"] if value.startswith("-") else [f"--{name}", value]
    return subprocess.list2cmdline(line) if os.name == "nt" else shlex.join(line)
