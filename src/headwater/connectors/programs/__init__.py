"""Runs users' programs on a host. A wrapper there starts each, and ends it when its caller hangs up."""
