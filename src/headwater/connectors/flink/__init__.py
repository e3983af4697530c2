"""Flink: its programs and jars, its clusters, and its planner."""
