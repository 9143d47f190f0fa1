"""The APIs that an engine is asked through. Each module writes requests and reads responses."""
