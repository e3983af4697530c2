"""Which tables a revision of the store has. Others in its database, as Procrastinate's, are not ours."""

from collections.abc import Mapping
from functools import cache
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from headwater.errors import HeadwaterError
from headwater.store.revisions import build, is_current
from headwater.store.tables import metadata

Kind = Literal["text", "integer", "float", "boolean", "time", "json", "bytes"]
_KINDS: Mapping[type[sa.types.TypeEngine[Any]], Kind] = {
    sa.String: "text",
    sa.Integer: "integer",
    sa.Float: "float",
    sa.Boolean: "boolean",
    sa.DateTime: "time",
    sa.JSON: "json",
    sa.LargeBinary: "bytes",
}


class Field(NamedTuple):
    name: str
    kind: Kind
    length: int | None = None


Schema = Mapping[str, list[Field]]


def schema_at(revision: str) -> Schema:
    return _schema_of(metadata) if is_current(revision) else _built(revision)[0]


def rows_when_new(revision: str) -> Mapping[str, int]:
    """How many each table has in a store that was only opened."""
    return _built(revision)[1]


@cache
def _built(revision: str) -> tuple[Schema, Mapping[str, int]]:
    engine, found = sa.create_engine("sqlite://"), sa.MetaData()
    with engine.begin() as connection:
        build(connection, revision)
        found.reflect(connection, only=lambda name, _: name != "alembic_version")
        counts = {
            name: connection.scalars(sa.select(sa.func.count()).select_from(table)).one()
            for name, table in found.tables.items()
        }
    engine.dispose()
    return _schema_of(found), counts


def _schema_of(tables: sa.MetaData) -> Schema:
    return {name: [_field(column) for column in table.c] for name, table in sorted(tables.tables.items())}


def _field(column: sa.Column[Any]) -> Field:
    plain = column.type.impl_instance if isinstance(column.type, sa.TypeDecorator) else column.type
    for base, kind in _KINDS.items():
        if isinstance(plain, base):
            return Field(column.name, kind, getattr(plain, "length", None))
    raise HeadwaterError(f"a backup cannot hold the column {column}, of the type {plain}")
