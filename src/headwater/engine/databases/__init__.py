"""Looks into databases, runs the SQL of the console, and designs tables."""
