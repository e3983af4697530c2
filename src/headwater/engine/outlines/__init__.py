"""The lineage of what is not running: of definitions, and of the views in databases. Nothing is changed."""
