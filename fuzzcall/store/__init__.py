"""What fuzzcall reads from and writes to disk."""
