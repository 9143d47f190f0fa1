"""When a mismatch is not the engine's fault: the classes `format` and `policy`."""
