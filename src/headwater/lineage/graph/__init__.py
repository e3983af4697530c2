"""The lineage of many plans as one graph: its tables, the links between them, and walks along those."""
