"""Queries: SELECT with its clauses, set operations, CTEs and VALUES."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from sqlglot import exp

from headwater.lineage.model import STAR
from headwater.lineage.relations import (
    AGGREGATION,
    CONSTANT,
    GENERATED,
    TRANSFORMATION,
    Aggregate,
    Filter,
    Join,
    Origin,
    Output,
    Project,
    Recursion,
    Relation,
    Sort,
    Use,
    Value,
    locate,
    outputs_of,
    struct,
)
from headwater.lineage.sql import setops
from headwater.lineage.sql.columns import Columns, Frame, frame_of
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.expressions import Expressions
from headwater.lineage.sql.functions import has_aggregate
from headwater.lineage.sql.scope import Cte, Scope
from headwater.lineage.sql.selecting import Item, SelectLists
from headwater.lineage.sql.sources import Sources
from headwater.lineage.sql.text.reading import CHANGES

_KEY_LISTS = (exp.Rollup, exp.Cube, exp.GroupingSets, exp.Tuple)
_HIERARCHY = dict.fromkeys(("level", "connect_by_isleaf", "connect_by_iscycle"), Value((GENERATED,)))


class Queries:
    """Binds queries. `change` binds an INSERT, UPDATE or DELETE in a CTE, and gives what it returns."""

    def __init__(self, context: Context, change: Callable[[exp.Expr, Scope], Relation]) -> None:
        self._context, self._habits, self._change = context, context.habits, change
        self.expressions = Expressions(context, self.query)
        self.sources = Sources(context, self.query, self.expressions)
        self.lists = SelectLists(context, self.expressions)

    def query(self, node: exp.Expr, scope: Scope) -> Relation:
        if isinstance(node, CHANGES):
            return self._change(node, scope)
        scope = self.with_ctes(node, scope)
        match node:
            case exp.Select():
                return self.select(node, scope)
            case exp.SetOperation():
                return self._ordered(node, self._set_operation(node, scope), scope)
            case exp.Subquery() | exp.Paren() if not (node.args.get("pivots") or node.args.get("joins")):
                return self._ordered(node, self.query(node.this, scope), scope)
            case exp.Values():
                return self._values(node, scope)
        frame = self.sources.frame(node, scope)
        return self._ordered(node, Project((frame.relation,), frame.columns.outputs), scope)

    def with_ctes(self, node: exp.Expr, scope: Scope) -> Scope:
        clause = node.args.get("with_")
        if not clause:
            return scope
        habits = self._habits
        ctes: dict[str, Cte] = {}
        macros = dict(scope.macros)
        scope = replace(Scope.empty(self._context, scope), ctes=ctes, macros=macros)
        for cte in clause.expressions:
            key = habits.key(habits.spell(cte.args["alias"].this))
            body = cte.this.unnest() if isinstance(cte.this, exp.Subquery) else cte.this
            if cte.args.get("scalar"):
                macros[key] = cte.this
            elif isinstance(body, exp.Union) and (clause.recursive or self._may_recur(cte, body, key)):
                inner = self.with_ctes(body, scope)
                anchor = self._named(cte, self.query(_spine(body)[0].this, inner))
                loop = Recursion(anchor.columns, anchor)
                ctes[key] = Cte(loop, body)
                loop.body = self._ordered(body, self._set_operation(body, inner, anchor), inner)
                ctes[key] = Cte(loop.body, body)
            else:
                ctes[key] = Cte(self._named(cte, self.query(cte.this, scope)), body)
        return scope

    def _may_recur(self, cte: exp.CTE, body: exp.Union, key: str) -> bool:
        """Whether a CTE with no RECURSIVE means itself by its own name, and not a stored table."""
        first = _spine(body)[0].this

        def reads(query: exp.Expr) -> list[exp.Table]:
            return [t for t in query.find_all(exp.Table) if t.name.lower() == key.lower() and not t.db]

        if not self._habits.always_recursive or reads(first):
            return False
        if self._habits.grammars[0] != "ansi" or cte.args["alias"].columns or not first.find(exp.Table):
            return True
        # A step from the rows so far joins them to something. By itself, the name is a table's.
        return any(table.parent_select and table.parent_select.args.get("joins") for table in reads(body))

    def _named(self, cte: exp.CTE, relation: Relation) -> Relation:
        if names := cte.args["alias"].columns:
            return Project((relation,), tuple(self.sources.rename(outputs_of(relation), names)))
        return relation

    def _set_operation(self, node: exp.SetOperation, scope: Scope, first: Relation | None = None) -> Relation:
        steps = _spine(node)
        # sqlglot nests to the left whatever the operators, but INTERSECT binds tighter.
        terms: list[tuple[exp.SetOperation, Relation]] = [(node, first or self.query(steps[0].this, scope))]
        for step in steps:
            branch = self.query(step.expression, scope)
            if isinstance(step, exp.Intersect) and self._habits.intersect_first:
                before, left = terms[-1]
                terms[-1] = (before, self._combine(step, [left, branch]))
            else:
                terms.append((step, branch))
        result = terms[0][1]
        for _, alike in groupby(
            terms[1:], lambda term: (setops.kind_of(term[0]), term[0].args.get("by_name"))
        ):
            run = list(alike)
            result = self._combine(run[0][0], [result, *(branch for _, branch in run)])
        return result

    def _combine(self, node: exp.SetOperation, branches: Sequence[Relation]) -> Relation:
        kind, line = setops.kind_of(node), self._context.line(node.meta.get("operator"))
        if node.args.get("by_name"):
            relation, aligned = setops.by_name(kind, branches, self._habits, line)
        else:
            relation, aligned = setops.by_position(kind, branches, line)
        if not aligned:
            self._context.unknown(node.expression, f"cannot line up the columns of this {kind.upper()}")
        return relation

    def _ordered(self, node: exp.Expr, relation: Relation, scope: Scope) -> Relation:
        """A set operation or a query in parentheses, with its own ORDER BY."""
        if not (keys := _order_of(node)):
            return relation
        scope = scope.over(frame_of(relation, (), self._habits))
        return Sort(relation, self._sort_keys(keys, outputs_of(relation), scope))

    def _values(self, node: exp.Values, scope: Scope) -> Relation:
        prefix, first = self._habits.values_columns
        rows = [self.lists.row(row, scope) for row in node.expressions]
        outputs = []
        for i, values in enumerate(zip(*rows, strict=False)):
            uses = dict.fromkeys(use for value in values for use in value.uses or (CONSTANT,))
            outputs.append(Output(f"{prefix}{first + i}", Value(tuple(uses), values[0].text)))
        return Project((), tuple(outputs))

    def select(self, node: exp.Select, outer: Scope, given: Frame | None = None) -> Relation:
        """`given` is the FROM clause of a query that has it elsewhere, as Hive's inserts do."""
        habits, args, expressions = self._habits, node.args, self.expressions
        frame = self.sources.frame(args["from_"].this, outer) if args.get("from_") else given
        joins = self.sources.joins_of(node)
        frame = self.sources.joined(frame or Scope.empty(self._context).frame, joins, outer)
        frame = self.sources.pivoted(frame, node, outer)

        aliases: dict[str, Value] = {}
        windows = {habits.key(habits.spell(window.this)): window for window in args.get("windows") or ()}
        scope = Scope(
            self._context, frame, outer, node, windows=windows, aliases=aliases, macros=outer.macros
        )
        scope.is_subquery = _is_in_expression(node)
        rows = frame.relation
        if connect := args.get("connect"):
            scope.preferred = {
                name: value for name, value in _HIERARCHY.items() if not frame.columns.named(name)
            }
            rows = Join(rows, rows, expressions.conditions(connect.args["connect"], scope))
        items = self.lists.items(node.expressions, scope, aliases)
        outputs = tuple(item.output for item in items)
        late = replace(scope, after_select=True)

        for where in (connect and connect.args.get("start"), args.get("prewhere"), args.get("where")):
            if where:
                rows = Filter(rows, expressions.conditions(where, scope))
        if group := args.get("group"):
            rows = Aggregate(rows, tuple(self._group_keys(group, items, late)))
            outputs = _with_user_aggregates(items, rows.by) if habits.strict_grouping else outputs
        if having := args.get("having"):
            # A column that is not a grouping key cannot be meant here, so an alias of its name is.
            keys = {habits.key(habits.spell(c.this)) for c in group.find_all(exp.Column)} if group else set()
            grouped = replace(late, preferred={k: value for k, value in aliases.items() if k not in keys})
            rows = Filter(rows, expressions.conditions(having, grouped))
        if qualify := args.get("qualify"):
            rows = Filter(rows, expressions.conditions(qualify, late))
        if distinct := args.get("distinct"):
            on = distinct.args.get("on")
            every = tuple(
                Value(output.value.uses, self._context.placed("DISTINCT", item.node))
                for item, output in zip(items, outputs, strict=True)
            )
            rows = Aggregate(rows, self._sort_keys(on.expressions or [on], outputs, late) if on else every)
        if order := _order_of(node):
            rows = Sort(rows, self._sort_keys(order, outputs, late))
        for bound in filter(None, (args.get("limit"), args.get("offset"))):
            # ClickHouse's LIMIT n BY keys keeps the first rows of each key.
            rows = Filter(rows, self._sort_keys(bound.expressions, outputs, late))
            if bound.find(exp.Query, exp.Parameter):
                rows = Filter(rows, (expressions.key(bound, outer),))
        if args.get("kind") == "STRUCT" and STAR not in (output.name for output in outputs):
            outputs = (Output(f"{habits.unnamed_columns}0", Value((struct(outputs),))),)
        return Project((rows,), outputs)

    def _group_keys(self, group: exp.Group, items: Sequence[Item], scope: Scope) -> Iterator[Value]:
        if group.args.get("all") and not group.expressions:
            for node, output in items:
                if not has_aggregate(node):
                    yield Value(
                        output.value.uses, output.value.text or self._context.placed(output.name, node)
                    )
        if scope.frame.columns.named(STAR):
            # An aggregate cannot be a key, so its alias is not what a key means.
            summed = {self._habits.key(output.name) for node, output in items if has_aggregate(node)}
            scope = replace(
                scope, aliases={k: value for k, value in scope.aliases.items() if k not in summed}
            )
        outputs = [item.output for item in items]
        pending = list(group.iter_expressions())[::-1]
        while pending:
            key = pending.pop()
            if isinstance(key, _KEY_LISTS):
                pending += reversed(key.expressions)
            else:
                yield self._numbered(key, outputs) or self.expressions.key(key, scope)

    def _sort_keys(
        self, keys: Sequence[exp.Expr], outputs: Sequence[Output], scope: Scope
    ) -> tuple[Value, ...]:
        """Keys of ORDER BY or DISTINCT ON, where a bare name is an output before it is a column."""
        selected = Columns.listed(outputs if keys else (), self._habits)
        values = []
        for ordered in keys:
            key = ordered.this if isinstance(ordered, exp.Ordered) else ordered
            bare = isinstance(key, exp.Column) and not key.table
            if bare and (same := selected.named(self._habits.spell(key.this))):
                values.append(Value(same[0].value.uses, self._context.placed(same[0].name, key)))
            elif (
                isinstance(key, exp.Var) or (bare and not key.this.args.get("quoted"))
            ) and key.name.upper() == "ALL":
                values += [
                    Value(output.value.uses, self._context.placed(output.name, key)) for output in outputs
                ]
            else:
                values.append(self._numbered(key, outputs) or self.expressions.key(key, scope))
        return tuple(values)

    def _numbered(self, key: exp.Expr, outputs: Sequence[Output]) -> Value | None:
        """The output that a key such as `2` stands for."""
        if not (isinstance(key, exp.Literal) and key.is_int):
            return None
        found = locate([output.name for output in outputs], max(int(key.name) - 1, 0))
        if found is None:
            return Value(self._context.unknown(key, f"cannot tell which column is number {key.name}"))
        name, value = outputs[found]
        return Value(value.uses, value.text or self._context.placed(name, key))


def _with_user_aggregates(items: Sequence[Item], keys: Sequence[Value]) -> tuple[Output, ...]:
    """A column that is no grouping key can only be in an aggregate, whatever the function is called."""
    grouped: dict[tuple[Relation, int | None], list[tuple[str, ...]]] = {}
    for use in (use for key in keys for use in key.uses):
        grouped.setdefault((use.relation, use.position), []).append(tuple(map(str.lower, use.path)))

    def corrected(use: Use) -> Use:
        if use.subtype is not TRANSFORMATION or isinstance(use.relation, Origin):
            return use
        path = tuple(map(str.lower, use.path))
        is_key = any(path[: len(key)] == key for key in grouped.get((use.relation, use.position), ()))
        return use if is_key else use.under(AGGREGATION)

    def may_hide_one(node: exp.Expr) -> bool:
        return node.find(exp.Anonymous) is not None and node.find(exp.Query, exp.Struct) is None

    return tuple(
        Output(name, Value(tuple(map(corrected, uses)), text))
        if text and may_hide_one(node)
        else Output(name, Value(uses, text))
        for node, (name, (uses, text)) in items
    )


def _is_in_expression(node: exp.Expr) -> bool:
    parent = node.parent
    while isinstance(parent, exp.Subquery | exp.SetOperation):
        parent = parent.parent
    return parent is not None and not isinstance(parent, exp.From | exp.Join | exp.CTE | exp.DML | exp.Table)


def _order_of(node: exp.Expr) -> list[exp.Expr]:
    """Hive's SORT BY and CLUSTER BY order each file of the result."""
    clauses = (node.args.get(name) for name in ("order", "sort", "cluster"))
    return [key for clause in clauses if clause for key in clause.expressions]


def _spine(node: exp.SetOperation) -> list[exp.SetOperation]:
    """A chain of set operations from first to last, without recursion: there may be thousands."""
    steps = [node]
    while isinstance(steps[-1].this, exp.SetOperation):
        steps.append(steps[-1].this)
    return steps[::-1]
