"""DuckDB files, through Arrow in both directions. Dataflows use the same types and client."""
