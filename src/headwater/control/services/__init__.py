"""What the leased services, replications and streams, have in common."""
