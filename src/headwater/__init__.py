"""Headwater: data integration with column lineage on every run."""
