"""The lineage graph: what feeds it, and what can be asked of it."""
