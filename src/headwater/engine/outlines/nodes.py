"""Binds nodes by the names of columns alone, for when their types, or some of the columns, are unknown.

The operators compile as in a run. A column that a node names and its input does not list is taken to be among
the input's rest, and the node is compiled again.
"""

from collections.abc import Callable, Collection, Mapping, Sequence

from headwater.engine.dataflow.casts import Casts
from headwater.engine.dataflow.origins import NodeBinder
from headwater.engine.dataflow.scope import Scope, compile_node
from headwater.engine.dataflow.views import render
from headwater.engine.outlines.parameters import bound
from headwater.engine.outlines.parts import Part
from headwater.engine.outlines.rows import (
    REST,
    Rows,
    is_rest,
    is_whole,
    opaque,
    renamed,
    rows_of,
    starred,
    untyped,
)
from headwater.engine.outlines.systems import described
from headwater.errors import BuildError, Cancelled
from headwater.lineage.model import STAR
from headwater.lineage.relations import Located, Relation, Site, Use
from headwater.lineage.sql import Binder, BindError
from headwater.spec.nodes import Node
from headwater.spec.nodes.code import PythonNode, SqlNode
from headwater.spec.nodes.combining import Join, Union
from headwater.spec.nodes.streaming import FlinkSql
from headwater.sql.dialects import FLINK
from headwater.sql.substitution import substitute
from headwater.sql.tables import Column, Table, find_name


class _Unlisted(Exception):
    def __init__(self, relation: str, name: str) -> None:
        super().__init__(name)
        self.relation, self.name = relation, name


class _Scope(Scope):
    def find(self, relation: str, name: str) -> Column:
        if find_name(name, self.names(relation)) is None:
            raise _Unlisted(relation, name)
        return super().find(relation, name)


class NamedNodes:
    def __init__(self, part: Part) -> None:
        self._part = part
        self.rows: dict[str, Rows] = {}
        self._ordered: set[str] = set()

    def define(self, name: str, rows: Rows, *, is_ordered: bool = False) -> None:
        self.rows[name] = rows_of(Located(renamed(rows.relation, starred(rows.names)), Site(node=name)))
        self._ordered = self._ordered | {name} if is_ordered else self._ordered - {name}

    def add(self, *steps: Node) -> None:
        """A node with its parameters still to be put in place, or several of one name that stand for it."""
        part = self._part
        for node in steps:
            with part.inside(node.name):
                try:
                    self._add(bound(node, part.values, part.note))
                except Cancelled:
                    raise
                except Exception as error:
                    self.give_up(
                        node, error.issue.message if isinstance(error, BindError) else described(error)
                    )

    def give_up(self, node: Node, why: str) -> None:
        """Its table edges remain."""
        with self._part.inside(node.name):
            self._part.note(why)
        self.define(node.name, opaque(self.rows[name].relation for name in node.upstream))

    def _add(self, node: Node) -> None:
        inputs = self._inputs(node)
        ordered = [name for name in inputs if name in self._ordered]
        absent: set[str] = set()
        is_ordered = bool(ordered)
        if isinstance(node, FlinkSql):
            sql = substitute(node.query, self._part.values, FLINK)
            relation = self._query(Binder("flink", has_lines=False), node, inputs, sql)
        elif isinstance(node, PythonNode):
            kept = inputs[node.input].names if node.keep_input else ()
            names = [*kept, *(name for name in node.columns if find_name(name, kept) is None)]
            relation = self._bound(node, inputs, "", names)
        else:
            sql, sorts = self._compiled(node, inputs, ordered, absent)
            is_ordered |= sorts
            names = list(self._query(Binder("duckdb"), node, inputs, sql, is_told=False).columns)
            relation = self._bound(node, inputs, sql, names)
        # An operator that selects `*` passes on the rest twice: under its name, and as the `*` beside it.
        twins = () if isinstance(node, SqlNode | FlinkSql) else (STAR,)
        rows = rows_of(renamed(relation, starred(relation.columns)))
        wanted = [n for n, name in enumerate(relation.columns) if name not in (*twins, *absent)]
        self.define(node.name, rows.chosen(wanted), is_ordered=is_ordered)

    def _inputs(self, node: Node) -> dict[str, Rows]:
        inputs = {name: self.rows[name] for name in node.upstream}
        if isinstance(node, Join):
            # The rest of one side is not that of the other.
            for side, (name, rows) in enumerate(inputs.items()):
                names = [f"{REST}{side}.{n}" if is_rest(own) else own for n, own in enumerate(rows.names)]
                inputs[name] = Rows(renamed(rows.relation, names), Table(tuple(map(untyped, names))))
        elif isinstance(node, Union) and not all(is_whole(rows.table) for rows in inputs.values()):
            return self._lined_up(node, inputs)
        return inputs

    def _lined_up(self, node: Union, inputs: dict[str, Rows]) -> dict[str, Rows]:
        """Unless some may be missing, each input has the columns of the others."""
        if node.match == "position":
            raise BuildError("columns are matched by position, and not all of them are known")
        if node.allow_missing:
            return inputs
        known = dict.fromkeys(name for rows in inputs.values() for name in rows.names if not is_rest(name))
        has_rest = not any(is_whole(rows.table) for rows in inputs.values())
        for name, rows in inputs.items():
            if not is_whole(rows.table):
                rows = self._part.having(rows, known)
                dropped = rows.rests[has_rest:]
                inputs[name] = rows.chosen([n for n in range(len(rows.names)) if n not in dropped])
        return inputs

    def _compiled(
        self, node: Node, inputs: dict[str, Rows], ordered: Collection[str], absent: set[str]
    ) -> tuple[str, bool]:
        """With whether it sorts. Columns that it names and cannot have are added to `absent`."""
        while True:
            tables = {name: rows.table for name, rows in inputs.items()}
            try:
                scope = _Scope(tables, (), self._part.values, Casts(), ordered, self._part.context.rules)
                query = compile_node(node, scope)
            except _Unlisted as unlisted:
                relation, name = unlisted.relation, unlisted.name
                rows = inputs[relation]
                if not is_rest(name):
                    rows = self._part.having(rows, [name], f"node {relation}")
                if name not in rows.names:
                    rows = rows.with_column(name)
                    absent.update([name] * (len(inputs) == 1))
                inputs[relation] = rows
            else:
                return render(query), bool(query.args.get("order"))

    def _bound(self, node: Node, inputs: Mapping[str, Rows], sql: str, names: Sequence[str]) -> Relation:
        binder = NodeBinder()
        _define(binder.define, node, inputs)
        binder.bind(node, sql, names)
        if isinstance(node, PythonNode):
            self._part.tracer.issues += binder.issues
        for issue in () if isinstance(node, PythonNode) else binder.issues:
            self._part.note(issue.message)
        return binder.relations[node.name]

    def _query(
        self, binder: Binder, node: Node, inputs: Mapping[str, Rows], sql: str, *, is_told: bool = True
    ) -> Relation:
        _define(binder.define, node, inputs)
        relation = binder.query(sql)
        for issue in binder.issues if is_told else ():
            self._part.note(issue.message)
        return relation


def _define(define: Callable[[str, Relation], None], node: Node, inputs: Mapping[str, Rows]) -> None:
    """A name in a user's SQL finds a column of the rest through a `*`."""
    for name, rows in inputs.items():
        if isinstance(node, SqlNode | FlinkSql):
            define(name, renamed(rows.relation, starred(rows.names)))
            continue
        for position in rows.rests if len(node.upstream) == 1 and not isinstance(node, PythonNode) else ():
            rows = rows.with_column(STAR, Use(rows.relation, position))
        define(name, rows.relation)
