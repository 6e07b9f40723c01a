"""Reads a user's examples, however they were saved, into rows."""

from evoke.tasks.data.dataset import Dataset, load

__all__ = ["Dataset", "load"]
