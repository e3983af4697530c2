"""A run's business time and parent, and the turns of its steps."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("runs", sa.Column("business_time", sa.DateTime))
    op.add_column("runs", sa.Column("parent_run_id", sa.String(36)))
    called = sa.text("parent_run_id IS NOT NULL")
    op.create_index(
        "ix_runs_parent_run_id_started_at",
        "runs",
        ["parent_run_id", "started_at"],
        sqlite_where=called,
        postgresql_where=called,
    )
    op.add_column("run_steps", sa.Column("loop", sa.String(128)))
    op.add_column("run_steps", sa.Column("turns", sa.BigInteger))
    op.add_column("run_steps", sa.Column("turns_expected", sa.BigInteger))
