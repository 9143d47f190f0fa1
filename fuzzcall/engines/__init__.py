"""Running an engine's real code on scripted tokens."""
