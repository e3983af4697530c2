"""Sends the OpenLineage events of runs to the transports that the settings name."""
