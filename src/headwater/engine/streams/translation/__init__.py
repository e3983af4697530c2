"""Nodes as Flink SQL that gives the rows which DuckDB would. What has no such form is refused."""
