"""What all tables are made of."""

import re
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    DateTime,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    String,
    Text,
    TypeDecorator,
    text,
)

ROOT = "root"
"""The id of the folder that holds all others."""


class Instant(TypeDecorator[datetime]):
    """Kept in UTC with no zone, which every database returns unchanged."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Prose(TypeDecorator[str]):
    """Text that may quote users' data. PostgreSQL holds no NUL, and no database half a surrogate pair."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> str | None:
        return value and _UNSTORABLE.sub(lambda found: ascii(found[0])[1:-1], value)


_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)
SERIAL = BigInteger().with_variant(Integer, "sqlite")


def owner(table: str, name: str, *, key: bool) -> Column[str]:
    return Column(
        name, String(36), ForeignKey(f"{table}.id", ondelete="CASCADE"), primary_key=key, nullable=False
    )


def lease() -> list[Column[Any]]:
    return [
        Column("holder", String(36)),
        Column("host", String(255)),
        Column("machine", String(255)),
        Column("pid", Integer),
        Column("lease_until", Instant),
    ]


def where_given(column: str, *others: str, unique: bool = False) -> Index:
    given = text(f"{column} IS NOT NULL")
    return Index(None, column, *others, unique=unique, sqlite_where=given, postgresql_where=given)
