"""Data, splits, metrics, and the program that a prompt runs in. Knows nothing of the search."""
