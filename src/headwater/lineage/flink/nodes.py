"""From the nodes of the planner's tree to the tree of relations."""

import re
from collections.abc import Callable, Sequence

from headwater.lineage.flink.rows import Cell, Rows, Scope
from headwater.lineage.flink.values import Values
from headwater.lineage.model import Subtype
from headwater.lineage.relations import (
    CONSTANT,
    GENERATED,
    TRANSFORMATION,
    Aggregate,
    Filter,
    Join,
    Output,
    Project,
    Relation,
    Scan,
    SetOperation,
    Sort,
    Use,
    Value,
)
from headwater.sql import flink_trees as tree
from headwater.sql.flink_trees import Column, Expression, Node

_MADE_UP = re.compile(r"(EXPR\$|\$f|\$e)\d+|QualifyExpression")
_WINDOWS = frozenset({"CUMULATE", "HOP", "SESSION", "TUMBLE"})


class Nodes:
    def __init__(
        self, name_of: Callable[[tree.Table], str], hidden: Callable[[str], str], *, has_using: bool = False
    ) -> None:
        """`has_using` is whether the SQL may have joins that make one column of two."""
        self._name_of, self._has_using = name_of, has_using
        self.values = Values(self.rows, hidden)

    def rows(self, node: Node, scope: Scope) -> Rows:
        values = self.values
        match node:
            case tree.Scan(table, names):
                scan = Scan(self._name_of(table), names)
                return Rows(scan, tuple(Cell(Use(scan, at), n, table.name[-1]) for at, n in enumerate(names)))
            case tree.Values(names, row):
                texts = [values.key(constant, scope).text for constant in row] or [None] * len(names)
                return _made((), names, [Value((CONSTANT,), text) for text in texts])
            case tree.Project():
                return self._project(node, scope)
            case tree.Filter(input, condition):
                below, cells = self.rows(input, scope)
                return Rows(Filter(below, values.conditions(condition, scope.over(cells))), cells)
            case tree.Sort(input, keys):
                below, cells = self.rows(input, scope)
                return Rows(Sort(below, tuple(values.key(k.value, scope.over(cells)) for k in keys)), cells)
            case tree.Join():
                left, right = self.rows(node.left, scope), self.rows(node.right, scope)
                cells = left.cells + right.cells
                if self._has_using:
                    values.note_merged(node.condition, scope.over(cells))
                by = values.conditions(node.condition, scope.over(cells))
                return Rows(Join(left.relation, right.relation, by), cells)
            case tree.Lateral():
                return self._lateral(node, scope)
            case tree.Snapshot(input, time):
                below, cells = self.rows(input, scope)
                return Rows(Join(below, Project((), ()), (values.key(time, scope.over(cells)),)), cells)
            case tree.Aggregate():
                return self._aggregate(node, scope)
            case tree.SetOperation():
                return self._set_operation(node, scope)
            case tree.Unnest(input, names):
                below, cells = self.rows(input, scope)
                call = tree.Call("UNNEST", tuple(map(Column, range(len(cells)))))
                return _made((below,), names, [values.key(call, scope.over(cells))] * len(names))
            case tree.TableFunction():
                return self._table_function(node, scope)
            case tree.Match():
                return self._match(node, scope)
            case tree.UnknownNode(kind, inputs, names):
                unknown = Value((values.unknown_use(f"what the planner's {kind} makes of its input"),))
                return _made(
                    [self.rows(one, scope).relation for one in inputs], names, [unknown] * len(names)
                )

    def _project(self, node: tree.Project, scope: Scope) -> Rows:
        below, cells = self.rows(node.input, scope)
        values = [self.values.value(value, scope.over(cells)) for value in node.values]
        relation, made = _made((below,), node.names, values)

        def labelled(cell: Cell, expression: Expression, value: Value) -> Cell:
            if isinstance(expression, Column):
                copied = cells[expression.position]
                is_same = _MADE_UP.fullmatch(cell.label) or cell.label == copied.label
                return copied._replace(use=cell.use) if is_same else cell
            if _MADE_UP.fullmatch(cell.label) or isinstance(node.input, tree.Values):
                return Cell(
                    cell.use,
                    str(value.text),
                    operator=expression.name if isinstance(expression, tree.Call) else "",
                )
            return cell

        return Rows(relation, tuple(map(labelled, made, node.values, values)))

    def _lateral(self, node: tree.Lateral, scope: Scope) -> Rows:
        left = self.rows(node.left, scope)
        inner = scope.over(left.cells).inside((node.variable,))
        # A subquery ends in a projection, so a filter on top of the right side is the join's ON.
        joined = node.right if isinstance(node.right, tree.Filter) else None
        right = self.rows(joined.input if joined else node.right, inner)
        by = self.values.conditions(joined.condition, inner.over(right.cells)) if joined else ()
        return Rows(Join(left.relation, right.relation, by), left.cells + right.cells)

    def _aggregate(self, node: tree.Aggregate, scope: Scope) -> Rows:
        below, cells = self.rows(node.input, scope)
        scope = scope.over(cells)
        groups = Aggregate(below, tuple(self.values.key(Column(key), scope) for key in node.keys))
        values = [self.values.value(call, scope) for call in node.calls]
        relation, made = _made((groups,), [str(value.text) for value in values], values)
        return Rows(relation, (*(cells[key] for key in node.keys), *made))

    def _set_operation(self, node: tree.SetOperation, scope: Scope) -> Rows:
        branches = [self.rows(branch, scope) for branch in node.inputs]
        whole = tuple(
            _made(
                (relation,), [cell.label for cell in cells], [Value((cell.use,)) for cell in cells]
            ).relation
            for relation, cells in branches
        )
        # The rows of EXCEPT's later branches are taken away, so none of their values reach the result.
        giving = whole[:1] if node.kind == "except" else whole
        outputs = tuple(
            Output(name, Value(tuple(Use(branch, at) for branch in giving)))
            for at, name in enumerate(whole[0].columns)
        )
        relation = SetOperation(whole, outputs, node.kind)
        return Rows(
            relation, tuple(Cell(Use(relation, at), name) for at, name in enumerate(relation.columns))
        )

    def _table_function(self, node: tree.TableFunction, scope: Scope) -> Rows:
        tables = [self.rows(input, scope) for input in node.inputs]
        call, names = node.call, node.names
        value = self.values.key(call, scope)
        if not (tables and isinstance(call, tree.Call)):
            is_fed = any(use.relation is not CONSTANT.relation for use in value.uses)
            return _made((), names, [value if is_fed else Value((GENERATED,), value.text)] * len(names))
        arguments = [operand for operand in call.operands if isinstance(operand, tree.TableArgument)]
        keys = [
            tables[argument.input].cells[position].use.under(Subtype.WINDOW)
            for argument in arguments
            for position in (*argument.partition, *argument.order)
        ]
        if call.name in _WINDOWS or call.name == "ML_PREDICT":
            kept, described = tables[0].cells, _described(call)
            read = [cell for cell, name in zip(kept, names, strict=False) if name in described]
            uses = [cell.use.under(TRANSFORMATION) for cell in read]
        else:
            kept = tuple(
                cell
                for one in arguments
                for cell in (tables[one.input].cells[position] for position in one.partition)
            )
            uses = [
                *(cell.use.under(TRANSFORMATION) for table in tables for cell in table.cells),
                *value.uses,
            ]
        added = names[len(kept) :]
        inputs = [table.relation for table in tables]
        relation, made = _made(inputs, added, [Value((*uses, *keys), value.text)] * len(added))
        return Rows(relation, kept + made)

    def _match(self, node: tree.Match, scope: Scope) -> Rows:
        """Partitions group the rows, their order decides the matches, and definitions pick the rows."""
        rows, cells = self.rows(node.input, scope)
        values, scope = self.values, scope.over(cells)
        rows = Aggregate(rows, tuple(values.key(Column(key), scope) for key in node.partition))
        rows = Sort(rows, tuple(values.key(key.value, scope) for key in node.order))
        rows = Filter(rows, tuple(one for part in node.definitions for one in values.conditions(part, scope)))
        return _made((rows,), node.names, [values.value(value, scope) for value in node.values])


def _made(inputs: Sequence[Relation], names: Sequence[str], values: Sequence[Value]) -> Rows:
    relation = Project(tuple(inputs), tuple(Output(*pair) for pair in zip(names, values, strict=True)))
    return Rows(relation, tuple(Cell(Use(relation, at), name) for at, name in enumerate(names)))


def _described(call: tree.Call) -> set[str]:
    """The columns in its DESCRIPTOR."""
    return {
        name.sql[1:-1].replace("''", "'")
        for operand in call.operands
        if isinstance(operand, tree.Call) and operand.name == "DESCRIPTOR"
        for name in operand.operands
        if isinstance(name, tree.Constant)
    }
