"""Folders, the recycle bin, who did what, and which resources name which."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_UNKNOWN = "unknown"
_ID, _NAME, _WORD = sa.String(36), sa.String(128), sa.String(32)
_REQUIRED: dict[str, Any] = {
    "position": sa.Integer,
    "description": sa.Text,
    "search": sa.Text,
    "revision": sa.Integer,
    "edited": sa.Boolean,
    "has_changes": sa.Boolean,
    "offline": sa.Boolean,
    "created_at": sa.DateTime,
    "created_by": _NAME,
    "updated_by": _NAME,
}
_OPTIONAL: dict[str, Any] = {
    "folder_id": _ID,
    "latest_version": sa.Integer,
    "deployed_control": sa.JSON,
    "deleted_at": sa.DateTime,
    "deleted_by": _NAME,
    "deleted_from": sa.Text,
}


def _columns(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False, autoincrement=False) for name, kind in types.items()]


def upgrade() -> None:
    _create_tables()
    for name, kind in (_REQUIRED | _OPTIONAL).items():
        op.add_column("resources", sa.Column(name, kind))
    op.add_column("versions", sa.Column("published_by", _NAME))
    op.add_column("versions", sa.Column("message", sa.Text))
    _fill()
    with op.batch_alter_table("resources") as resources:
        for name in _REQUIRED:
            resources.alter_column(name, nullable=False)
        resources.drop_constraint("uq_resources_kind_name", type_="unique")
        resources.create_foreign_key(
            "fk_resources_folder_id", "folders", ["folder_id"], ["id"], ondelete="SET NULL"
        )
    with op.batch_alter_table("versions") as versions:
        versions.alter_column("published_by", nullable=False)
        versions.alter_column("message", nullable=False)
    live = sa.text("deleted_at IS NULL")
    op.create_index(
        "ix_resources_kind_name",
        "resources",
        ["kind", "name"],
        unique=True,
        sqlite_where=live,
        postgresql_where=live,
    )
    op.create_index("ix_resources_folder_id_position", "resources", ["folder_id", "position"])
    op.create_index("ix_resources_updated_at", "resources", ["updated_at"])
    op.create_index("ix_runs_resource_id_started_at", "runs", ["resource_id", "started_at"])


def _create_tables() -> None:
    folders = op.create_table(
        "folders",
        *_columns(id=_ID, name=_NAME, description=sa.Text, position=sa.Integer),
        sa.Column("parent_id", _ID),
        sa.PrimaryKeyConstraint("id", name="pk_folders"),
        sa.ForeignKeyConstraint(["parent_id"], ["folders.id"], "fk_folders_parent_id"),
        sa.UniqueConstraint("parent_id", "name", name="uq_folders_parent_id_name"),
    )
    op.bulk_insert(folders, [{"id": "root", "name": "", "description": "", "position": 0}])
    op.create_table(
        "uses",
        *_columns(resource_id=_ID, version=sa.Integer, kind=_WORD, name=_NAME),
        sa.PrimaryKeyConstraint("resource_id", "version", "kind", "name", name="pk_uses"),
        sa.ForeignKeyConstraint(["resource_id"], ["resources.id"], "fk_uses_resource_id", ondelete="CASCADE"),
    )
    op.create_index("ix_uses_kind_name", "uses", ["kind", "name"])
    op.create_table(
        "audit",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), nullable=False),
        *_columns(
            time=sa.DateTime,
            actor=_NAME,
            action=_WORD,
            subject_id=_ID,
            kind=_WORD,
            name=sa.Text,
            detail=sa.Text,
        ),
        sa.PrimaryKeyConstraint("id", name="pk_audit"),
    )
    op.create_index("ix_audit_subject_id_id", "audit", ["subject_id", "id"])
    op.create_index("ix_audit_actor_id", "audit", ["actor", "id"])


def _fill() -> None:
    connection, tables = op.get_bind(), sa.MetaData()
    resources, versions, uses = (
        sa.Table(n, tables, autoload_with=connection) for n in ("resources", "versions", "uses")
    )
    connection.execute(versions.update(), {"published_by": _UNKNOWN, "message": ""})
    rows = connection.execute(sa.select(resources).order_by(resources.c.name, resources.c.kind)).all()
    for position, row in enumerate(rows):
        own = connection.execute(
            sa.select(versions).where(versions.c.resource_id == row.id).order_by(versions.c.number)
        ).all()
        draft = row.draft["document"]
        description = draft.get("description", "").replace("\0", "")
        fields = {
            "folder_id": "root",
            "position": position,
            "description": description,
            "search": f"{row.name}\n{description}".casefold(),
            "revision": 1,
            "edited": False,
            "offline": False,
            "latest_version": own[-1].number if own else None,
            "has_changes": not own or repr(own[-1].definition["document"]) != repr(draft),
            "created_at": min((row.updated_at, *(version.published_at for version in own))),
            "created_by": _UNKNOWN,
            "updated_by": _UNKNOWN,
        }
        connection.execute(resources.update().where(resources.c.id == row.id), fields)
        for number, document in ((0, draft), *((v.number, v.definition["document"]) for v in own)):
            for name in set(_connections(document.get("steps"))):
                used = {"resource_id": row.id, "version": number, "kind": "connection", "name": name}
                connection.execute(uses.insert(), used)


def _connections(part: Any) -> Iterator[str]:
    if isinstance(part, list):
        for item in part:
            yield from _connections(item)
    elif isinstance(part, dict):
        for key, value in part.items():
            if key == "connection" and isinstance(value, str):
                yield value
            elif key not in ("columns", "rename"):
                yield from _connections(value)
