"""Formats that their vendor defines in code instead of a chat template."""
