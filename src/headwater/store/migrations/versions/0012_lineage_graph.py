"""The lineage graph. What is in force is queued for it, and developers may feed it."""

from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"
_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _part(table: str) -> sa.Column[str]:
    key = sa.ForeignKey("lineage_parts.id", name=f"fk_{table}_part_id", ondelete="CASCADE")
    return sa.Column("part_id", sa.String(32), key)


def upgrade() -> None:
    op.create_table(
        "lineage_queue",
        sa.Column("id", _SERIAL),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("action", sa.String(16), nullable=False),
        sa.Column("task_id", sa.String(36), nullable=False),
        sa.Column("part_id", sa.String(32)),
        sa.Column("version", sa.Integer),
        sa.Column("document", sa.LargeBinary),
        sa.PrimaryKeyConstraint("id", name="pk_lineage_queue"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "lineage_tasks",
        sa.Column("id", sa.String(36)),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("search_text", sa.Text, nullable=False),
        sa.Column("is_stored", sa.Boolean, nullable=False),
        sa.Column("started_by", sa.String(128)),
        sa.Column("status", sa.String(16)),
        sa.Column("status_at", sa.DateTime),
        sa.PrimaryKeyConstraint("id", name="pk_lineage_tasks"),
    )
    task = sa.ForeignKey("lineage_tasks.id", name="fk_lineage_parts_task_id", ondelete="CASCADE")
    op.create_table(
        "lineage_parts",
        sa.Column("id", sa.String(32)),
        sa.Column("task_id", sa.String(36), task, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("origin", sa.String(16), nullable=False),
        sa.Column("version", sa.Integer),
        sa.Column("run_id", sa.String(36)),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("digest", sa.String(32), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_lineage_parts"),
    )
    op.create_table(
        "lineage_plans",
        _part("lineage_plans"),
        sa.Column("document", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("part_id", name="pk_lineage_plans"),
    )
    op.create_table(
        "lineage_links",
        _part("lineage_links"),
        sa.Column("number", sa.Integer, autoincrement=False),
        sa.Column("source", sa.String(32), nullable=False),
        sa.Column("target", sa.String(32), nullable=False),
        sa.Column("link", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("part_id", "number", name="pk_lineage_links"),
    )
    op.create_table(
        "lineage_mentions",
        _part("lineage_mentions"),
        sa.Column("table_id", sa.String(32)),
        sa.Column("writes", sa.Boolean, nullable=False),
        sa.Column("columns", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("part_id", "table_id", name="pk_lineage_mentions"),
    )
    op.create_table(
        "lineage_tables",
        sa.Column("id", sa.String(32)),
        sa.Column("instance", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("stem", sa.Text, nullable=False),
        sa.Column("search_text", sa.Text, nullable=False),
        sa.Column("column_text", sa.Text, nullable=False),
        sa.Column("columns", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_lineage_tables"),
    )
    op.create_table(
        "lineage_claims",
        sa.Column("connection_id", sa.String(36)),
        sa.Column("claim", sa.JSON, nullable=False),
        sa.Column("views_at", sa.DateTime, nullable=False),
        sa.Column("views_digest", sa.String(64)),
        sa.PrimaryKeyConstraint("connection_id", name="pk_lineage_claims"),
    )
    op.create_table(
        "column_tags",
        sa.Column("id", sa.String(32)),
        sa.Column("tag", sa.String(64), nullable=False),
        sa.Column("instance", sa.Text, nullable=False),
        sa.Column("table_name", sa.Text, nullable=False),
        sa.Column("column_name", sa.Text, nullable=False),
        sa.Column("tagged_by", sa.String(128), nullable=False),
        sa.Column("tagged_at", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_column_tags"),
    )
    for table, *columns in (
        ("lineage_parts", "task_id"),
        ("lineage_parts", "status", "id"),
        ("lineage_links", "source"),
        ("lineage_links", "target"),
        ("lineage_mentions", "table_id"),
        ("lineage_tables", "stem"),
    ):
        op.create_index(f"ix_{table}_{'_'.join(columns)}", table, columns)
    _queue_what_is_in_force()
    _let_developers_feed_it()


def _queue_what_is_in_force() -> None:
    now = sa.bindparam("now", datetime.now(UTC).replace(tzinfo=None), sa.DateTime)
    op.execute(
        sa.text(
            "INSERT INTO lineage_queue (time, action, task_id) SELECT :now, 'definition', id FROM resources "
            "WHERE deleted_at IS NULL AND NOT offline AND (kind = 'connection' OR "
            "(kind IN ('workflow', 'sync', 'stream', 'replication') AND deployed_version IS NOT NULL)) "
            "ORDER BY kind, deployed_at"
        ).bindparams(now)
    )


def _let_developers_feed_it() -> None:
    roles = sa.table("roles", sa.column("id", sa.String), sa.column("permissions", sa.JSON))
    own = roles.c.id == "developer"
    if (permissions := op.get_bind().scalar(sa.select(roles.c.permissions).where(own))) is not None:
        op.execute(roles.update().where(own).values(permissions=[*permissions, "lineage"]))
