"""Runs: their step graphs, their records and their events."""
