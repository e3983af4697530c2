"""The plan of a dataflow: one query for each node, over the nodes before it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import duckdb
from sqlglot import exp
from sqlglot.errors import ErrorLevel, UnsupportedError

from headwater.connectors.duckdb.client import Client
from headwater.connectors.duckdb.reader import DuckDbReader, describe_query
from headwater.engine.context import StepContext
from headwater.engine.dataflow.casts import Casts
from headwater.engine.dataflow.origins import NodeBinder, Origins
from headwater.engine.dataflow.python_node import Script
from headwater.engine.dataflow.scope import Function, Scope, compile_node
from headwater.engine.dataflow.staging import Stage, refuse_alike
from headwater.engine.transfer.dirty import DirtyRows
from headwater.errors import BuildError, Cancelled, HeadwaterError, suggestion, within
from headwater.lineage.model import Issue
from headwater.lineage.relations import Relation
from headwater.spec.graph import in_order
from headwater.spec.nodes import Node, Read, Write
from headwater.spec.nodes.code import PythonNode
from headwater.spec.parameters import texts_in
from headwater.sql.dialects import DUCKDB
from headwater.sql.tables import Table

_NO_COLUMN = re.compile(r'Referenced column "?(.*?)"? (?:was )?not found')
_ORDER_BY = re.compile(r"\border\s+by\b", re.IGNORECASE)


@dataclass(frozen=True)
class _Compiled:
    sql: str
    reads: Sequence[str] = ()
    """The nodes that it scans, each as often as it does."""
    ordered: bool = False
    refusals: Sequence[str] = ()
    script: Script | None = None


def upstream_of(names: Iterable[str], nodes: Iterable[Node]) -> set[str]:
    """These nodes, and all that they take rows from."""
    inputs = {node.name: node.upstream for node in nodes}
    found: set[str] = set()
    pending = list(names)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += inputs.get(name, ())
    return found


class Plan:
    """Compiling makes a view for each node, so DuckDB has bound every name before a row is read."""

    def __init__(
        self, client: Client, nodes: Mapping[int, Node], stages: Mapping[str, Stage], context: StepContext
    ) -> None:
        """`nodes` go by their positions in the definition."""
        self._client = client
        self._stages = stages
        self._context = context
        self.position = {node.name: position for position, node in nodes.items()}
        graph = {node.name: node.upstream for node in nodes.values()}
        self.nodes = [nodes[self.position[name]] for name in in_order(graph)]
        self.tables: dict[str, Table] = {}
        self._compiled: dict[str, _Compiled] = {}
        self._origins = Origins(stages)
        self._defined: set[str] = set()
        for node in self.nodes:
            if not isinstance(node, Write):
                with within("nodes", self.position[node.name]):
                    self._add(node, self._compile(node))

    def _compile(self, node: Node) -> _Compiled:
        if isinstance(node, Read):
            ordered = bool(_ORDER_BY.search(node.source.query or ""))
            return _Compiled(f"SELECT * FROM {DUCKDB.quote(self._stages[node.name].name)}", (), ordered)
        inputs = {name: self.tables[name] for name in node.upstream}
        ordered_inputs = [name for name in inputs if self._compiled[name].ordered]
        if isinstance(node, PythonNode):
            script = Script(self._client, node, inputs[node.input])
            return _Compiled(
                f"SELECT * FROM {script.table}", node.upstream, bool(ordered_inputs), script=script
            )
        as_text = [column for name in inputs for column in self._origins.as_text(name)]
        scope = Scope(inputs, as_text, self._context.parameters, Casts(), ordered_inputs)
        query = compile_node(node, scope)
        self._define(scope.functions, scope.casts.macros.values())
        spelt = {name.casefold(): name for name in inputs}
        scanned = (t.name.casefold() for q in (query, *scope.refusals) for t in q.find_all(exp.Table))
        return _Compiled(
            _render(query),
            [spelt[name] for name in scanned if name in spelt],
            bool(ordered_inputs or query.args.get("order")),
            [_render(refusal) for refusal in scope.refusals],
        )

    def _define(self, functions: Mapping[str, Function], macros: Iterable[str]) -> None:
        connection = self._client.connection
        for name, function in functions.items():
            # An earlier node, or an earlier plan on this database, may have brought it.
            with self._client.errors(), suppress(duckdb.NotImplementedException):
                takes, gives = [*map(connection.dtype, function.takes)], connection.dtype(function.gives)
                connection.create_function(
                    name, function.call, takes, gives, type="arrow", null_handling="special"
                )  # type: ignore[call-overload]
        for macro in macros:
            if macro not in self._defined:
                self._client.execute(macro)
                self._defined.add(macro)

    def _add(self, node: Node, compiled: _Compiled) -> None:
        try:
            table = describe_query(self._client, compiled.sql)
            refuse_alike(table.names)
            self._client.execute(f"CREATE OR REPLACE VIEW {DUCKDB.quote(node.name)} AS {compiled.sql}")
        except (Cancelled, BuildError):
            raise
        except HeadwaterError as error:
            raise self._binding_error(node, error.message) from None
        self._compiled[node.name], self.tables[node.name] = compiled, table
        self._origins.add(node, compiled.sql, table.names)

    def _binding_error(self, node: Node, message: str) -> BuildError:
        missing = _NO_COLUMN.search(message)
        if not missing:
            return BuildError(message)
        name = missing[1]
        known = [column for relation in node.upstream for column in self.tables[relation].names]
        skipped = ("name", "type", "input", "inputs")
        path = next((path for path, text in texts_in(node) if name in text and path[0] not in skipped), ())
        return BuildError(f'no column "{name}".{suggestion(name, known)}', path=path)

    def filled(self, batch_rows: int, dirty: DirtyRows, enough: int | None = None) -> "Plan":
        """Read the sources, and give the plan: a new one, if a column has turned out to need text."""
        as_text = [stage.as_text() for stage in self._stages.values()]
        first_readers = {stage: name for name, stage in reversed(list(self._stages.items()))}
        for stage in dict.fromkeys(self._stages.values()):
            with within("nodes", self.position[first_readers[stage]]):
                stage.fill(batch_rows, dirty, self._context.observer, enough)
        if as_text == [stage.as_text() for stage in self._stages.values()]:
            return self
        nodes = {self.position[node.name]: node for node in self.nodes}
        return Plan(self._client, nodes, self._stages, self._context)

    def materialise(self, wanted: Sequence[str], batch_rows: int) -> None:
        """Get ready to read the `wanted` nodes: run scripts and checks, and compute once what is read often.

        So all readers of a node see the same rows. If several nodes are wanted, all of their rows are
        computed here, before the first target is written.
        """
        needed = upstream_of(wanted, self.nodes)
        steps = {name: compiled for name, compiled in self._compiled.items() if name in needed}
        uses = Counter([*wanted, *(name for compiled in steps.values() for name in compiled.reads)])
        for name, compiled in steps.items():
            with within("nodes", self.position[name]):
                for refusal in compiled.refusals:
                    for (message,) in self._client.query(f"{refusal} LIMIT 1"):
                        raise HeadwaterError(message)
                if compiled.script:
                    compiled.script.run(self._context, batch_rows)
                    continue
                stage = self._stages.get(name)
                written_later = name in wanted and len(wanted) > 1
                if (written_later and stage.in_place) if stage else (written_later or uses[name] > 1):
                    self._client.execute(f"DROP VIEW {DUCKDB.quote(name)}")
                    self._client.execute(f"CREATE TABLE {DUCKDB.quote(name)} AS {compiled.sql}")
        for name, stage in self._stages.items():
            if stage.in_place:
                with within("nodes", self.position[name]):
                    stage.in_place.refuse_changed()

    def reader(self, name: str, limit: int | None = None) -> DuckDbReader:
        relation = DUCKDB.quote(name) if limit is None else f"(FROM {DUCKDB.quote(name)} LIMIT {limit})"
        table = self.tables[name]
        declared = self._origins.declared(name)
        return DuckDbReader(self._client, relation, table, None, declared)

    def query(self, name: str) -> str:
        return self._compiled[name].sql

    def relations(
        self, sources: Mapping[str, Relation], wanted: Sequence[str]
    ) -> tuple[dict[str, Relation], list[Issue]]:
        """The relations of the `wanted` nodes, from the queries that run, given those of the read nodes."""
        binder, needed = NodeBinder(), upstream_of(wanted, self.nodes)
        for node in self.nodes:
            if node.name in sources:
                binder.define(node.name, sources[node.name])
            elif node.name in needed:
                binder.bind(node, self.query(node.name), self.tables[node.name].names)
        return binder.relations, binder.issues

    def sql(self) -> str:
        return "\n".join(
            f"CREATE VIEW {DUCKDB.quote(name)} AS {self.query(name)};" for name in self._compiled
        )


def _render(query: exp.Query) -> str:
    try:
        return query.sql("duckdb", comments=False, unsupported_level=ErrorLevel.RAISE)
    except UnsupportedError as error:
        raise BuildError(f"this cannot run on DuckDB: {error}") from None
