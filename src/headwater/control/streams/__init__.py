"""Streams as runs and as leased services."""
