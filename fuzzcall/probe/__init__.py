"""Measuring a live deployment with its real model."""
