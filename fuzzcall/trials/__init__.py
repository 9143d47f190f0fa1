"""Running a case on a target, and judging what comes back."""
