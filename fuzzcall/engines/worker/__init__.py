"""The process that hosts a driver, under the engine's own interpreter."""
