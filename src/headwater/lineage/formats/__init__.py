"""Ways to print the lineage of scripts. Each takes files with their lineage, and gives lines."""
