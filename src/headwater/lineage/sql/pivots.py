"""PIVOT and UNPIVOT, as a clause of FROM and as DuckDB's statements."""

from collections.abc import Iterable, Sequence
from itertools import product

from sqlglot import exp

from headwater.lineage.limits import MAX_COLUMNS
from headwater.lineage.model import STAR, Subtype
from headwater.lineage.relations import CONSTANT, Aggregate, Filter, Output, Project, Relation, Value
from headwater.lineage.sql.expressions import Expressions
from headwater.lineage.sql.scope import Scope


def pivot(node: exp.Expr, scope: Scope, expressions: Expressions) -> Relation:
    return (_unpivot if node.args.get("unpivot") else _pivot)(node, scope, expressions)


def _pivot(node: exp.Expr, scope: Scope, expressions: Expressions) -> Relation:
    """Each new column is an aggregate over the rows that have one value of the key."""
    if node.this:
        fields, totals = node.expressions, node.args.get("using") or [exp.Anonymous(this="count")]
    else:
        fields, totals = node.args["fields"], node.expressions
    keys = [_as_column(field.this if isinstance(field, exp.In) else field) for field in fields]
    picks = tuple(
        use.under(Subtype.CONDITIONAL) for key in keys for use in expressions.value(key, scope).uses
    )
    values = [expressions.value(total, scope) for total in totals]

    if group := node.args.get("group"):
        kept = [Output(key.alias_or_name, expressions.key(key, scope)) for key in group.expressions]
    else:
        kept = _others((*keys, *totals), scope)
    names = _new_names(node, fields, totals, scope)
    if names is None:
        made = [
            Output(STAR, Value((*(use for value in values for use in value.uses), *picks), values[0].text))
        ]
    else:
        made = [Output(name, Value(values[at].uses + picks, values[at].text)) for name, at in names]
    rows = Aggregate(
        scope.frame.relation,
        tuple(
            Value(output.value.uses, scope.context.placed("PIVOT", totals[0] if totals else node))
            for output in kept
        ),
    )
    return Project((rows,), (*kept, *made))


def _new_names(
    node: exp.Expr, fields: Sequence[exp.Expr], totals: Sequence[exp.Expr], scope: Scope
) -> list[tuple[str, int]] | None:
    """Each new column's name, with the number of its aggregate. None if the data decides them."""
    listed = [field.expressions if isinstance(field, exp.In) else [] for field in fields]
    count = len(totals)
    for cells in listed:
        count *= len(cells)
        if any(isinstance(cell, exp.Query | exp.PivotAny) for cell in cells):
            return None
    if not 0 < count <= MAX_COLUMNS:
        return None
    # sqlglot knows how each dialect puts the value and the aggregate's alias together.
    if len(named := node.args.get("columns") or ()) == count:
        return [(scope.context.habits.spell(name), i % len(totals)) for i, name in enumerate(named)]
    return [
        ("_".join((*(cell.alias_or_name for cell in cells), *filter(None, [total.alias]))), at)
        for cells in product(*listed)
        for at, total in enumerate(totals)
    ]


def _unpivot(node: exp.Expr, scope: Scope, expressions: Expressions) -> Relation:
    """Each listed column, or group of them, becomes a row that holds its name and its value."""
    if node.this:
        into = node.args.get("into")
        entries = node.expressions
        label, holders = (into.name, [c.name for c in into.expressions]) if into else ("name", ["value"])
    else:
        field = node.args["fields"][0]
        entries, label = field.expressions, field.this.name
        holders = [name.name for item in node.expressions for name in _cells(item)]
    groups = [[_as_column(cell) for cell in _cells(entry)] for entry in entries]
    held = []
    for i, name in enumerate(holders):
        uses = [
            use
            for group in groups
            for cell in group[i : i + 1]
            for use in expressions.value(cell, scope).uses
        ]
        held.append(Output(name, Value(tuple(uses))))
    rows, text = scope.frame.relation, scope.context.placed("UNPIVOT", entries[0] if entries else node)
    if not node.args.get("include_nulls"):
        rows = Filter(rows, tuple(Value(output.value.uses, text) for output in held))
    named = [Output(label, Value((CONSTANT,), text))]
    made = [*held, *named] if node.args.get("value_columns_first") else [*named, *held]
    return Project((rows,), (*_others((cell for group in groups for cell in group), scope), *made))


def _others(used: Iterable[exp.Expr], scope: Scope) -> list[Output]:
    habits = scope.context.habits
    taken = {habits.key(habits.spell(column.this)) for node in used for column in node.find_all(exp.Column)}
    return [output for output in scope.frame.columns.outputs if habits.key(output.name) not in taken]


def _cells(node: exp.Expr) -> list[exp.Expr]:
    node = node.this if isinstance(node, exp.Alias) else node
    return node.expressions if isinstance(node, exp.Tuple) else [node.unnest()]


def _as_column(node: exp.Expr) -> exp.Expr:
    return exp.Column(this=node.copy()) if isinstance(node, exp.Identifier) else node
