"""Rows that resist every edit."""

from collections import Counter

from evoke.state.search import Search

TRIES = 3
"""A row that has been put before the author this often is left alone: its label may be wrong."""


def times_tried(search: Search) -> Counter[int]:
    """In how many rounds an edit was written for each row."""
    pairs = {
        (each.round, row) for each in search.candidates.values() if each.origin == "author" for row in each.hard_rows
    }
    return Counter(row for _, row in pairs)


def suspects(search: Search) -> list[int]:
    """Rows that every prompt measured on them has failed, though one was written for them."""
    measured: Counter[int] = Counter()
    passed = set()
    for scores in search.scores.values():
        measured.update(scores.keys())
        passed |= {row for row, score in scores.items() if score > 0}
    return sorted(row for row in times_tried(search) if measured[row] >= TRIES and row not in passed)
