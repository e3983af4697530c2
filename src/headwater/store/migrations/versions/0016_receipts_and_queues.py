"""The receipts of receiving APIs, and their queues."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.create_table(
        "api_receipts",
        sa.Column("key", sa.String(64)),
        sa.Column("body", sa.String(64), nullable=False),
        sa.Column("row_count", sa.Integer, nullable=False),
        sa.Column("until", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_api_receipts"),
    )
    op.create_index("ix_api_receipts_until", "api_receipts", ["until"])
    op.create_table(
        "queues",
        sa.Column("id", sa.String(36)),
        sa.Column("connection_id", sa.String(36), nullable=False),
        sa.Column("name", sa.String(128), nullable=False),
        sa.Column("next_offset", sa.BigInteger, nullable=False),
        sa.Column("mark", sa.String(32), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_queues"),
        sa.ForeignKeyConstraint(
            ["connection_id"], ["resources.id"], name="fk_queues_connection_id", ondelete="CASCADE"
        ),
    )
    op.create_index("ix_queues_connection_id_name", "queues", ["connection_id", "name"], unique=True)
    op.create_table(
        "queue_entries",
        sa.Column("queue_id", sa.String(36)),
        sa.Column("first_offset", sa.BigInteger, autoincrement=False),
        sa.Column("row_count", sa.Integer, nullable=False),
        sa.Column("received_at", sa.DateTime, nullable=False),
        sa.Column("mark_before", sa.String(32), nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("fields", sa.Text, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("queue_id", "first_offset", name="pk_queue_entries"),
        sa.ForeignKeyConstraint(
            ["queue_id"], ["queues.id"], name="fk_queue_entries_queue_id", ondelete="CASCADE"
        ),
    )
