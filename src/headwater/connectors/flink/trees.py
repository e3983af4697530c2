"""Copies the planner's tree of a statement out of the JVM. Nothing else walks Calcite's classes.

It is the tree that parsing made, and that a submission goes on with: the optimised plan has lost edges.
"""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

from headwater.connectors.flink import digests
from headwater.connectors.flink.session import Parsed, Session
from headwater.errors import BuildError
from headwater.sql import flink_trees as tree
from headwater.sql.flink_trees import Expression, Node, Table

_FRAMES = 9_000
_APART = "\0\x1f\0"


class Trees:
    """A call into the JVM costs more than anything that it does, so lists come over as one text."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._tables: dict[tuple[tree.Name, str], Table] = {}
        """Those of one statement. By the next, the script may have altered them."""
        self._depth, self._is_matching = 0, False
        self._holder: Any = None
        """The node whose expressions are being read."""
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES))

    def sink(self, write: Parsed) -> tree.Name:
        with self._session.errors():
            operation = write.operation
            if write.kind == "SinkModifyOperation":
                return self._texts(operation.getContextResolvedTable().getIdentifier().toList())
            return self._texts(operation.getCreateTableOperation().getTableIdentifier().toList())

    def insert(self, write: Parsed, name: tree.Name) -> tree.Insert:
        """`name` is its sink's."""
        self._tables.clear()
        with self._session.errors():
            operation = write.operation
            root = operation.getChild().getCalciteTree()
            if write.kind == "SinkModifyOperation":
                sink = self._table(name, operation.getContextResolvedTable().getResolvedTable())
                if hinted := self._options(operation.getDynamicOptions()):
                    sink = replace(sink, options={**sink.options, **hinted})
                columns = self._listed(operation, sink)
            else:
                sink = self._table(name, operation.getCreateTableOperation().getCatalogTable())
                columns = sink.written
            if (kind := root.getRelTypeName()) == "LogicalTableModify":
                raise BuildError("UPDATE and DELETE are not followed")
            return tree.Insert(sink, self._node(root, kind), columns)

    def query(self, query: Parsed) -> tree.Insert:
        self._tables.clear()
        with self._session.errors():
            root = query.operation.getCalciteTree()
            return tree.Insert(None, self._node(root), self._names(root))

    def _listed(self, operation: Any, sink: Table) -> tuple[str | None, ...]:
        """The planner has put the query's columns in the sink's order, with NULL for those not listed."""
        if not (paths := operation.getTargetColumns()):
            return sink.written
        names, listed = list(sink.types), [path[0] for path in paths]
        given = {*(names[position] for position in listed), *self._options(operation.getStaticPartitions())}
        return tuple(name if name in given else None for name in sink.written)

    @cached_property
    def _join(self) -> Any:
        return self._session.planner.java("java.lang.String").join

    def _texts(self, strings: Any) -> tuple[str, ...]:
        joined: str = self._join(_APART, strings)
        return tuple(joined.split(_APART)) if joined else ()

    def _names(self, typed: Any) -> tuple[str, ...]:
        return self._texts(typed.getRowType().getFieldNames())

    def _options(self, options: Any) -> dict[str, str]:
        if not (keys := self._texts(options.keySet())):
            return {}
        return dict(zip(keys, self._join(_APART, _values(options)).split(_APART), strict=True))

    def _table(self, name: tree.Name, table: Any) -> Table:
        schema = table.getResolvedSchema()
        types = digests.fields(schema.toSourceRowDataType().toString())
        physical = written = tuple(digests.fields(schema.toPhysicalRowDataType().toString()))
        if len(physical) < len(types):
            written = tuple(digests.fields(schema.toSinkRowDataType().toString()))
        computed = {}
        for position, column in enumerate(types):
            if (
                column not in written
                and _kind(found := schema.getColumns().get(position)) == "ComputedColumn"
            ):
                computed[column] = self._one(found.getExpression().getRexNode())
        return Table(name, types, physical, written, computed, self._options(table.getOptions()))

    @contextmanager
    def _deeper(self) -> Iterator[None]:
        self._depth = digests.deeper(self._depth)
        try:
            yield
        finally:
            self._depth -= 1

    def _node(self, node: Any, kind: str = "") -> Node:
        outer, self._holder = self._holder, node
        try:
            with self._deeper():
                return self._node_of((kind or node.getRelTypeName()).removeprefix("Logical"), node)
        finally:
            self._holder = outer

    def _node_of(self, kind: str, node: Any) -> Node:
        match kind:
            case "TableScan":
                return self._scan(node)
            case "Project":
                return self._project(node)
            case "Filter":
                return tree.Filter(self._node(node.getInput()), self._one(node.getCondition()))
            case "Join":
                left, right = self._node(node.getLeft()), self._node(node.getRight())
                return tree.Join(left, right, self._one(node.getCondition()))
            case "Correlate":
                left, right = self._node(node.getLeft()), self._node(node.getRight())
                return tree.Lateral(left, right, node.getCorrelVariable())
            case "Snapshot":
                return tree.Snapshot(self._node(node.getInput()), self._one(node.getPeriod()))
            case "WatermarkAssigner":
                return self._node(node.getInput())
            case "Aggregate":
                calls = [digests.aggregation(call.toString()) for call in _items(node.getAggCallList())]
                if None not in calls:
                    keys = digests.numbers(node.getGroupSet().toString())
                    return tree.Aggregate(self._node(node.getInput()), keys, tuple(filter(None, calls)))
            case "Union":
                return tree.SetOperation("union all" if _field(node, "all") else "union", self._inputs(node))
            case "Intersect" | "Minus":
                return tree.SetOperation("except" if kind == "Minus" else "intersect", self._inputs(node))
            case "Sort":
                return tree.Sort(self._node(node.getInput()), digests.keys(node.getCollation().toString()))
            case "Values":
                rows = node.getTuples()
                return tree.Values(self._names(node), () if rows.isEmpty() else self._many(rows.get(0)))
            case "Uncollect":
                return tree.Unnest(self._node(node.getInput()), self._names(node))
            case "TableFunctionScan":
                return tree.TableFunction(self._inputs(node), self._names(node), self._one(node.getCall()))
            case "Match":
                return self._match(node)
        return tree.UnknownNode(kind, self._inputs(node), self._names(node))

    def _inputs(self, node: Any) -> tuple[Node, ...]:
        return tuple([self._node(below) for below in _items(node.getInputs())])

    def _scan(self, node: Any) -> tree.Scan:
        source = node.getTable()
        # After the three parts of the name come notes on what is read.
        key = self._texts(source.getQualifiedName()), node.getHints().toString()
        if key not in self._tables:
            self._tables[key] = self._table(key[0][:3], source.contextResolvedTable().getResolvedTable())
        table = self._tables[key]
        return tree.Scan(table, table.physical if _is_plain(table) else self._names(node))

    @cached_property
    def _merges_projections(self) -> bool:
        settings = self._session.environment.getConfig().getConfiguration()
        return str(settings.getString("table.optimizer.sql2rel.project-merge.enabled", "")).lower() == "true"

    def _project(self, node: Any) -> Node:
        below, names = node.getInput(), self._names(node)
        input = self._node(below, kind := below.getRelTypeName())
        # Computed and metadata columns are made by a projection on the scan, but are the table's own.
        if kind == "LogicalTableScan" and isinstance(input, tree.Scan):
            is_own = not _is_plain(input.table) and names == tuple(input.table.types)
            if is_own and not self._merges_projections:
                return tree.Scan(input.table, names)
        values = list(self._many(node.getProjects()))
        types = cache(lambda: re.split(r", #\d+: ", below.getRowType().getFieldList().toString()[1:-1]))
        for position, value in enumerate(values):
            match value:
                # The planner adds such casts, as between a view and its query.
                case tree.Call("CAST", (tree.Column() as column,), wanted):
                    if digests.bare_type(types()[column.position]).endswith(f" {wanted}"):
                        values[position] = column
        return tree.Project(input, names, tuple(values))

    def _match(self, node: Any) -> tree.Match:
        below, names, measures = node.getInput(), self._names(node), node.getMeasures()
        input = self._node(below)
        values: dict[str, Expression] = {name: tree.Column(at) for at, name in enumerate(self._names(below))}
        self._is_matching = True
        try:
            values.update(
                zip(self._texts(measures.keySet()), self._many(_values(measures).asList()), strict=True)
            )
            definitions = self._many(_values(node.getPatternDefinitions()).asList())
        finally:
            self._is_matching = False
        partition = digests.numbers(node.getPartitionKeys().toString())
        order = digests.keys(node.getOrderKeys().toString())
        return tree.Match(input, names, tuple(values[name] for name in names), partition, order, definitions)

    def _many(self, expressions: Any) -> tuple[Expression, ...]:
        text, at = expressions.toString()[1:-1], 0
        found: list[Expression] = []
        while at < len(text):
            if plain := digests.plain_at(text, at, self._depth):
                found.append(plain[0])
                at = plain[1]
            else:
                expression = expressions.get(len(found))
                digest = expression.toString()
                found.append(self._walked(expression, digest))
                at += len(digest)
            at += len(", ")
        return tuple(found)

    def _one(self, expression: Any) -> Expression:
        digest = expression.toString()
        plain = digests.plain_at(digest, 0, self._depth)
        return plain[0] if plain and plain[1] == len(digest) else self._walked(expression, digest)

    def _walked(self, expression: Any, digest: str) -> Expression:
        with self._deeper():
            match kind := _kind(expression):
                case "RexInputRef":
                    return tree.Column(expression.getIndex())
                case "RexPatternFieldRef":
                    return tree.Column(expression.getIndex(), expression.getAlpha().strip("*"))
                case "RexLiteral":
                    return digests.literal(digest)
                case "RexFieldAccess":
                    row, field = expression.getReferenceExpr(), expression.getField()
                    if re.fullmatch(r"\$cor\d+", variable := row.toString()):
                        among = self._texts(row.getType().getFieldNames())
                        return tree.OuterColumn(variable, field.getIndex(), among)
                    return tree.Field(self._one(row), field.getName())
                case "RexCall":
                    return self._call(expression)
                case "RexOver":
                    return self._over(expression)
                case "RexSubQuery":
                    name, operands = expression.getOperator().getName(), self._many(expression.getOperands())
                    variables = tuple(re.findall(r"\$cor\d+", self._holder.getVariablesSet().toString()))
                    return tree.Subquery(name, operands, self._node(_field(expression, "rel")), variables)
                case "RexTableArgCall":
                    partition, order = expression.getPartitionKeys(), expression.getOrderKeys()
                    return tree.TableArgument(expression.getInputIndex(), tuple(partition), tuple(order))
                case "RexModelCall":
                    return tree.Keyword("MODEL")
            return tree.UnknownExpression(kind)

    def _call(self, call: Any) -> Expression:
        operator, operands = call.getOperator(), self._many(call.getOperands())
        name = operator.getName()
        if self._is_matching and operator.isAggregator():
            return tree.Aggregation(name, operands)
        if name not in ("CAST", "TRY_CAST"):
            return tree.Call(name, operands)
        wanted = digests.bare_type(call.getType().toString())
        # A NOT NULL field of a row that may be NULL is cast to allow that.
        if isinstance(operands[0], tree.Field):
            had = call.getOperands().get(0).getType().toString()
            if digests.bare_type(had) == wanted:
                return operands[0]
        return tree.Call(name, operands, wanted)

    def _over(self, call: Any) -> tree.Over:
        window = call.getWindow()
        order = [
            tree.Key(self._one(key.getKey()), key.getDirection().isDescending())
            for key in _items(_field(window, "orderKeys"))
        ]
        function = tree.Aggregation(
            call.getOperator().getName(), self._many(call.getOperands()), call.isDistinct()
        )
        partition = self._many(_field(window, "partitionKeys"))
        return tree.Over(function, partition, tuple(order), digests.frame_in(window.toString()))


def _is_plain(table: Table) -> bool:
    return len(table.physical) == len(table.types)


def _kind(thing: Any) -> str:
    return str(thing.getClass().getSimpleName())


def _items(items: Any) -> list[Any]:
    """An iterator would end with an exception, which py4j is slow to hand over."""
    return [items.get(position) for position in range(items.size())]


def _values(map: Any) -> Any:
    """Java's own. py4j gives a map the methods of a dict."""
    from py4j.java_gateway import get_method

    return get_method(map, "values")()


def _field(thing: Any, name: str) -> Any:
    from py4j.java_gateway import get_field

    return get_field(thing, name)
