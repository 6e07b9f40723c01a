"""The paper's experiments, on Evoke's public API. See docs/paper.md."""
