"""HTTP: the management API and the built web app."""
