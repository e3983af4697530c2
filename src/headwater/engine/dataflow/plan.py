"""The plan of a dataflow: one query for each node, over the nodes before it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from pydantic_core import PydanticCustomError

from headwater.connectors.duckdb.client import Client
from headwater.connectors.duckdb.reader import DuckDbReader
from headwater.engine.context import StepContext
from headwater.engine.dataflow.origins import NodeBinder, Origins
from headwater.engine.dataflow.python_node import Script
from headwater.engine.dataflow.staging import Stage
from headwater.engine.dataflow.views import Compiled, Views
from headwater.engine.transfer.dirty import DirtyRows
from headwater.errors import DefinitionError, HeadwaterError, suggestion, within
from headwater.lineage.model import Issue
from headwater.lineage.relations import Relation
from headwater.spec.endpoints import Source
from headwater.spec.graph import check_graph, in_order
from headwater.spec.nodes import Node, Read, Write
from headwater.spec.nodes.code import PythonNode
from headwater.spec.nodes.disabling import upstream_of
from headwater.sql.dialects import DUCKDB

Bound = Callable[[], tuple[Mapping[str, Relation], Sequence[Issue]]]
"""Gives the relations of the nodes that are written, and what they lack."""
_ORDER_BY = re.compile(r"\border\s+by\b", re.IGNORECASE)
_OF_A_VALUE = re.compile(r"(Conversion|Invalid Input|Out of Range) Error")


def gives_order(source: Source) -> bool:
    return bool(_ORDER_BY.search(source.query or ""))


def reached_from(name: str, nodes: Sequence[Node], write: type[Node]) -> set[str]:
    """A node and those upstream, which must be sound as a graph though the others need not be."""
    by_name = {node.name: node for node in nodes}
    if name not in by_name:
        raise DefinitionError(f'no node "{name}".{suggestion(name, by_name)}')
    wanted = upstream_of([name], nodes)
    members = [
        (n.name, "inputs" if hasattr(n, "inputs") else "input", n.upstream if n.name in wanted else ())
        for n in nodes
    ]
    try:
        check_graph(members, "node")
    except PydanticCustomError as error:
        raise DefinitionError(error.message(), path=(error.context or {})["path"]) from None
    for position, (_, _, upstream) in enumerate(members):
        for found in (found for found in upstream if isinstance(by_name[found], write)):
            raise DefinitionError(f'"{found}" is a write node and gives no rows', path=("nodes", position))
    return wanted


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
        self.views = Views(client, context.parameters, context.rules)
        self.tables = self.views.tables
        self._compiled: dict[str, Compiled] = {}
        self._origins = Origins(stages)
        for node in self.nodes:
            if not isinstance(node, Write):
                with within("nodes", self.position[node.name]):
                    self._add(node, self._compile(node))

    def _compile(self, node: Node) -> Compiled:
        if isinstance(node, Read):
            ordered = gives_order(node.source)
            return Compiled(f"SELECT * FROM {DUCKDB.quote(self._stages[node.name].name)}", (), ordered)
        ordered_inputs = [name for name in node.upstream if self.is_ordered(name)]
        if isinstance(node, PythonNode):
            script = Script(self._client, node, self.tables[node.input])
            return Compiled(
                f"SELECT * FROM {script.table}", node.upstream, bool(ordered_inputs), script=script
            )
        as_text = [column for name in dict.fromkeys(node.upstream) for column in self._origins.as_text(name)]
        return self.views.compile(node, as_text, ordered_inputs)

    def _add(self, node: Node, compiled: Compiled) -> None:
        table = self.views.add(node, compiled.sql)
        self._compiled[node.name] = compiled
        self._origins.add(node, compiled.sql, table.names)

    def is_ordered(self, name: str) -> bool:
        return self._compiled[name].ordered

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
            with self.computing(name):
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
        self.refuse_changed_files()

    @contextmanager
    def computing(self, name: str) -> Iterator[None]:
        """Places an error at the node that causes it. A value fails only when some later node is read."""
        try:
            yield
        except HeadwaterError as error:
            culprit = self._first_to_fail(name, error) if _OF_A_VALUE.search(str(error.__context__)) else name
            error.path = ("nodes", self.position[culprit], *(error.path if culprit == name else ()))
            raise

    def _first_to_fail(self, name: str, error: HeadwaterError) -> str:
        for above in next(node for node in self.nodes if node.name == name).upstream:
            try:
                self._client.query(f"SELECT max(hash(COLUMNS(*))) FROM {DUCKDB.quote(above)}")
            except HeadwaterError as own:
                if own.message in error.message:
                    return self._first_to_fail(above, error)
        return name

    def refuse_changed_files(self) -> None:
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
