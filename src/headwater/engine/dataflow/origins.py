"""Where the columns of a plan's nodes come from, read from the same SQL that runs."""

from collections.abc import Collection, Mapping, Sequence

from headwater.engine.dataflow.staging import Stage
from headwater.lineage.derive import derive
from headwater.lineage.model import Edge, Issue, Role, Subtype
from headwater.lineage.relations import (
    UNKNOWN,
    Located,
    Output,
    Project,
    Relation,
    Scan,
    Site,
    Use,
    Value,
    Write,
    write,
)
from headwater.lineage.sql import Binder
from headwater.spec.nodes import Node, Read
from headwater.spec.nodes.code import PythonNode
from headwater.sql.tables import Column, find_name


class NodeBinder:
    """Binds nodes to relations, each over those before it."""

    def __init__(self) -> None:
        self._binder = Binder("duckdb", has_lines=False)
        self.relations: dict[str, Relation] = {}
        self.issues = self._binder.issues

    def define(self, name: str, relation: Relation) -> None:
        self.relations[name] = relation = Located(relation, Site(node=name))
        self._binder.define(name, relation)

    def bind(self, node: Node, sql: str, names: Sequence[str], copied: Collection[str] = ()) -> None:
        """`names` are DuckDB's for the node's columns. Those `copied` are taken to survive a script."""
        if isinstance(node, PythonNode):
            self.issues.append(Issue(f"node {node.name} is Python, so how its columns are made is unknown"))
            relation = _through_script(node, self.relations[node.input], names, copied)
        else:
            relation = self._binder.query(sql)
        if relation.columns != tuple(names):
            # DuckDB has its own names for expressions that have none.
            renamed = write(relation, f"node {node.name}", list(enumerate(names)))
            self.issues += renamed.issues
            relation = Project((relation,), renamed.outputs)
        self.define(node.name, relation)


def _through_script(
    node: PythonNode, rows: Relation, names: Sequence[str], copied: Collection[str]
) -> Relation:
    """A column that the node declares is a function of all the input's; any other, of the one of its name."""
    outputs = []
    for name in names:
        declared = find_name(name, node.columns) is not None
        way = Subtype.IDENTITY if name in copied and not declared else Subtype.TRANSFORMATION
        uses = (Use(rows, at, way) for at, own in enumerate(rows.columns) if declared or own == name)
        outputs.append(Output(name, Value(tuple(uses), f"Python in node {node.name}")))
    return Project((rows,), tuple(outputs))


def edges_into(relation: Relation, name: str, columns: Sequence[str]) -> Sequence[Edge]:
    return derive([write(relation, name, list(enumerate(columns)))]).columns


def edges_into_rows(relation: Relation, name: str) -> Sequence[Edge]:
    """Those that every column has, since they decide which rows there are."""
    return derive([Write(name, relation, (Output("", Value((UNKNOWN,))),))]).columns


class Origins:
    """Finds the columns that pass from the sources unchanged, and so keep what those declare."""

    def __init__(self, stages: Mapping[str, Stage]) -> None:
        self._stages = stages
        self._binder = NodeBinder()
        self._names: dict[str, Sequence[str]] = {}

    def add(self, node: Node, sql: str, names: Sequence[str]) -> None:
        self._names[node.name] = names
        if isinstance(node, Read):
            self._binder.define(node.name, Scan(node.name, tuple(names)))
            return
        try:
            self._binder.bind(
                node, sql, names, self.as_text(node.input) if isinstance(node, PythonNode) else ()
            )
        except Exception:  # A failure of lineage never fails a run.
            self._binder.define(node.name, Scan(node.name, tuple(names)))

    def _values(self, name: str) -> dict[str, list[tuple[Stage, Column] | None]]:
        """For each column, the source columns that it copies, and None for each other thing that it holds."""
        found: dict[str, list[tuple[Stage, Column] | None]] = {}
        for edge in edges_into(self._binder.relations[name], "", self._names[name]):
            if edge.role is not Role.INDIRECT:
                stage = (
                    self._stages.get(edge.source_table or "") if edge.subtype is Subtype.IDENTITY else None
                )
                copies = ((stage, c) for c in stage.columns if c.name == edge.source_column) if stage else ()
                found.setdefault(edge.target_column, []).append(next(iter(copies), None))
        return found

    def as_text(self, name: str) -> list[str]:
        """The columns of a node that hold as text some values which are not."""
        if not any(stage.as_text() for stage in self._stages.values()):
            return []
        return [
            column
            for column, values in self._values(name).items()
            if any(value and value[1] in value[0].as_text() for value in values)
        ]

    def declared(self, name: str) -> dict[str, Column]:
        """The columns of a node that keep the type and comment which all their sources declare."""
        found = {}
        for column, values in self._values(name).items():
            sources = [value[1] for value in values if value]
            if len(sources) == len(values) and all(source.type == sources[0].type for source in sources):
                first, *others = sources
                found[column] = Column(
                    column,
                    first.type,
                    first.native if all(other.native == first.native for other in others) else None,
                    comment=first.comment
                    if all(o.comment in (first.comment, None) for o in others)
                    else None,
                )
        return found
