"""The plan of a dataflow: one query for each node, over the nodes before it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlglot import exp
from sqlglot.errors import ErrorLevel, UnsupportedError

from headwater.connectors.duckdb.client import Client
from headwater.connectors.duckdb.reader import describe_query
from headwater.engine.dataflow.casts import Casts
from headwater.engine.dataflow.scope import Scope, compile_node
from headwater.engine.dataflow.staging import Stage, refuse_alike
from headwater.errors import BuildError, Cancelled, HeadwaterError, suggestion, within
from headwater.lineage.derive import derive
from headwater.lineage.model import Issue, Role, Subtype
from headwater.lineage.relations import Relation, Scan, write
from headwater.lineage.sql import Binder
from headwater.spec.graph import in_order
from headwater.spec.nodes import Node, Read, Write
from headwater.spec.parameters import Value, texts_in
from headwater.sql.dialects import DUCKDB
from headwater.sql.tables import Column, Table

_NO_COLUMN = re.compile(r'Referenced column "?(.*?)"? (?:was )?not found')


class Plan:
    """Compiling makes a view for each node, so DuckDB has bound every name before a row is read."""

    def __init__(
        self,
        client: Client,
        nodes: Sequence[Node],
        stages: Mapping[str, Stage],
        parameters: Mapping[str, Value],
    ) -> None:
        self._client = client
        self._stages = stages
        self.position = {node.name: position for position, node in enumerate(nodes)}
        self.nodes = [
            nodes[self.position[name]] for name in in_order({node.name: node.upstream for node in nodes})
        ]
        self.queries: dict[str, str] = {}
        self.tables: dict[str, Table] = {}
        # The same queries over the staged tables, to find the columns that pass through unchanged.
        self._binder = Binder("duckdb")
        self._relations: dict[str, Relation] = {}
        casts = Casts()
        for node in self.nodes:
            with within("nodes", self.position[node.name]):
                if isinstance(node, Read):
                    self._add(node, f"SELECT * FROM {DUCKDB.quote(stages[node.name].name)}")
                    self._define(node.name, Scan(node.name, self.tables[node.name].names))
                elif not isinstance(node, Write):
                    inputs = {name: self.tables[name] for name in node.upstream}
                    query = compile_node(node, Scope(inputs, self._as_text(node.upstream), parameters, casts))
                    while casts.macros:
                        client.execute(casts.macros.popitem()[1])
                    self._add(node, _render(query))
                    self._trace(node.name)

    def _add(self, node: Node, sql: str) -> None:
        try:
            table = describe_query(self._client, sql)
        except Cancelled:
            raise
        except HeadwaterError as error:
            raise self._binding_error(node, error.message) from None
        refuse_alike(table.names)
        self._client.execute(f"CREATE OR REPLACE VIEW {DUCKDB.quote(node.name)} AS {sql}")
        self.queries[node.name], self.tables[node.name] = sql, table

    def _binding_error(self, node: Node, message: str) -> BuildError:
        missing = _NO_COLUMN.search(message)
        if not missing:
            return BuildError(message)
        name = missing[1]
        known = [column for relation in node.upstream for column in self.tables[relation].names]
        path = next(
            (path for path, text in texts_in(node) if name in text and path[0] not in ("name", "input")), ()
        )
        return BuildError(f'no column "{name}".{suggestion(name, known)}', path=path)

    def _define(self, name: str, relation: Relation) -> None:
        self._relations[name] = relation
        self._binder.define(name, relation)

    def _trace(self, name: str) -> None:
        try:
            self._define(name, self._binder.query(self.queries[name]))
        except Exception:
            self._define(name, Scan(name, self.tables[name].names))

    def _passed_through(self, name: str) -> dict[str, tuple[Stage, Column]]:
        """For each column of a node that is a source's column and nothing else, that column."""
        names = self.tables[name].names
        lineage = derive([write(self._relations[name], "", list(enumerate(names)))])
        edges = [edge for edge in lineage.columns if edge.role is not Role.INDIRECT]
        counts = Counter(edge.target_column for edge in edges)
        return {
            edge.target_column: (stage, column)
            for edge in edges
            if edge.subtype is Subtype.IDENTITY and counts[edge.target_column] == 1
            if (stage := self._stages.get(edge.source_table or ""))
            for column in stage.columns
            if column.name == edge.source_column
        }

    def _as_text(self, names: Sequence[str]) -> list[str]:
        if not any(stage.as_text() for stage in self._stages.values()):
            return []
        passed = (self._passed_through(name) for name in names)
        return [
            name for found in passed for name, (stage, column) in found.items() if column in stage.as_text()
        ]

    def declared(self, name: str) -> dict[str, Column]:
        """The columns of a node that keep the type and comment which their source declares."""
        passed = self._passed_through(name)
        return {output: replace(column, name=output, nullable=True) for output, (_, column) in passed.items()}

    def relations(self, sources: Mapping[str, Relation]) -> tuple[dict[str, Relation], list[Issue]]:
        """Each node's relation, from the queries that run, given those of the read nodes."""
        binder = Binder("duckdb")
        relations = {}
        for name, sql in self.queries.items():
            relations[name] = sources[name] if name in sources else binder.query(sql)
            binder.define(name, relations[name])
        return relations, binder.issues

    def materialise(self) -> None:
        """Compute once each node that several others use, so that all of them see the same rows.

        With several targets, all of their rows are computed before the first is written.
        """
        uses = Counter(name for node in self.nodes for name in node.upstream)
        written = [node.input for node in self.nodes if isinstance(node, Write)]
        for name, sql in self.queries.items():
            if name not in self._stages and (uses[name] > 1 or (name in written and len(written) > 1)):
                with within("nodes", self.position[name]):
                    self._client.execute(f"DROP VIEW {DUCKDB.quote(name)}")
                    self._client.execute(f"CREATE TABLE {DUCKDB.quote(name)} AS {sql}")

    def sql(self) -> str:
        return "\n".join(f"CREATE VIEW {DUCKDB.quote(name)} AS {sql};" for name, sql in self.queries.items())


def _render(query: exp.Query) -> str:
    try:
        return query.sql("duckdb", comments=False, unsupported_level=ErrorLevel.RAISE)
    except UnsupportedError as error:
        raise BuildError(f"this cannot run on DuckDB: {error}") from None
