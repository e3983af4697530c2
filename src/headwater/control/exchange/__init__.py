"""Lineage from and for other tools: events in and out, the replay collector, and pushed SQL."""
