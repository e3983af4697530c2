"""The lineage graph, and the queue that feeds it."""

from sqlalchemy import JSON, Boolean, Column, ForeignKey, Index, Integer, LargeBinary, String, Table, Text

from headwater.store.tables.base import SERIAL, Instant, Prose, metadata, owner

# An entry is added in the transaction of its cause, and removed in the one that carries it out.
lineage_queue = Table(
    "lineage_queue",
    metadata,
    Column("id", SERIAL, primary_key=True),
    Column("time", Instant, nullable=False),
    Column("action", String(16), nullable=False),
    Column("task_id", String(36), nullable=False),
    Column("part_id", String(32)),
    Column("version", Integer),
    Column("document", LargeBinary),
    # A number that came twice could pass for an entry that is being worked on.
    sqlite_autoincrement=True,
)

# Whatever has lineage. One that is stored has its resource's id, and goes by that one's name.
lineage_tasks = Table(
    "lineage_tasks",
    metadata,
    Column("id", String(36), primary_key=True),
    Column("kind", String(32), nullable=False),
    Column("name", Prose, nullable=False),
    Column("search_text", Prose, nullable=False),
    Column("is_stored", Boolean, nullable=False),
    # Of one that was run from a file or a command. Others that are not stored came from other tools.
    Column("started_by", String(128)),
    Column("status", String(16)),
    Column("status_at", Instant),
)

# One plan: of a step, a table of a sync or a replication, a job, a view or a file.
lineage_parts = Table(
    "lineage_parts",
    metadata,
    Column("id", String(32), primary_key=True),
    owner("lineage_tasks", "task_id", key=False),
    Column("name", Prose, nullable=False),
    Column("origin", String(16), nullable=False),
    Column("version", Integer),
    Column("run_id", String(36)),
    Column("time", Instant, nullable=False),
    Column("status", String(16), nullable=False),
    Column("digest", String(32), nullable=False),
    Index(None, "task_id"),
    Index(None, "status", "id"),
)


def _part() -> Column[str]:
    return Column("part_id", String(32), ForeignKey("lineage_parts.id", ondelete="CASCADE"), primary_key=True)


# The three tables after this one are made from these.
lineage_plans = Table("lineage_plans", metadata, _part(), Column("document", LargeBinary, nullable=False))

# A row has all the edges between two tables, since a walk's time goes by the rows that it reads.
lineage_links = Table(
    "lineage_links",
    metadata,
    _part(),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("source", String(32), nullable=False),
    Column("target", String(32), nullable=False),
    Column("link", Text, nullable=False),
    Index(None, "source"),
    Index(None, "target"),
)

lineage_mentions = Table(
    "lineage_mentions",
    metadata,
    _part(),
    Column("table_id", String(32), primary_key=True),
    Column("writes", Boolean, nullable=False),
    Column("columns", JSON, nullable=False),
    Index(None, "table_id"),
)

lineage_tables = Table(
    "lineage_tables",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("instance", Prose, nullable=False),
    Column("name", Prose, nullable=False),
    Column("stem", Prose, nullable=False),
    Column("search_text", Prose, nullable=False),
    Column("column_text", Prose, nullable=False),
    Column("columns", JSON, nullable=False),
    Index(None, "stem"),
)

# What each connection says of its instance, as the graph has taken it in.
lineage_claims = Table(
    "lineage_claims",
    metadata,
    Column("connection_id", String(36), primary_key=True),
    Column("claim", JSON, nullable=False),
    Column("views_at", Instant, nullable=False),
    Column("views_digest", String(64)),
)

# By their tables' names, so that they outlive the graph.
column_tags = Table(
    "column_tags",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("tag", String(64), nullable=False),
    Column("instance", Prose, nullable=False),
    Column("table_name", Prose, nullable=False),
    Column("column_name", Prose, nullable=False),
    Column("tagged_by", String(128), nullable=False),
    Column("tagged_at", Instant, nullable=False),
)
