"""What other tools have sent of lineage, and the events that wait to go to them."""

from sqlalchemy import Boolean, Column, Index, Integer, LargeBinary, String, Table

from headwater.store.tables.base import SERIAL, Instant, Prose, lease, metadata

# What the events of each of a job's latest runs add up to.
reported_runs = Table(
    "reported_runs",
    metadata,
    Column("task_id", String(36), primary_key=True),
    Column("run_id", String(36), primary_key=True),
    Column("started_at", Instant, nullable=False),
    Column("state", String(16)),
    Column("weight", Integer, nullable=False),
    Column("is_in_graph", Boolean, nullable=False),
    Column("heard_at", Instant, nullable=False),
    Column("document", LargeBinary, nullable=False),
    Index(None, "heard_at"),
)

# The collector's tasks. Its callers keep their ids as numbers.
replayed_jobs = Table(
    "replayed_jobs",
    metadata,
    Column("id", SERIAL, primary_key=True),
    Column("task_id", String(36), nullable=False),
    Column("digest", String(32), nullable=False),
    Column("time", Instant, nullable=False),
    Column("document", LargeBinary, nullable=False),
    Index(None, "task_id", "digest", unique=True),
    sqlite_autoincrement=True,
)

# An event is added in the transaction that records what it tells of, once for each transport.
event_outbox = Table(
    "event_outbox",
    metadata,
    Column("id", SERIAL, primary_key=True),
    Column("transport_id", String(36), nullable=False),
    Column("time", Instant, nullable=False),
    Column("job", String(32), nullable=False),
    Column("is_refused", Boolean, nullable=False),
    Column("document", LargeBinary, nullable=False),
    Index(None, "transport_id", "is_refused", "id"),
    Index(None, "time"),
    sqlite_autoincrement=True,
)

# Whoever holds a transport's lease sends its events.
event_transports = Table(
    "event_transports",
    metadata,
    Column("id", String(36), primary_key=True),
    Column("name", Prose, nullable=False),
    Column("mark", String(36), nullable=False),
    Column("failures", Integer, nullable=False),
    Column("not_before", Instant),
    Column("sent_at", Instant),
    Column("error", Prose),
    Column("error_at", Instant),
    Column("dropped", SERIAL, nullable=False),
    *lease(),
)

# Each START that has had no end, so that one can be made for it if its process is lost.
open_events = Table(
    "open_events",
    metadata,
    Column("run_id", String(36), primary_key=True),
    Column("owner", String(36), nullable=False),
    Column("replication_id", String(36)),
    Column("document", LargeBinary, nullable=False),
    Index(None, "owner"),
)
