"""The writes that refused dirty rows, and what has become of each row."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "dirty_writes",
        sa.Column("id", sa.String(36), nullable=False),
        sa.Column("run_id", sa.String(36), nullable=False),
        sa.Column("step", sa.String(128), nullable=False),
        sa.Column("connection_name", sa.String(128), nullable=False),
        sa.Column("connection_id", sa.String(36)),
        sa.Column("succeeded", sa.Boolean, nullable=False),
        sa.Column("binding", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_dirty_writes"),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_dirty_writes_run_id", ondelete="CASCADE"),
    )
    op.create_index("ix_dirty_writes_run_id", "dirty_writes", ["run_id"])
    for column in (
        sa.Column("write_id", sa.String(36)),
        sa.Column("number", sa.BigInteger),
        sa.Column("hindrance", sa.String(16)),
        sa.Column("state", sa.String(16), nullable=False, server_default="open"),
        sa.Column("corrections", sa.JSON),
        sa.Column("changed_by", sa.String(128)),
        sa.Column("changed_at", sa.DateTime),
        sa.Column("replay_run_id", sa.String(36)),
        sa.Column("replay_column", sa.Text),
        sa.Column("replay_cause", sa.Text),
    ):
        op.add_column("dirty_rows", column)
    op.create_index("ix_dirty_rows_write_id_number", "dirty_rows", ["write_id", "number"], unique=True)
