"""Logical types, dialects and parameter substitution. Pure."""
