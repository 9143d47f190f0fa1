"""Pure functions from replies to verdicts."""
