"""The databases behind connections: their tables, and a console. `view` reads data, and `run` changes it."""
