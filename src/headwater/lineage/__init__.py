"""SQL in, column lineage out. Pure."""
