"""What the processes of the data service share, and what they record."""
