"""The use cases of the platform: applying definitions, and runs with their step graphs."""
