"""Resources with their versions and secrets; runs with their steps, logs and dirty rows."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False, autoincrement=False) for name, kind in types.items()]


def _optional(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in types.items()]


def _belongs(table: str, column: str, parent: str, on_delete: str = "CASCADE") -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [f"{parent}.id"], f"fk_{table}_{column}", ondelete=on_delete)


def upgrade() -> None:
    uuid, name = sa.String(36), sa.String(128)
    serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.create_table(
        "resources",
        *_required(id=uuid, kind=sa.String(32), name=name, draft=sa.JSON, updated_at=sa.DateTime),
        *_optional(deployed_version=sa.Integer),
        sa.PrimaryKeyConstraint("id", name="pk_resources"),
        sa.UniqueConstraint("kind", "name", name="uq_resources_kind_name"),
    )
    op.create_table(
        "versions",
        *_required(resource_id=uuid, number=sa.Integer, definition=sa.JSON, published_at=sa.DateTime),
        sa.PrimaryKeyConstraint("resource_id", "number", name="pk_versions"),
        _belongs("versions", "resource_id", "resources"),
    )
    op.create_table(
        "secrets",
        *_required(resource_id=uuid, field=sa.String(64), sealed=sa.LargeBinary),
        sa.PrimaryKeyConstraint("resource_id", "field", name="pk_secrets"),
        _belongs("secrets", "resource_id", "resources"),
    )
    op.create_table(
        "runs",
        *_required(id=uuid, name=name, definition=sa.JSON, parameters=sa.JSON, status=sa.String(16)),
        *_required(host=sa.String(255), pid=sa.Integer, started_at=sa.DateTime),
        *_optional(resource_id=uuid, version=sa.Integer, finished_at=sa.DateTime, error=sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_runs"),
        _belongs("runs", "resource_id", "resources", "SET NULL"),
    )
    op.create_index("ix_runs_started_at", "runs", ["started_at"])
    op.create_index("ix_runs_status", "runs", ["status"])
    op.create_table(
        "run_steps",
        *_required(run_id=uuid, position=sa.Integer, name=name, type=sa.String(64), status=sa.String(16)),
        *_required(**dict.fromkeys(["rows_read", "rows_written", "bytes_read", "dirty_rows"], sa.BigInteger)),
        *_optional(started_at=sa.DateTime, finished_at=sa.DateTime, error=sa.Text, lineage=sa.JSON),
        sa.PrimaryKeyConstraint("run_id", "position", name="pk_run_steps"),
        _belongs("run_steps", "run_id", "runs"),
    )
    for table, columns in {
        "run_logs": _required(time=sa.DateTime, level=sa.String(8), message=sa.Text),
        "dirty_rows": [
            *_required(table_id=sa.Text, place=sa.Text, cause=sa.Text, row_values=sa.JSON),
            *_optional(column_name=sa.Text),
        ],
    }.items():
        op.create_table(
            table,
            sa.Column("id", serial, nullable=False),
            *_required(run_id=uuid, step=name),
            *columns,
            sa.PrimaryKeyConstraint("id", name=f"pk_{table}"),
            _belongs(table, "run_id", "runs"),
        )
        op.create_index(f"ix_{table}_run_id_id", table, ["run_id", "id"])
