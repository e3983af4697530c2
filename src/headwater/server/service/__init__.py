"""The data service over HTTP."""
