"""The store's schema. A change here needs a migration, and `REVISION` must name it."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    DateTime,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
)

REVISION = "0001"


class Instant(TypeDecorator[datetime]):
    """Kept in UTC with no zone, which every database returns unchanged."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)
_SERIAL = BigInteger().with_variant(Integer, "sqlite")


def _owner(table: str, name: str, *, key: bool) -> Column[str]:
    return Column(
        name, String(36), ForeignKey(f"{table}.id", ondelete="CASCADE"), primary_key=key, nullable=False
    )


resources = Table(
    "resources",
    metadata,
    Column("id", String(36), primary_key=True),
    Column("kind", String(32), nullable=False),
    Column("name", String(128), nullable=False),
    Column("draft", JSON, nullable=False),
    Column("deployed_version", Integer),
    Column("updated_at", Instant, nullable=False),
    UniqueConstraint("kind", "name"),
)

versions = Table(
    "versions",
    metadata,
    _owner("resources", "resource_id", key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("definition", JSON, nullable=False),
    Column("published_at", Instant, nullable=False),
)

# Outside the versions, so that going back to one never restores an old password.
secrets = Table(
    "secrets",
    metadata,
    _owner("resources", "resource_id", key=True),
    Column("field", String(64), primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("id", String(36), primary_key=True),
    Column("name", String(128), nullable=False),
    Column("resource_id", String(36), ForeignKey("resources.id", ondelete="SET NULL")),
    Column("version", Integer),
    Column("definition", JSON, nullable=False),
    Column("parameters", JSON, nullable=False),
    Column("status", String(16), nullable=False),
    Column("host", String(255), nullable=False),
    Column("pid", Integer, nullable=False),
    Column("started_at", Instant, nullable=False),
    Column("finished_at", Instant),
    Column("error", Text),
    Index(None, "started_at"),
    Index(None, "status"),
)

run_steps = Table(
    "run_steps",
    metadata,
    _owner("runs", "run_id", key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("name", String(128), nullable=False),
    Column("type", String(64), nullable=False),
    Column("status", String(16), nullable=False),
    Column("started_at", Instant),
    Column("finished_at", Instant),
    Column("rows_read", BigInteger, nullable=False),
    Column("rows_written", BigInteger, nullable=False),
    Column("bytes_read", BigInteger, nullable=False),
    Column("dirty_rows", BigInteger, nullable=False),
    Column("error", Text),
    Column("lineage", JSON(none_as_null=True)),
)

run_logs = Table(
    "run_logs",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    _owner("runs", "run_id", key=False),
    Column("step", String(128), nullable=False),
    Column("time", Instant, nullable=False),
    Column("level", String(8), nullable=False),
    Column("message", Text, nullable=False),
    Index(None, "run_id", "id"),
)

dirty_rows = Table(
    "dirty_rows",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    _owner("runs", "run_id", key=False),
    Column("step", String(128), nullable=False),
    Column("table_id", Text, nullable=False),
    Column("place", Text, nullable=False),
    Column("column_name", Text),
    Column("cause", Text, nullable=False),
    Column("row_values", JSON, nullable=False),
    Index(None, "run_id", "id"),
)
