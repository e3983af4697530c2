"""Sends one message through one channel: mail, a webhook or a chat service."""
