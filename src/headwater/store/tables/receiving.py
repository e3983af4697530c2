"""What receiving APIs keep: receipts, and queues."""

from sqlalchemy import BigInteger, Column, ForeignKey, Index, Integer, LargeBinary, String, Table, Text

from headwater.store.tables.base import Instant, metadata, owner

# It refers to nothing, since a call that is under way may outlast its app.
api_receipts = Table(
    "api_receipts",
    metadata,
    Column("key", String(64), primary_key=True),
    Column("body", String(64), nullable=False),
    Column("row_count", Integer, nullable=False),
    Column("until", Instant, nullable=False),
    Index(None, "until"),
)

queues = Table(
    "queues",
    metadata,
    Column("id", String(36), primary_key=True),
    owner("resources", "connection_id", key=False),
    Column("name", String(128), nullable=False),
    Column("next_offset", BigInteger, nullable=False),
    Column("mark", String(32), nullable=False),
    Index(None, "connection_id", "name", unique=True),
)

# A row for each call.
queue_entries = Table(
    "queue_entries",
    metadata,
    Column("queue_id", String(36), ForeignKey("queues.id", ondelete="CASCADE"), primary_key=True),
    Column("first_offset", BigInteger, primary_key=True, autoincrement=False),
    Column("row_count", Integer, nullable=False),
    Column("received_at", Instant, nullable=False),
    Column("mark_before", String(32), nullable=False),
    # Of `data`, before it was compressed.
    Column("size", Integer, nullable=False),
    Column("fields", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
)
