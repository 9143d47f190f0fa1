"""Fetching, building and caching what fuzzcall does not ship."""
