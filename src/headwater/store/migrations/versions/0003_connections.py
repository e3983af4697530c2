"""Whom each secret is for, the last test of each connection, and what was deployed before."""

import hashlib
import json

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


_PORTS = {"postgresql": 5432, "mysql": 3306}


def upgrade() -> None:
    op.add_column("resources", sa.Column("deployed_before", sa.JSON))
    _bind_secrets()
    op.create_table(
        "connection_tests",
        sa.Column("resource_id", sa.String(36), nullable=False),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("actor", sa.String(128), nullable=False),
        sa.Column("passed", sa.Boolean, nullable=False),
        sa.Column("message", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("resource_id", name="pk_connection_tests"),
        sa.ForeignKeyConstraint(
            ["resource_id"], ["resources.id"], "fk_connection_tests_resource_id", ondelete="CASCADE"
        ),
    )


def _bind_secrets() -> None:
    """Each is for the server of the draft, which it came with."""
    query = sa.text("SELECT id, draft, field, sealed FROM secrets JOIN resources ON id = resource_id")
    rows = []
    for row in op.get_bind().execute(query.columns(draft=sa.JSON, sealed=sa.LargeBinary)):
        fields = row.draft["document"]
        if fields["type"] in _PORTS:
            fields = {"host": "localhost", "port": _PORTS[fields["type"]], **fields}
        audience = json.dumps([fields.get(name) for name in ("type", "host", "port", "user")])
        digest = hashlib.sha256(audience.encode()).hexdigest()
        rows.append(
            {
                "resource_id": row.id,
                "audience": digest,
                "field": row.field,
                "sealed": row.sealed,
                "edited": False,
            }
        )
    op.drop_table("secrets")
    secrets = op.create_table(
        "secrets",
        sa.Column("resource_id", sa.String(36), nullable=False),
        sa.Column("audience", sa.String(64), nullable=False),
        sa.Column("field", sa.String(64), nullable=False),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
        sa.Column("edited", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("resource_id", "audience", "field", name="pk_secrets"),
        sa.ForeignKeyConstraint(
            ["resource_id"], ["resources.id"], "fk_secrets_resource_id", ondelete="CASCADE"
        ),
    )
    op.bulk_insert(secrets, rows)
