"""fuzzcall against a plain Hypothesis loop. Run `python -m scripts.benchmark` from the checkout."""
