"""What the `frugal` preset does inside the five nodes to spend less than Algorithm 1."""
