"""SSH hosts, and tunnels through them."""
