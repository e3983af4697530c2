"""The use cases of the platform: applying definitions, runs with their step graphs, and lineage."""
