"""Who may do what: users, roles, grants, sessions and tokens."""
