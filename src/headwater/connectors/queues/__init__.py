"""The queues that receiving APIs fill."""
