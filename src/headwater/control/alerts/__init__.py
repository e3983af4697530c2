"""Alerts and messages: the outbox, the courier that empties it, and the `notify` step."""
