"""What PostgreSQL's catalog says about tables and queries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from headwater.connectors.postgres.client import Client
from headwater.connectors.postgres.types import logical_type
from headwater.connectors.protocols import DatasetName
from headwater.errors import BuildError, suggestion
from headwater.sql.dialects import POSTGRES
from headwater.sql.tables import Column, Native, Table, find_name, find_spelt

_FIRST_USER_OID = 16_384

_RELATIONS = """
SELECT n.nspname, c.relname, c.oid, obj_description(c.oid, 'pg_class'), nullif(c.reltuples, -1)::bigint
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
  AND CASE WHEN %(schema)s::text IS NULL THEN pg_table_is_visible(c.oid) ELSE n.nspname = %(schema)s END
"""
_ATTRIBUTES = """
SELECT attname, atttypid, atttypmod, attnotnull, col_description(attrelid, attnum),
       atthasdef OR attidentity <> '', attgenerated <> ''
FROM pg_attribute WHERE attrelid = %s AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""
# A domain is followed down to its base type.
_TYPES = """
WITH RECURSIVE chain(position, oid, modifier) AS (
    SELECT position, oid, modifier
    FROM unnest(%s::oid[], %s::int[]) WITH ORDINALITY u(oid, modifier, position)
  UNION ALL
    SELECT position, typbasetype, typtypmod FROM chain JOIN pg_type USING (oid) WHERE typtype = 'd')
SELECT oid, modifier, typname, format_type(oid, modifier), typtype = 'p'
FROM chain JOIN pg_type USING (oid) WHERE typtype <> 'd' ORDER BY position
"""
_KEYS = """
SELECT indisprimary, indimmediate, array(
    SELECT attname::text FROM unnest(indkey) WITH ORDINALITY k(attnum, position)
    JOIN pg_attribute a ON a.attrelid = indrelid AND a.attnum = k.attnum
    WHERE position <= indnkeyatts ORDER BY position)
FROM pg_index
WHERE indrelid = %s AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
ORDER BY indexrelid
"""


@dataclass(frozen=True)
class BaseType:
    name: str
    wire: tuple[int, int] | None
    """Its oid and modifier, if its binary form means the same on every server."""


@dataclass(frozen=True)
class Described:
    table: Table
    types: Sequence[BaseType]
    oid: int | None = None
    deferrable_keys: bool = False


@dataclass(frozen=True)
class Located:
    """Where a name leads, and what is there, if anything."""

    schema: str
    name: str
    dataset: DatasetName
    found: Described | None

    @property
    def relation(self) -> str:
        return POSTGRES.quote(self.schema, self.name)


def locate(client: Client, name: Sequence[str], *, to_write: bool = False) -> Located:
    schema = _schema(client, name[-2], to_write=to_write) if len(name) > 1 else None
    alike = client.query(
        _RELATIONS + "AND (c.relname = %(spelt)s::text OR lower(c.relname) = lower(%(name)s::text))",
        {"schema": schema, "name": name[-1], "spelt": client.spec.spelt(name[-1])},
    )
    match = find_spelt(name[-1], [row[1] for row in alike], client.spec.spelt)
    table, found = client.spec.spelt(name[-1]) if to_write else name[-1], None
    if match is not None:
        schema, table, oid, comment, size = next(row for row in alike if row[1] == match)
        found = _describe_table(client, oid, comment, size)
    schema = schema or client.query("SELECT current_schema()")[0][0] or "public"
    dataset = DatasetName(client.spec.lineage_namespace, f"{client.database}.{schema}.{table}")
    return Located(schema, table, dataset, found)


def table_names(client: Client, schema: str) -> list[str]:
    return [row[1] for row in client.query(_RELATIONS, {"schema": schema})]


def _schema(client: Client, name: str, *, to_write: bool = False) -> str:
    schemas = [row[0] for row in client.query("SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_t'")]
    found = find_name(name, schemas)
    if found is None:
        hint = suggestion(name, [own for own in schemas if own not in ("pg_catalog", "information_schema")])
        hint += f" To make it, run: CREATE SCHEMA {POSTGRES.quote(name)}" * to_write
        raise BuildError(f'no schema "{name}" in database {client.database}.{hint}')
    return found


def describe_query(client: Client, sql: str) -> Described:
    return typed_fields(client, client.describe(sql))


def _describe_table(client: Client, oid: int, comment: str | None, size: int | None) -> Described:
    attributes = client.query(_ATTRIBUTES, [oid])
    typed = typed_fields(client, [attribute[:3] for attribute in attributes])
    columns = tuple(
        replace(column, nullable=not required, comment=note, has_default=default, generated=generated)
        for column, (*_, required, note, default, generated) in zip(
            typed.table.columns, attributes, strict=True
        )
    )
    keys = client.query(_KEYS, [oid])
    primary = next((tuple(names) for is_primary, _, names in keys if is_primary), ())
    unique = tuple(dict.fromkeys(tuple(names) for _, _, names in keys if tuple(names) != primary))
    deferrable = not all(immediate for _, immediate, _ in keys)
    return Described(Table(columns, primary, unique, comment, size), typed.types, oid, deferrable)


def typed_fields(client: Client, fields: Sequence[tuple[str, int, int]]) -> Described:
    rows = client.query(_TYPES, [[field[1] for field in fields], [field[2] for field in fields]])
    columns, bases = [], []
    for (name, _, _), (oid, modifier, type_name, spelling, pseudo) in zip(fields, rows, strict=True):
        # A type that a user or an extension made may not exist on another server, and the reg* types
        # are numbers that mean something else there.
        portable = oid < _FIRST_USER_OID and not pseudo and not type_name.lstrip("_").startswith("reg")
        base = type_name if portable else ""
        native = Native("postgres" if portable else "postgres extension", spelling)
        columns.append(Column(name, logical_type(base, modifier), native))
        bases.append(BaseType(base, (oid, modifier) if portable else None))
    return Described(Table(tuple(columns)), bases)
