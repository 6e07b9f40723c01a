"""A run as one HTML page that needs nothing else."""

from evoke.report.page import render

__all__ = ["render"]
