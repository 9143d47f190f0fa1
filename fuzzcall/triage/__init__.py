"""From a failing case to a minimal finding."""
