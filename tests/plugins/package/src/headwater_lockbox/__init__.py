"""A package from outside Headwater. It uses only what docs/extending.md describes."""

from headwater_lockbox import boxes, shredding, top_rows

__all__ = ["boxes", "shredding", "top_rows"]
