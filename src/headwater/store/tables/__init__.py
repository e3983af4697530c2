"""The store's schema. A change here needs a migration, and `REVISION` must name it."""

from headwater.store.tables.access import credentials, grants, members, roles, users
from headwater.store.tables.alerts import channel_gates, deliveries
from headwater.store.tables.base import ROOT, Instant, Prose, metadata
from headwater.store.tables.definitions import (
    audit,
    connection_tests,
    folders,
    resources,
    script_logs,
    search_texts,
    secrets,
    uses,
    versions,
)
from headwater.store.tables.replicating import (
    captures,
    dirty_changes,
    replicated_tables,
    replication_logs,
    replications,
)
from headwater.store.tables.running import (
    active_runs,
    checkpoints,
    dirty_rows,
    dirty_writes,
    run_events,
    run_logs,
    run_outcomes,
    run_steps,
    runs,
    workers,
)
from headwater.store.tables.scheduling import backfills, failing_tasks, group_events, timers
from headwater.store.tables.streaming import stream_logs, stream_starts, streams

REVISION = "0011"

__all__ = [
    "REVISION",
    "ROOT",
    "Instant",
    "Prose",
    "active_runs",
    "audit",
    "backfills",
    "captures",
    "channel_gates",
    "checkpoints",
    "connection_tests",
    "credentials",
    "deliveries",
    "dirty_changes",
    "dirty_rows",
    "dirty_writes",
    "failing_tasks",
    "folders",
    "grants",
    "group_events",
    "members",
    "metadata",
    "replicated_tables",
    "replication_logs",
    "replications",
    "resources",
    "roles",
    "run_events",
    "run_logs",
    "run_outcomes",
    "run_steps",
    "runs",
    "script_logs",
    "search_texts",
    "secrets",
    "stream_logs",
    "stream_starts",
    "streams",
    "timers",
    "users",
    "uses",
    "versions",
    "workers",
]
