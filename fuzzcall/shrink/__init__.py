"""`fuzzcall shrink`: from a given input to a minimal finding."""
