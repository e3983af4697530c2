"""Workflows, syncs, streams and checks are tasks: they share their names, so a name can start one."""

TASK = "task"
"""Stands for a kind in a reference or a search."""
TASK_KINDS = ("workflow", "sync", "stream", "check")
RUNNING_KINDS = (*TASK_KINDS, "replication")
"""Those that send lineage events."""
TRACED_KINDS = (*RUNNING_KINDS, "api", "app")
"""Those that have lineage."""
JOB = "job"
"""The name of a stream's one step."""


def family_of(kind: str) -> str:
    """Within which a name is unique, and by which others refer to it."""
    return TASK if kind in TASK_KINDS else kind


def kinds_in(family: str) -> tuple[str, ...]:
    return TASK_KINDS if family == TASK else (family,)
