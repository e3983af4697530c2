"""Streams, and their starts."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"
_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _owner(table: str) -> sa.Column[str]:
    key = sa.ForeignKey("streams.id", name=f"fk_{table}_stream_id", ondelete="CASCADE")
    return sa.Column("stream_id", sa.String(36), key, nullable=False)


def upgrade() -> None:
    op.create_table(
        "streams",
        sa.Column("id", sa.String(36)),
        sa.Column("name", sa.String(128)),
        sa.Column("actor_name", sa.String(128), nullable=False),
        sa.Column("actor_id", sa.String(36)),
        sa.Column("is_wanted", sa.Boolean, nullable=False),
        sa.Column("is_afresh", sa.Boolean, nullable=False),
        sa.Column("parameters", sa.JSON, nullable=False),
        sa.Column("stopped_by", sa.String(128)),
        sa.Column("skips_savepoint", sa.Boolean, nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("faults", sa.Integer, nullable=False),
        sa.Column("not_before", sa.DateTime),
        sa.Column("has_given_up", sa.Boolean, nullable=False),
        sa.Column("is_failing", sa.Boolean, nullable=False),
        sa.Column("holder", sa.String(36)),
        sa.Column("host", sa.String(255)),
        sa.Column("machine", sa.String(255)),
        sa.Column("pid", sa.Integer),
        sa.Column("lease_until", sa.DateTime),
        sa.PrimaryKeyConstraint("id", name="pk_streams"),
        sa.UniqueConstraint("name", name="uq_streams_name"),
    )
    op.create_table(
        "stream_starts",
        sa.Column("number", _SERIAL),
        sa.Column("id", sa.String(32), nullable=False),
        _owner("stream_starts"),
        sa.Column("started_at", sa.DateTime, nullable=False),
        sa.Column("started_by", sa.String(128), nullable=False),
        sa.Column("how", sa.String(16), nullable=False),
        sa.Column("version", sa.Integer),
        sa.Column("digest", sa.String(64), nullable=False),
        sa.Column("is_batch", sa.Boolean, nullable=False),
        sa.Column("run_id", sa.String(36)),
        sa.Column("worker", sa.String(255), nullable=False),
        sa.Column("engine", sa.Text),
        sa.Column("cluster_host", sa.String(255)),
        sa.Column("cluster_port", sa.Integer),
        sa.Column("home", sa.String(36)),
        sa.Column("folder", sa.Text),
        sa.Column("origin", sa.Text),
        sa.Column("point", sa.Text),
        sa.Column("is_submitted", sa.Boolean, nullable=False),
        sa.Column("ended_at", sa.DateTime),
        sa.Column("outcome", sa.String(16)),
        sa.Column("stopped_by", sa.String(128)),
        sa.Column("error", sa.Text),
        sa.Column("progress", sa.JSON, nullable=False),
        sa.Column("dirty", sa.JSON),
        sa.Column("payload", sa.Text),
        sa.PrimaryKeyConstraint("number", name="pk_stream_starts"),
        sa.UniqueConstraint("id", name="uq_stream_starts_id"),
    )
    op.create_table(
        "stream_logs",
        sa.Column("id", _SERIAL),
        _owner("stream_logs"),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("level", sa.String(8), nullable=False),
        sa.Column("message", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_stream_logs"),
    )
    op.create_index("ix_stream_starts_stream_id_number", "stream_starts", ["stream_id", "number"])
    op.create_index("ix_stream_logs_stream_id_id", "stream_logs", ["stream_id", "id"])
