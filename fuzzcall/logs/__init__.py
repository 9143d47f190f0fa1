"""Production logs: finding the bad exchanges, and one finding for each cause."""
