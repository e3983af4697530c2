"""One package for each outside system, behind the protocols in `protocols`."""
