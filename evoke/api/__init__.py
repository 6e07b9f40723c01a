"""The public API. Import its names from `evoke`."""
