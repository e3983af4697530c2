"""Answers the calls of an API from its database."""
