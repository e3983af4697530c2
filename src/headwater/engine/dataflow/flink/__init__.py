"""A dataflow on Flink: its sources go to the cluster as files, and its results come back as files."""
