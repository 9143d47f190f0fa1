"""Spending a budget over targets. Emits events and prints nothing."""
