"""Lineage from other tools, and the outbox of events for them."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"
_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "reported_runs",
        sa.Column("task_id", sa.String(36)),
        sa.Column("run_id", sa.String(36)),
        sa.Column("started_at", sa.DateTime, nullable=False),
        sa.Column("state", sa.String(16)),
        sa.Column("weight", sa.Integer, nullable=False),
        sa.Column("is_in_graph", sa.Boolean, nullable=False),
        sa.Column("heard_at", sa.DateTime, nullable=False),
        sa.Column("document", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("task_id", "run_id", name="pk_reported_runs"),
    )
    op.create_index("ix_reported_runs_heard_at", "reported_runs", ["heard_at"])
    op.create_table(
        "replayed_jobs",
        sa.Column("id", _SERIAL),
        sa.Column("task_id", sa.String(36), nullable=False),
        sa.Column("digest", sa.String(32), nullable=False),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("document", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_replayed_jobs"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_replayed_jobs_task_id_digest", "replayed_jobs", ["task_id", "digest"], unique=True)
    op.create_table(
        "event_outbox",
        sa.Column("id", _SERIAL),
        sa.Column("transport_id", sa.String(36), nullable=False),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("job", sa.String(32), nullable=False),
        sa.Column("is_refused", sa.Boolean, nullable=False),
        sa.Column("document", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_event_outbox"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_event_outbox_transport_id_is_refused_id", "event_outbox", ["transport_id", "is_refused", "id"]
    )
    op.create_index("ix_event_outbox_time", "event_outbox", ["time"])
    op.create_table(
        "event_transports",
        sa.Column("id", sa.String(36)),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("mark", sa.String(36), nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("not_before", sa.DateTime),
        sa.Column("sent_at", sa.DateTime),
        sa.Column("error", sa.Text),
        sa.Column("error_at", sa.DateTime),
        sa.Column("dropped", _SERIAL, nullable=False),
        sa.Column("holder", sa.String(36)),
        sa.Column("host", sa.String(255)),
        sa.Column("machine", sa.String(255)),
        sa.Column("pid", sa.Integer),
        sa.Column("lease_until", sa.DateTime),
        sa.PrimaryKeyConstraint("id", name="pk_event_transports"),
    )
    op.create_table(
        "open_events",
        sa.Column("run_id", sa.String(36)),
        sa.Column("owner", sa.String(36), nullable=False),
        sa.Column("replication_id", sa.String(36)),
        sa.Column("document", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("run_id", name="pk_open_events"),
    )
    op.create_index("ix_open_events_owner", "open_events", ["owner"])
