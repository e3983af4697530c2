"""Streams: from a definition to a program, from that to a job, and the job to its end."""
