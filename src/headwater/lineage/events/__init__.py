"""Reads the OpenLineage events of other tools."""
