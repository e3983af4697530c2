"""What the runs of checks have found."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Index, Integer, String, Table, Text

from headwater.store.tables.base import Instant, Prose, metadata, owner

checked_tables = Table(
    "checked_tables",
    metadata,
    owner("runs", "run_id", key=True),
    Column("step", String(128), primary_key=True),
    Column("position", Integer, nullable=False),
    # As in the lineage graph, so that a check in a file has a history too.
    Column("task_id", String(36), nullable=False),
    Column("is_draft", Boolean, nullable=False),
    Column("business_time", Instant, nullable=False),
    Column("checked_at", Instant, nullable=False),
    Column("verdict", String(16), nullable=False),
    Column("row_count", BigInteger),
    Column("place", JSON, nullable=False),
    Index(None, "task_id", "step", "business_time", "checked_at"),
)

checked_rules = Table(
    "checked_rules",
    metadata,
    owner("runs", "run_id", key=True),
    Column("step", String(128), primary_key=True),
    Column("label", String(128), primary_key=True),
    Column("position", Integer, nullable=False),
    Column("type", String(64), nullable=False),
    Column("verdict", String(16), nullable=False),
    # As text, since no type of number in either store holds every one exactly.
    Column("value", Text),
    Column("message", Prose, nullable=False),
    Column("failing_rows", BigInteger),
    Column("sampled_rows", Integer, nullable=False),
    Column("terms", JSON, nullable=False),
    Column("sample", JSON(none_as_null=True)),
)
