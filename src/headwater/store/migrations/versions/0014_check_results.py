"""The results of checks."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def _of_run(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=f"fk_{table}_run_id", ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "checked_tables",
        sa.Column("run_id", sa.String(36), nullable=False),
        sa.Column("step", sa.String(128)),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("task_id", sa.String(36), nullable=False),
        sa.Column("is_draft", sa.Boolean, nullable=False),
        sa.Column("business_time", sa.DateTime, nullable=False),
        sa.Column("checked_at", sa.DateTime, nullable=False),
        sa.Column("verdict", sa.String(16), nullable=False),
        sa.Column("row_count", sa.BigInteger),
        sa.Column("place", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("run_id", "step", name="pk_checked_tables"),
        _of_run("checked_tables"),
    )
    op.create_index(
        "ix_checked_tables_task_id_step_business_time_checked_at",
        "checked_tables",
        ["task_id", "step", "business_time", "checked_at"],
    )
    op.create_table(
        "checked_rules",
        sa.Column("run_id", sa.String(36), nullable=False),
        sa.Column("step", sa.String(128)),
        sa.Column("label", sa.String(128)),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("type", sa.String(64), nullable=False),
        sa.Column("verdict", sa.String(16), nullable=False),
        sa.Column("value", sa.Text),
        sa.Column("message", sa.Text, nullable=False),
        sa.Column("failing_rows", sa.BigInteger),
        sa.Column("sampled_rows", sa.Integer, nullable=False),
        sa.Column("terms", sa.JSON, nullable=False),
        sa.Column("sample", sa.JSON),
        sa.PrimaryKeyConstraint("run_id", "step", "label", name="pk_checked_rules"),
        _of_run("checked_rules"),
    )
