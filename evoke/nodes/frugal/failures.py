"""Rows that resist every edit."""

from collections import Counter

from evoke.state.search import Search

TRIES = 3
"""A row that has been put before the author this often is left alone: its label may be wrong."""
GOOD = 2 / 3
"""The failures of a prompt that scores less say more about the prompt than about the labels."""


def times_tried(search: Search) -> Counter[int]:
    """In how many rounds an edit was written for each row."""
    pairs = {
        (each.round, row) for each in search.candidates.values() if each.origin == "author" for row in each.hard_rows
    }
    return Counter(row for _, row in pairs)


def suspects(search: Search) -> list[int]:
    """Rows that every prompt measured on them has failed, though several rounds have written one for them."""
    found = []
    for row in sorted(row for row, times in times_tried(search).items() if times > 1):
        measured = search.get([key for key, scores in search.scores.items() if row in scores])
        failed = len(measured) >= TRIES and not any(search.scores[each.id][row] for each in measured)
        if failed and any((each.score or 0) >= GOOD for each in measured):
            found.append(row)
    return found
