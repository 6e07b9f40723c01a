"""The one way to a model: concurrency, retries, budget and journal look-up."""
