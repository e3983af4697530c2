"""The data service: what is in force, who may call it, and what was called."""
