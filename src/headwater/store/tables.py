"""The store's schema. A change here needs a migration, and `REVISION` must name it."""

import re
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    text,
)

REVISION = "0008"
ROOT = "root"
"""The id of the folder that holds all others."""


class Instant(TypeDecorator[datetime]):
    """Kept in UTC with no zone, which every database returns unchanged."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Prose(TypeDecorator[str]):
    """Text that may quote users' data. PostgreSQL holds no NUL, and no database half a surrogate pair."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> str | None:
        return value and _UNSTORABLE.sub(lambda found: ascii(found[0])[1:-1], value)


_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)
_SERIAL = BigInteger().with_variant(Integer, "sqlite")


def _owner(table: str, name: str, *, key: bool) -> Column[str]:
    return Column(
        name, String(36), ForeignKey(f"{table}.id", ondelete="CASCADE"), primary_key=key, nullable=False
    )


folders = Table(
    "folders",
    metadata,
    Column("id", String(36), primary_key=True),
    Column("parent_id", String(36), ForeignKey("folders.id")),
    Column("name", String(128), nullable=False),
    Column("description", Prose, nullable=False),
    Column("position", Integer, nullable=False),
    UniqueConstraint("parent_id", "name"),
)

_LIVE = text("deleted_at IS NULL")
resources = Table(
    "resources",
    metadata,
    Column("id", String(36), primary_key=True),
    Column("kind", String(32), nullable=False),
    Column("name", String(128), nullable=False),
    Column("draft", JSON, nullable=False),
    Column("deployed_version", Integer),
    Column("updated_at", Instant, nullable=False),
    # NULL for one in the recycle bin whose folder was deleted after it.
    Column("folder_id", String(36), ForeignKey("folders.id", ondelete="SET NULL")),
    Column("position", Integer, nullable=False),
    Column("description", Prose, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("edited", Boolean, nullable=False),
    Column("latest_version", Integer),
    Column("has_changes", Boolean, nullable=False),
    Column("offline", Boolean, nullable=False),
    Column("deployed_control", JSON(none_as_null=True)),
    Column("deployed_before", JSON(none_as_null=True)),
    Column("created_at", Instant, nullable=False),
    Column("created_by", String(128), nullable=False),
    Column("updated_by", String(128), nullable=False),
    Column("deleted_at", Instant),
    Column("deleted_by", String(128)),
    Column("deleted_from", Prose),
    # The draft's, for a kind that has types.
    Column("type", String(64)),
    Column("deployed_at", Instant),
    Column("deployed_by", String(128)),
    Index(None, "kind", "name", unique=True, sqlite_where=_LIVE, postgresql_where=_LIVE),
    Index(None, "folder_id", "position"),
    Index(None, "updated_at"),
)

# Names and descriptions, case-folded here because the two databases fold differently. A table so narrow
# is read whole in about a millisecond for each 10,000 rows.
search_texts = Table(
    "search_texts",
    metadata,
    _owner("resources", "resource_id", key=True),
    Column("text", Prose, nullable=False),
)

versions = Table(
    "versions",
    metadata,
    _owner("resources", "resource_id", key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("definition", JSON, nullable=False),
    Column("published_at", Instant, nullable=False),
    Column("published_by", String(128), nullable=False),
    Column("message", Prose, nullable=False),
)

# Which resources each version names. The draft is version 0.
uses = Table(
    "uses",
    metadata,
    _owner("resources", "resource_id", key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("kind", String(32), primary_key=True),
    Column("name", String(128), primary_key=True),
    Index(None, "kind", "name"),
)

# It refers to nothing, so that it outlives what it is about.
audit = Table(
    "audit",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    Column("time", Instant, nullable=False),
    Column("actor", String(128), nullable=False),
    Column("action", String(32), nullable=False),
    Column("subject_id", String(36), nullable=False),
    Column("kind", String(32), nullable=False),
    Column("name", Prose, nullable=False),
    Column("detail", Prose, nullable=False),
    Index(None, "subject_id", "id"),
    Index(None, "actor", "subject_id"),
    Index(None, "actor", "id"),
    Index(None, "kind", "id"),
)

# Outside the versions, so that going back to one never restores an old password.
secrets = Table(
    "secrets",
    metadata,
    _owner("resources", "resource_id", key=True),
    # A SHA-256 of `Resource.audience()`.
    Column("audience", String(64), primary_key=True),
    Column("field", String(64), primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
    # It was given in an edit, so no file has it.
    Column("edited", Boolean, nullable=False),
)

# The last one of each.
connection_tests = Table(
    "connection_tests",
    metadata,
    _owner("resources", "resource_id", key=True),
    Column("time", Instant, nullable=False),
    Column("actor", String(128), nullable=False),
    Column("passed", Boolean, nullable=False),
    Column("message", Prose, nullable=False),
)

# The last one of each.
script_logs = Table(
    "script_logs",
    metadata,
    _owner("resources", "resource_id", key=True),
    Column("time", Instant, nullable=False),
    Column("actor", String(128), nullable=False),
    Column("log", JSON, nullable=False),
)

users = Table(
    "users",
    metadata,
    Column("id", String(36), primary_key=True),
    Column("name", String(128), nullable=False, unique=True),
    Column("full_name", Prose, nullable=False),
    # In the PHC format, which names its algorithm and costs.
    Column("password_hash", String(255), nullable=False),
    Column("disabled", Boolean, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("signed_in_at", Instant),
    Column("email", String(254)),
)

roles = Table(
    "roles",
    metadata,
    Column("id", String(36), primary_key=True),
    Column("name", String(128), nullable=False, unique=True),
    Column("description", Prose, nullable=False),
    Column("permissions", JSON, nullable=False),
)

members = Table(
    "members", metadata, _owner("users", "user_id", key=True), _owner("roles", "role_id", key=True)
)

# To a user or a role; on a folder, on a connection, or with neither on every connection.
grants = Table(
    "grants",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    Column("user_id", String(36), ForeignKey("users.id", ondelete="CASCADE"), index=True),
    Column("role_id", String(36), ForeignKey("roles.id", ondelete="CASCADE"), index=True),
    Column("folder_id", String(36), ForeignKey("folders.id", ondelete="CASCADE"), index=True),
    Column("resource_id", String(36), ForeignKey("resources.id", ondelete="CASCADE"), index=True),
    Column("actions", JSON, nullable=False),
)

# Sessions, which have no name, and tokens.
credentials = Table(
    "credentials",
    metadata,
    Column("id", String(36), primary_key=True),
    _owner("users", "user_id", key=False),
    Column("name", String(128)),
    # A SHA-256 of the secret, whose prefix says its format.
    Column("digest", String(64), nullable=False, unique=True),
    Column("created_at", Instant, nullable=False),
    Column("expires_at", Instant),
    Column("used_at", Instant),
    UniqueConstraint("user_id", "name"),
)


def _where_given(column: str, *others: str, unique: bool = False) -> Index:
    given = text(f"{column} IS NOT NULL")
    return Index(None, column, *others, unique=unique, sqlite_where=given, postgresql_where=given)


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
    _where_given("parent_run_id", "started_at"),
    _where_given("trigger_id", "started_at"),
    _where_given("retry_of"),
    _where_given("key", unique=True),
    _where_given("deadline"),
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
    _owner("runs", "run_id", key=True),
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
    Index(None, "state"),
    Index(None, "resource_id"),
)

# What each step that succeeded passed on, so that a retry need not run it again.
run_outcomes = Table(
    "run_outcomes",
    metadata,
    _owner("runs", "run_id", key=True),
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
timers = Table(
    "timers",
    metadata,
    _owner("resources", "resource_id", key=True),
    Column("part", String(128), primary_key=True),
    # The first time that is not dealt with.
    Column("next_at", Instant),
    Column("look_at", Instant, index=True),
    Column("opened_at", Instant, nullable=False),
    Column("actor_name", String(128), nullable=False),
    Column("actor_id", String(36)),
    Column("problem", Prose),
)

# The ends of upstream runs, as each group of an event schedule has seen them.
group_events = Table(
    "group_events",
    metadata,
    _owner("resources", "resource_id", key=True),
    Column("part", String(128), primary_key=True),
    Column("run_id", String(36), primary_key=True),
    Column("task_id", String(36), nullable=False),
    Column("succeeded", Boolean, nullable=False),
    Column("business_time", Instant, nullable=False),
    Column("finished_at", Instant, nullable=False),
    Column("used", Boolean, nullable=False),
)

backfills = Table(
    "backfills",
    metadata,
    Column("id", String(36), primary_key=True),
    _owner("resources", "resource_id", key=False),
    Column("status", String(16), nullable=False, index=True),
    Column("plan", JSON, nullable=False),
    Column("first_time", Instant, nullable=False),
    Column("last_time", Instant, nullable=False),
    Column("total", Integer, nullable=False),
    Column("queued", Integer, nullable=False),
    Column("parallel", Integer, nullable=False),
    Column("keep_going", Boolean, nullable=False),
    Column("actor_name", String(128), nullable=False),
    Column("actor_id", String(36)),
    Column("created_at", Instant, nullable=False, index=True),
    Column("resumed_at", Instant, nullable=False),
    Column("finished_at", Instant),
    Column("error", Prose),
)

# Those whose last run failed for good.
failing_tasks = Table(
    "failing_tasks",
    metadata,
    _owner("resources", "resource_id", key=True),
    Column("since", Instant, nullable=False),
)

run_steps = Table(
    "run_steps",
    metadata,
    _owner("runs", "run_id", key=True),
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
)

run_logs = Table(
    "run_logs",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    _owner("runs", "run_id", key=False),
    Column("step", String(128), nullable=False),
    Column("time", Instant, nullable=False),
    Column("level", String(8), nullable=False),
    Column("message", Prose, nullable=False),
    Index(None, "run_id", "id"),
)

run_events = Table(
    "run_events",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    _owner("runs", "run_id", key=False),
    Column("event", JSON, nullable=False),
    Index(None, "run_id", "id"),
)

dirty_rows = Table(
    "dirty_rows",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    _owner("runs", "run_id", key=False),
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
    _owner("runs", "run_id", key=False),
    Column("step", String(128), nullable=False),
    Column("connection_name", String(128), nullable=False),
    Column("connection_id", String(36)),
    Column("succeeded", Boolean, nullable=False),
    Column("binding", JSON, nullable=False),
    Index(None, "run_id"),
)

# The outbox. It refers to nothing, so that a record outlives its run and its channel.
_PENDING = text("due_at IS NOT NULL")
deliveries = Table(
    "deliveries",
    metadata,
    Column("number", _SERIAL, primary_key=True),
    Column("id", String(36), nullable=False, unique=True),
    Column("created_at", Instant, nullable=False),
    Column("occasion", String(32), nullable=False),
    Column("title", Prose, nullable=False),
    Column("resource_id", String(36)),
    Column("run_id", String(36)),
    Column("channel", String(128), nullable=False),
    Column("channel_id", String(36)),
    Column("status", String(16), nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("queued_at", Instant, nullable=False),
    # Of the next attempt. While one is under way, that is when its lease ends.
    Column("due_at", Instant),
    Column("ended_at", Instant),
    Column("error", Prose),
    Column("envelope", JSON, nullable=False),
    Column("content", JSON, nullable=False),
    Index(None, "channel_id", "due_at", sqlite_where=_PENDING, postgresql_where=_PENDING),
    Index(None, "channel_id", "number"),
    Index(None, "status", "number"),
    Index(None, "run_id"),
    Index(None, "ended_at"),
)

# A channel sends one message at a time, and none while its gate is closed: by a lease, or by a rate limit.
channel_gates = Table(
    "channel_gates",
    metadata,
    Column("channel_id", String(36), primary_key=True),
    Column("closed_until", Instant, nullable=False),
    Column("holder", String(36)),
    # When its latest attempts ended.
    Column("recent", JSON, nullable=False),
)
