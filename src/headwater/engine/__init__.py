"""Does one piece of work: a transfer, a script or a dataflow. It never sees the store."""
