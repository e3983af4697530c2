"""The `shell`, `python` and `bat` steps."""
