"""Data quality: checks, their rules, and the rules that tasks share."""
