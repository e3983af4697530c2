"""Flink's tables for the sources and targets of Headwater's connections."""
