"""Procedural SQL: routines, blocks, variables, cursors and SQL in strings."""
