"""Showing events and findings as terminal text, JSON, JUnit or HTML."""
