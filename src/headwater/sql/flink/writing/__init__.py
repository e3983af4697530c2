"""The generator, in layers: each class extends the one before it with one part of the grammar."""
