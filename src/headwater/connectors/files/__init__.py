"""Files as tables: their formats, sets of them, and archives. `storage` brings those that lie elsewhere."""
