"""Code that runs in a worker, under the engine's own interpreter."""
