"""The `dataflow` step: its nodes compile to one plan, which DuckDB executes and lineage reads."""
