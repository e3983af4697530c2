"""Measures tables: against the rules of a check, and for their profiles."""
