"""Gathers the views of a job's nodes."""

from dataclasses import replace

from headwater.connectors.flink.programs import Statement
from headwater.engine.dataflow.operators.values import shown_type
from headwater.engine.dataflow.views import Views
from headwater.engine.streams.translation import forms  # noqa: F401 (they register themselves)
from headwater.engine.streams.translation.conversions import converted
from headwater.engine.streams.translation.library import declarations
from headwater.engine.streams.translation.reference import Reference
from headwater.engine.streams.translation.rows import Query, Rows
from headwater.engine.streams.translation.site import FORMS, Site
from headwater.engine.streams.translation.values import held
from headwater.errors import FieldPath
from headwater.spec.nodes import Node
from headwater.sql.dialects import FLINK


class Translator:
    def __init__(self, views: Views, zone: str, *, is_streaming: bool) -> None:
        self._views, self._is_streaming = views, is_streaming
        self.reference = Reference(views.client, zone)
        self.rows: dict[str, Rows] = {}
        self.statements: list[Statement] = []
        self._declared: set[str] = set()

    def site(self, node: Node) -> Site:
        """The node must be among the `views`."""
        inputs = {name: self.rows[name] for name in node.upstream}
        bound, scope = self._views.tables[node.name], self._views.scope(node)
        return Site(inputs, bound, scope, self.reference, self._is_streaming)

    def translate(self, node: Node) -> Query:
        site = self.site(node)
        query, columns = FORMS[type(node)](node, site), {}
        for column, value in zip(site.bound.columns, query.columns.values(), strict=True):
            stays = held(value.type) == held(shown_type(column))
            columns[column.name] = value if stays else converted(value, shown_type(column), self.reference)
        return replace(query, columns=columns)

    def define(self, name: str, query: Query, path: FieldPath) -> Rows:
        self.add(f"CREATE TEMPORARY VIEW {FLINK.quote(name)} AS {query.sql()}", path)
        self.rows[name] = query.rows(name)
        return self.rows[name]

    def add(self, sql: str, path: FieldPath) -> None:
        """After the functions that it needs."""
        new = [declaration for declaration in declarations(sql) if declaration not in self._declared]
        self._declared.update(new)
        self.statements += (Statement(text, path) for text in (*new, sql))
