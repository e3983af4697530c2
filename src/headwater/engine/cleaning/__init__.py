"""Cleans text: the steps of a rule as SQL for DuckDB, and a preview of them."""
