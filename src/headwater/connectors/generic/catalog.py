"""What SQLAlchemy's reflection says about tables. Names are kept as the database stores them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from headwater.connectors.generic.client import GenericClient
from headwater.connectors.generic.types import logical_type
from headwater.connectors.protocols import DatasetName
from headwater.connectors.rowwise.catalog import Child, Tables
from headwater.connectors.sqlite.types import logical_type as declared_type
from headwater.connectors.structure import Key, TableSummary, ViewText, reference
from headwater.sql.dialects import MYSQL
from headwater.sql.tables import Column, Native
from headwater.sql.types import TEXT, LogicalType, decimal

OTHER = "sqlalchemy other"
"""The system of a native type that has no logical one."""
_SYSTEM_SCHEMAS = ("information_schema", "performance_schema", "mysql", "sys")


class GenericCatalog(Tables):
    types = ("INTEGER", "BIGINT", "DECIMAL(18,2)", "DOUBLE PRECISION", "VARCHAR(255)", "DATE", "TIMESTAMP")

    def __init__(self, client: GenericClient) -> None:
        super().__init__(client, client.spec)
        self._client = client
        self._sa = client.connection.dialect
        self._inspector = sa.inspect(client.connection)

    def _ask(self, method: Callable[..., Any], schema: str, *table: str, otherwise: Any = ()) -> Any:
        names = [sa.quoted_name(name, True) for name in table]
        own = None if schema == self.default_schema() else sa.quoted_name(schema, True)
        with self._client.errors(), suppress(NotImplementedError):
            return method(*names, schema=own)
        return otherwise

    def _stored(self, name: str) -> str:
        """Dialects whose names are capitals by default give them in small letters."""
        return str(self._sa.denormalize_name(name) if self._sa.requires_name_normalize else name)

    def _new_name(self, table: str) -> str:
        question = self._client.habits.lowers_names
        return table.lower() if question and self._client.query(question)[0][0] else table

    def default_schema(self) -> str | None:
        name = self._inspector.default_schema_name
        return self._stored(name) if name else None if self._client.dialect is MYSQL else ""

    def all_schemas(self) -> Sequence[str]:
        with self._client.errors(), suppress(NotImplementedError):
            return [self._stored(name) for name in self._inspector.get_schema_names()]
        return []

    def schemas(self) -> Sequence[str]:
        return [name for name in self.all_schemas() if name.lower() not in _SYSTEM_SCHEMAS]

    def relation(self, schema: str, table: str) -> str:
        return self._dialect.quote(*filter(None, (schema, table)))

    def _kinds(self, schema: str) -> dict[str, Any]:
        inspector = self._inspector
        inspector.clear_cache()
        views = [*self._ask(inspector.get_view_names, schema)]
        views += self._ask(inspector.get_materialized_view_names, schema)
        tables = self._ask(inspector.get_table_names, schema)
        return {self._stored(name): "table" for name in tables} | {
            self._stored(name): "view" for name in views
        }

    def table_names(self, schema: str) -> Sequence[str]:
        return list(self._kinds(schema))

    def tables(self, schema: str, only: str | None = None) -> Sequence[TableSummary]:
        def comment(name: str, kind: str) -> str | None:
            if kind == "view" or not self._sa.supports_comments:
                return None
            return (
                self._ask(self._inspector.get_table_comment, schema, name, otherwise={}).get("text") or None
            )

        return [
            TableSummary(name, kind, comment(name, kind), None)
            for name, kind in self._kinds(schema).items()
            if only in (None, name)
        ]

    def views(self) -> Sequence[ViewText]:
        return [
            ViewText(
                schema, name, self._ask(self._inspector.get_view_definition, schema, name, otherwise=None)
            )
            for schema in self.schemas() or [self.default_schema() or ""]
            for name, kind in self._kinds(schema).items()
            if kind == "view"
        ]

    def column_names(self, schema: str, limit: int) -> Sequence[tuple[str, str]]:
        found: list[tuple[str, str]] = []
        for table in sorted(self.table_names(schema)):
            if len(found) < limit:
                found += [(table, column.name) for column, _ in self.columns(schema, table)]
        return found[:limit]

    def columns(self, schema: str, table: str) -> Sequence[tuple[Column, str | None]]:
        found = self._ask(self._inspector.get_columns, schema, table)
        declared = {}
        if self._client.habits.is_typeless:
            # Reflection takes a type that it does not know for a number, and TIMESTAMP(3) for an instant.
            names = ", ".join(map(self._dialect.string, (table, schema)))
            declared = dict(
                map(tuple, self._client.query(f"SELECT name, type FROM pragma_table_xinfo({names})"))
            )
        return [(self._column(each, declared.get(each["name"])), each.get("default")) for each in found]

    def _type(self, reflected: Any, declared: str | None) -> tuple[LogicalType | None, str]:
        if declared:
            return declared_type(declared) or decimal(), declared
        reflected = getattr(reflected, "data_type", reflected)
        logical = logical_type(reflected, self._client.habits)
        try:
            return logical, str(reflected.compile(self._sa))
        except sa.exc.SQLAlchemyError:
            return logical, "unknown"

    def _column(self, found: dict[str, Any], declared: str | None) -> Column:
        logical, spelling = self._type(found["type"], declared)
        is_numbered = found.get("identity") or found.get("autoincrement") is True
        return Column(
            self._stored(found["name"]),
            logical or TEXT,
            Native("sqlalchemy" if logical else OTHER, spelling),
            nullable=found.get("nullable", True),
            comment=found.get("comment") or None,
            has_default=found.get("default") is not None or bool(is_numbered),
            generated=bool(found.get("computed")),
        )

    def keys(self, schema: str, table: str) -> list[Key]:
        def names(found: Sequence[str | None]) -> list[str]:
            return [self._stored(name) if name else "(expression)" for name in found]

        inspector, keys = self._inspector, []
        primary = self._ask(inspector.get_pk_constraint, schema, table, otherwise={})
        if primary.get("constrained_columns"):
            keys.append(Key("primary", primary.get("name"), names(primary["constrained_columns"])))
        for unique in self._ask(inspector.get_unique_constraints, schema, table):
            if not unique.get("duplicates_index"):
                keys.append(Key("unique", unique["name"], names(unique["column_names"])))
        for index in self._ask(inspector.get_indexes, schema, table):
            is_partial = any(option.endswith("_where") for option in index.get("dialect_options", ()))
            if not index.get("duplicates_constraint"):
                is_unique = index["unique"] and not is_partial
                keys.append(
                    Key("unique" if is_unique else "index", index["name"], names(index["column_names"]))
                )
        for foreign in self._ask(inspector.get_foreign_keys, schema, table):
            parent = reference(*self._parent(foreign, schema), names(foreign["referred_columns"]))
            keys.append(Key("foreign", foreign["name"], names(foreign["constrained_columns"]), parent))
        return keys

    def _parent(self, foreign: dict[str, Any], schema: str) -> tuple[str, str]:
        other = foreign["referred_schema"]
        return self._stored(other) if other else schema, self._stored(foreign["referred_table"])

    def children(self, schema: str, table: str) -> Sequence[Child]:
        if sql := self._client.habits.children:
            names = {"schema": self._dialect.string(schema), "table": self._dialect.string(table)}
            return [Child(*row) for row in self._client.query(sql.format(**names))]
        found = self._ask(self._inspector.get_multi_foreign_keys, schema, otherwise={})
        return [
            Child(schema, self._stored(child), rule not in ("NO ACTION", "RESTRICT"))
            for (_, child), foreigns in found.items()
            for foreign in foreigns
            for rule in [(foreign.get("options", {}).get("ondelete") or "NO ACTION").upper()]
            if self._parent(foreign, schema) == (schema, table)
        ]

    def engine(self, schema: str, table: str) -> str | None:
        """MySQL's storage engine."""
        options = self._ask(self._inspector.get_table_options, schema, table, otherwise={})
        return next((str(value) for name, value in options.items() if name.endswith("_engine")), None)

    def dataset(self, schema: str, table: str) -> DatasetName:
        spec, habits = self._client.spec, self._client.habits
        scheme, port = habits.scheme or spec.backend, spec.port or habits.port
        if not (spec.host or habits.port):
            name = table if habits.is_typeless else ".".join(filter(None, (schema, table)))
            return DatasetName(spec.namespace or f"{scheme}://{spec.database or ''}", name)
        own = spec.database or (spec.user if habits.dialect else None)
        database = own if habits.named_by_database else None
        parts = (database if habits.dialect or database != schema else None, schema, table)
        namespace = f"{scheme}://{spec.host or 'localhost'}{f':{port}' if port else ''}"
        return DatasetName(spec.namespace or namespace, ".".join(filter(None, parts)))
