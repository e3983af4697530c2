"""Checks as tasks, their results, and profiles."""
