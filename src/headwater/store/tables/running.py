"""Runs, and all that they leave."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    String,
    Table,
    Text,
    text,
)

from headwater.store.tables.base import SERIAL, Instant, Prose, metadata, owner, where_given

_UNSTORED = text("resource_id IS NULL")
runs = Table(
    "runs",
    metadata,
    Column("id", String(36), primary_key=True),
    Column("name", String(128), nullable=False),
    Column("resource_id", String(36), ForeignKey("resources.id", ondelete="SET NULL")),
    Column("version", Integer),
    Column("definition", JSON, nullable=False),
    Column("parameters", JSON, nullable=False),
    Column("status", String(16), nullable=False),
    Column("host", String(255), nullable=False),
    Column("pid", Integer, nullable=False),
    Column("started_at", Instant, nullable=False),
    Column("finished_at", Instant),
    Column("error", Prose),
    Column("started_by", String(128)),
    Column("stop_wanted_by", String(128)),
    # What a worker needs to start it. It is removed once the run has ended and is settled.
    Column("request", JSON(none_as_null=True)),
    Column("business_time", Instant),
    Column("parent_run_id", String(36)),
    Column("trigger", String(16), nullable=False, server_default="manual"),
    Column("trigger_id", String(36)),
    Column("retry_of", String(36)),
    Column("attempt", Integer, nullable=False, server_default="1"),
    Column("queued_at", Instant),
    # The parameters and the part that were asked for, for a retry.
    Column("given", JSON(none_as_null=True)),
    # A SHA-256 of its starter and their idempotency key.
    Column("key", String(64)),
    # Until it is met, or has been reported as missed.
    Column("deadline", Instant),
    where_given("parent_run_id", "started_at"),
    where_given("trigger_id", "started_at"),
    where_given("retry_of"),
    where_given("key", unique=True),
    where_given("deadline"),
    Index(None, "started_at"),
    Index(None, "status", "started_at"),
    Index(None, "resource_id", "started_at"),
    Index(None, "started_by", "started_at", sqlite_where=_UNSTORED, postgresql_where=_UNSTORED),
)

# A run has a row here from when it is asked for until all that follows from its end is done. Every change
# of its state goes through this row first.
active_runs = Table(
    "active_runs",
    metadata,
    owner("runs", "run_id", key=True),
    Column("state", String(16), nullable=False),
    Column("resource_id", String(36)),
    Column("backfill_id", String(36)),
    Column("priority", Integer, nullable=False),
    Column("place", Instant, nullable=False),
    Column("overlap", String(16), nullable=False),
    # Between spaces.
    Column("connection_ids", Text, nullable=False),
    Column("not_before", Instant),
    Column("lease_until", Instant),
    Column("worker_id", String(36)),
    # Among which processes its `pid` means something.
    Column("machine", String(255)),
    # By this its process learns whether a commit that got no answer went through.
    Column("last_flush", Integer, nullable=False),
    Index(None, "state"),
    Index(None, "resource_id"),
)

# What each step that succeeded passed on, so that a retry need not run it again.
run_outcomes = Table(
    "run_outcomes",
    metadata,
    owner("runs", "run_id", key=True),
    Column("step", String(128), primary_key=True),
    Column("outcome", JSON, nullable=False),
)

workers = Table(
    "workers",
    metadata,
    Column("id", String(36), primary_key=True),
    Column("host", String(255), nullable=False),
    Column("pid", Integer, nullable=False),
    Column("version", String(64), nullable=False),
    Column("slots", Integer, nullable=False),
    Column("max_runs", Integer, nullable=False),
    Column("draining", Boolean, nullable=False),
    Column("started_at", Instant, nullable=False),
    Column("seen_at", Instant, nullable=False),
    Column("lease_until", Instant, nullable=False),
)

# One for each schedule, event schedule and calendar in force, and one for each group that has set times.
run_steps = Table(
    "run_steps",
    metadata,
    owner("runs", "run_id", key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("name", String(128), nullable=False),
    Column("type", String(64), nullable=False),
    Column("status", String(16), nullable=False),
    Column("started_at", Instant),
    Column("finished_at", Instant),
    Column("rows_read", BigInteger, nullable=False),
    Column("rows_written", BigInteger, nullable=False),
    Column("bytes_read", BigInteger, nullable=False),
    Column("dirty_rows", BigInteger, nullable=False),
    Column("error", Prose),
    Column("lineage", JSON(none_as_null=True)),
    Column("rows_expected", BigInteger),
    Column("loop", String(128)),
    Column("turns", BigInteger),
    Column("turns_expected", BigInteger),
    Column("table_changes", Prose),
)

run_logs = Table(
    "run_logs",
    metadata,
    Column("id", SERIAL, primary_key=True),
    owner("runs", "run_id", key=False),
    Column("step", String(128), nullable=False),
    Column("time", Instant, nullable=False),
    Column("level", String(8), nullable=False),
    Column("message", Prose, nullable=False),
    Index(None, "run_id", "id"),
)

run_events = Table(
    "run_events",
    metadata,
    Column("id", SERIAL, primary_key=True),
    owner("runs", "run_id", key=False),
    Column("event", JSON, nullable=False),
    Index(None, "run_id", "id"),
)

dirty_rows = Table(
    "dirty_rows",
    metadata,
    Column("id", SERIAL, primary_key=True),
    owner("runs", "run_id", key=False),
    Column("step", String(128), nullable=False),
    Column("table_id", Prose, nullable=False),
    Column("place", Prose, nullable=False),
    Column("column_name", Prose),
    Column("cause", Prose, nullable=False),
    Column("row_values", JSON, nullable=False),
    # The write that refused it, if it got to one, and its place among the dirty rows of that.
    Column("write_id", String(36)),
    Column("number", BigInteger),
    # What about the row itself stands in the way of a replay.
    Column("hindrance", String(16)),
    Column("state", String(16), nullable=False, server_default="open"),
    Column("corrections", JSON(none_as_null=True)),
    Column("changed_by", String(128)),
    Column("changed_at", Instant),
    Column("replay_run_id", String(36)),
    Column("replay_column", Prose),
    Column("replay_cause", Prose),
    Index(None, "run_id", "id"),
    Index(None, "write_id", "number", unique=True),
)

# Each write that set rows aside, as its step bound it.
dirty_writes = Table(
    "dirty_writes",
    metadata,
    Column("id", String(36), primary_key=True),
    owner("runs", "run_id", key=False),
    Column("step", String(128), nullable=False),
    Column("connection_name", String(128), nullable=False),
    Column("connection_id", String(36)),
    Column("succeeded", Boolean, nullable=False),
    Column("binding", JSON, nullable=False),
    Index(None, "run_id"),
)

# The outbox. It refers to nothing, so that a record outlives its run and its channel.
checkpoints = Table(
    "checkpoints",
    metadata,
    Column("target", String(64), primary_key=True),
    Column("name", String(255), primary_key=True),
    Column("state", Text, nullable=False),
)
