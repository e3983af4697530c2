"""Moves the rows of one source into one target: mapping, conversion, dirty rows and the cursor."""
