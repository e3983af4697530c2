"""PostgreSQL: COPY in both directions."""
