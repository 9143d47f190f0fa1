"""A finding's regression test, for the engine's own suite."""
