"""A whole installation under load, while its processes are killed and its databases restarted."""
