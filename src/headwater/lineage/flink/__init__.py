"""The front end for the trees of Flink's own planner."""
