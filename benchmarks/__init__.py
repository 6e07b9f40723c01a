"""Measurements of Evoke and its rivals. They are not part of the installed package."""
