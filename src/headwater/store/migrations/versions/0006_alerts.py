"""The outbox, and users' mail addresses."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("users", sa.Column("email", sa.String(254)))
    op.create_table(
        "deliveries",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite")),
        sa.Column("id", sa.String(36), nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("occasion", sa.String(32), nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("resource_id", sa.String(36)),
        sa.Column("run_id", sa.String(36)),
        sa.Column("channel", sa.String(128), nullable=False),
        sa.Column("channel_id", sa.String(36)),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("queued_at", sa.DateTime, nullable=False),
        sa.Column("due_at", sa.DateTime),
        sa.Column("ended_at", sa.DateTime),
        sa.Column("error", sa.Text),
        sa.Column("envelope", sa.JSON, nullable=False),
        sa.Column("content", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_deliveries"),
        sa.UniqueConstraint("id", name="uq_deliveries_id"),
    )
    pending = sa.text("due_at IS NOT NULL")
    op.create_index(
        "ix_deliveries_channel_id_due_at",
        "deliveries",
        ["channel_id", "due_at"],
        sqlite_where=pending,
        postgresql_where=pending,
    )
    for columns in (["channel_id", "number"], ["status", "number"], ["run_id"], ["ended_at"]):
        op.create_index(f"ix_deliveries_{'_'.join(columns)}", "deliveries", columns)
    op.create_table(
        "channel_gates",
        sa.Column("channel_id", sa.String(36)),
        sa.Column("closed_until", sa.DateTime, nullable=False),
        sa.Column("holder", sa.String(36)),
        sa.Column("recent", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("channel_id", name="pk_channel_gates"),
    )
