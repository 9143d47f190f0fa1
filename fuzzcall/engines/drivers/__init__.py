"""Drivers: each calls one engine's chat handler, inside a worker."""
