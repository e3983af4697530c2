"""Users, roles, grants and credentials; runs that wait for a worker; scripts' logs; a table to search."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_OWNERS = {
    "user_id": "users",
    "role_id": "roles",
    "folder_id": "folders",
    "resource_id": "resources",
    "run_id": "runs",
}


def upgrade() -> None:
    op.add_column("resources", sa.Column("type", sa.String(64)))
    resources = sa.table("resources", sa.column("id"), sa.column("type"), sa.column("draft", sa.JSON))
    # Here and not in SQL: PostgreSQL cannot look into JSON that holds a NUL.
    for row in op.get_bind().execute(sa.select(resources)).all():
        if found := row.draft["document"].get("type"):
            op.execute(resources.update().where(resources.c.id == row.id).values(type=found))
    op.add_column("resources", sa.Column("deployed_at", sa.DateTime))
    op.add_column("resources", sa.Column("deployed_by", sa.String(128)))
    _index("audit", "kind", "id")
    _index("audit", "actor", "subject_id")
    _table(
        "script_logs",
        ["resource_id"],
        _needed("resource_id", sa.String(36)),
        _needed("time", sa.DateTime),
        _needed("actor", sa.String(128)),
        _needed("log", sa.JSON),
    )
    _table("search_texts", ["resource_id"], _needed("resource_id", sa.String(36)), _needed("text", sa.Text))
    op.execute("INSERT INTO search_texts SELECT id, search FROM resources")
    op.drop_column("resources", "search")
    _access()
    _queue()


def _access() -> None:
    _table(
        "users",
        ["id"],
        _needed("id", sa.String(36)),
        _needed("name", sa.String(128)),
        _needed("full_name", sa.Text),
        _needed("password_hash", sa.String(255)),
        _needed("disabled", sa.Boolean),
        _needed("created_at", sa.DateTime),
        sa.Column("signed_in_at", sa.DateTime),
        sa.UniqueConstraint("name", name="uq_users_name"),
    )
    roles = _table(
        "roles",
        ["id"],
        _needed("id", sa.String(36)),
        _needed("name", sa.String(128)),
        _needed("description", sa.Text),
        _needed("permissions", sa.JSON),
        sa.UniqueConstraint("name", name="uq_roles_name"),
    )
    pair = ["user_id", "role_id"]
    _table("members", pair, *(_needed(name, sa.String(36)) for name in pair))
    sides = [*pair, "folder_id", "resource_id"]
    grants = _table(
        "grants",
        ["id"],
        _needed("id", _SERIAL),
        *(sa.Column(name, sa.String(36)) for name in sides),
        _needed("actions", sa.JSON),
    )
    for name in sides:
        _index("grants", name)
    _table(
        "credentials",
        ["id"],
        _needed("id", sa.String(36)),
        _needed("user_id", sa.String(36)),
        sa.Column("name", sa.String(128)),
        _needed("digest", sa.String(64)),
        _needed("created_at", sa.DateTime),
        sa.Column("expires_at", sa.DateTime),
        sa.Column("used_at", sa.DateTime),
        sa.UniqueConstraint("digest", name="uq_credentials_digest"),
        sa.UniqueConstraint("user_id", "name", name="uq_credentials_user_id_name"),
    )
    first = {"administrator": ["admin"], "developer": ["connect"], "viewer": []}
    op.bulk_insert(
        roles, [{"id": n, "name": n, "description": "", "permissions": p} for n, p in first.items()]
    )
    given = {"developer": ["view", "edit", "run"], "viewer": ["view"]}
    op.bulk_insert(grants, [{"role_id": n, "folder_id": "root", "actions": a} for n, a in given.items()])


def _queue() -> None:
    op.add_column("runs", sa.Column("started_by", sa.String(128)))
    op.add_column("runs", sa.Column("stop_wanted_by", sa.String(128)))
    op.add_column("runs", sa.Column("request", sa.JSON))
    op.drop_index("ix_runs_status", "runs")
    _index("runs", "status", "started_at")
    unstored = sa.text("resource_id IS NULL")
    _index("runs", "started_by", "started_at", sqlite_where=unstored, postgresql_where=unstored)
    op.add_column("run_steps", sa.Column("rows_expected", sa.BigInteger))
    _table(
        "run_events",
        ["id"],
        _needed("id", _SERIAL),
        _needed("run_id", sa.String(36)),
        _needed("event", sa.JSON),
    )
    _index("run_events", "run_id", "id")


def _needed(name: str, column_type: Any) -> sa.Column[Any]:
    return sa.Column(name, column_type, nullable=False)


def _table(name: str, key: list[str], *parts: Any) -> sa.Table:
    owners = [
        sa.ForeignKeyConstraint(
            [p.name], [f"{_OWNERS[p.name]}.id"], f"fk_{name}_{p.name}", ondelete="CASCADE"
        )
        for p in parts
        if p.name in _OWNERS
    ]
    return op.create_table(name, *parts, sa.PrimaryKeyConstraint(*key, name=f"pk_{name}"), *owners)


def _index(table: str, *columns: str, **options: Any) -> None:
    op.create_index(f"ix_{table}_{'_'.join(columns)}", table, list(columns), **options)
