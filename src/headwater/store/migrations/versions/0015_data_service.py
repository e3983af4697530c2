"""The data service's credentials, counters, nonces and calls."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.create_table(
        "retired_credentials",
        sa.Column("app_id", sa.String(36), nullable=False),
        sa.Column("field", sa.String(64)),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
        sa.Column("until", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("app_id", "field", name="pk_retired_credentials"),
        sa.ForeignKeyConstraint(
            ["app_id"], ["resources.id"], name="fk_retired_credentials_app_id", ondelete="CASCADE"
        ),
    )
    op.create_table(
        "api_counters",
        sa.Column("key", sa.String(255)),
        sa.Column("count", sa.BigInteger, nullable=False),
        sa.Column("ends_at", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_api_counters"),
    )
    op.create_index("ix_api_counters_ends_at", "api_counters", ["ends_at"])
    op.create_table(
        "api_nonces",
        sa.Column("app_id", sa.String(36)),
        sa.Column("nonce", sa.String(128)),
        sa.Column("until", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("app_id", "nonce", name="pk_api_nonces"),
    )
    op.create_index("ix_api_nonces_until", "api_nonces", ["until"])
    op.create_table(
        "api_calls",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite")),
        sa.Column("time", sa.BigInteger, nullable=False),
        sa.Column("app_id", sa.String(36), nullable=False),
        sa.Column("api_id", sa.String(36), nullable=False),
        sa.Column("version", sa.Integer),
        sa.Column("address", sa.String(64), nullable=False),
        sa.Column("status", sa.Integer, nullable=False),
        sa.Column("micros", sa.BigInteger, nullable=False),
        sa.Column("row_count", sa.Integer, nullable=False),
        sa.Column("detail", sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_api_calls"),
    )
    for name in ("app_id", "api_id"):
        op.create_index(f"ix_api_calls_{name}_id", "api_calls", [name, "id"])
    op.create_table(
        "api_tallies",
        sa.Column("seconds", sa.Integer, autoincrement=False),
        sa.Column("start", sa.BigInteger, autoincrement=False),
        sa.Column("app_id", sa.String(36)),
        sa.Column("api_id", sa.String(36)),
        sa.Column("status", sa.Integer, autoincrement=False),
        sa.Column("bound", sa.Integer, autoincrement=False),
        sa.Column("calls", sa.BigInteger, nullable=False),
        sa.Column("micros", sa.BigInteger, nullable=False),
        sa.Column("row_count", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint(
            "seconds", "start", "app_id", "api_id", "status", "bound", name="pk_api_tallies"
        ),
    )
