"""One lifecycle for every kind of resource. Nothing here knows a kind, but `in_force`."""
