"""Queries: SELECT with its clauses, set operations, CTEs and VALUES."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from sqlglot import exp

from headwater.lineage.model import STAR, Issue, Subtype
from headwater.lineage.relations import (
    CONSTANT,
    NO_TABLE,
    Aggregate,
    Filter,
    Output,
    Project,
    Recursion,
    Relation,
    Sort,
    Value,
    locate,
    outputs_of,
)
from headwater.lineage.sql import setops
from headwater.lineage.sql.expressions import Expressions
from headwater.lineage.sql.functions import has_aggregate
from headwater.lineage.sql.scope import Columns, Frame, Scope, UnboundError
from headwater.lineage.sql.sources import Sources
from headwater.lineage.sql.tables import Tables

_UNFOLLOWED_CLAUSES = {"match": "MATCH_RECOGNIZE", "connect": "CONNECT BY", "pivots": "PIVOT"}
_KEY_LISTS = (exp.Rollup, exp.Cube, exp.GroupingSets, exp.Tuple)


class Queries:
    """Binds queries. `change` binds an INSERT, UPDATE or DELETE in a CTE, and gives what it returns."""

    def __init__(
        self, tables: Tables, issues: list[Issue], change: Callable[[exp.Expr, Scope], Relation]
    ) -> None:
        self.expressions = Expressions(self.query, issues)
        self.sources = Sources(self.query, self.expressions, tables)
        self._tables = tables
        self._change = change

    def query(self, node: exp.Expr, scope: Scope) -> Relation:
        if isinstance(node, exp.Insert | exp.Update | exp.Delete | exp.Merge):
            return self._change(node, scope)
        scope = self.with_ctes(node, scope)
        match node:
            case exp.Select():
                return self._select(node, scope)
            case exp.SetOperation():
                return self._ordered(node, self._set_operation(node, scope), scope)
            case exp.Subquery() | exp.Paren():
                return self._ordered(node, self.query(node.this, scope), scope)
            case exp.Values():
                return self._values(node, scope)
            case exp.Table():
                frame = self.sources.frame(node, scope)
                return Project((frame.relation,), frame.columns.outputs)
        rows = self.sources.frame(node.this, scope).relation if isinstance(node, exp.Pivot) else NO_TABLE
        unknown = self.expressions.unknown(node, f"{node.key.upper()} is not followed")
        return Project((rows,), (Output(STAR, Value(unknown)),))

    def with_ctes(self, node: exp.Expr, scope: Scope) -> Scope:
        clause = node.args.get("with_")
        if not clause:
            return scope
        habits = scope.habits
        ctes: dict[str, Relation] = {}
        scope = replace(Scope.empty(habits, scope), ctes=ctes)
        for cte in clause.expressions:
            alias = cte.args["alias"]
            key = habits.key(habits.spell(alias.this))
            body = cte.this.unnest() if isinstance(cte.this, exp.Subquery) else cte.this
            loop = None
            if isinstance(body, exp.Union) and (clause.recursive or habits.always_recursive):
                anchor = self._cte(cte, _spine(body)[0].this, self.with_ctes(body, scope))
                ctes[key] = loop = Recursion(anchor.columns, anchor)
                relation = self._cte(cte, body, scope, anchor)
                loop.body = relation
            else:
                relation = self._cte(cte, cte.this, scope)
            ctes[key] = relation
        return scope

    def _cte(self, cte: exp.CTE, body: exp.Expr, scope: Scope, anchor: Relation | None = None) -> Relation:
        if anchor is not None and isinstance(body, exp.SetOperation):
            scope = self.with_ctes(body, scope)
            return self._ordered(body, self._set_operation(body, scope, anchor), scope)
        relation = self.query(body, scope)
        if names := cte.args["alias"].columns:
            return Project((relation,), tuple(self.sources.rename(outputs_of(relation), names, scope.habits)))
        return relation

    def _set_operation(self, node: exp.SetOperation, scope: Scope, first: Relation | None = None) -> Relation:
        steps = _spine(node)
        # sqlglot nests to the left whatever the operators, but INTERSECT binds tighter.
        terms: list[tuple[exp.SetOperation, Relation]] = [(node, first or self.query(steps[0].this, scope))]
        for step in steps:
            branch = self.query(step.expression, scope)
            if isinstance(step, exp.Intersect) and scope.habits.intersect_first:
                before, left = terms[-1]
                terms[-1] = (before, self._combine(step, [left, branch], scope))
            else:
                terms.append((step, branch))
        result = terms[0][1]
        for _, alike in groupby(
            terms[1:], lambda term: (setops.kind_of(term[0]), term[0].args.get("by_name"))
        ):
            run = list(alike)
            result = self._combine(run[0][0], [result, *(branch for _, branch in run)], scope)
        return result

    def _combine(self, node: exp.SetOperation, branches: Sequence[Relation], scope: Scope) -> Relation:
        kind = setops.kind_of(node)
        if node.args.get("by_name"):
            relation, aligned = setops.by_name(kind, branches, scope.habits)
        else:
            relation, aligned = setops.by_position(kind, branches)
        if not aligned:
            self.expressions.unknown(node.expression, f"cannot line up the columns of this {kind.upper()}")
        return relation

    def _ordered(self, node: exp.Expr, relation: Relation, scope: Scope) -> Relation:
        """A set operation or a query in parentheses, with its own ORDER BY."""
        if not (order := node.args.get("order")):
            return relation
        outputs = outputs_of(relation)
        scope = scope.over(Frame(relation, (), Columns(outputs, scope.habits)))
        return Sort(relation, self._sort_keys(order.expressions, outputs, scope))

    def _values(self, node: exp.Values, scope: Scope) -> Relation:
        rows = [row.expressions if isinstance(row, exp.Tuple) else [row] for row in node.expressions]
        outputs = []
        for i, cells in enumerate(zip(*rows, strict=False)):
            values = [self.expressions.value(cell, scope) for cell in cells]
            uses = dict.fromkeys(use for value in values for use in value.uses or (CONSTANT,))
            outputs.append(Output(scope.habits.values_column(i), Value(tuple(uses), values[0].text)))
        return Project((), tuple(outputs))

    def _select(self, node: exp.Select, outer: Scope) -> Relation:
        habits, args = outer.habits, node.args
        frame = (
            self.sources.frame(args["from_"].this, outer) if args.get("from_") else Scope.empty(habits).frame
        )
        frame = self.sources.joined(frame, [*(args.get("joins") or ()), *(args.get("laterals") or ())], outer)
        for clause, name in _UNFOLLOWED_CLAUSES.items():
            if args.get(clause):
                unknown = self.expressions.unknown(node, f"{name} is not followed")
                return Project((frame.relation,), (Output(STAR, Value(unknown)),))

        aliases: dict[str, Value] = {}
        windows = {habits.key(habits.spell(window.this)): window for window in args.get("windows") or ()}
        scope = Scope(habits, frame, outer, windows=windows, aliases=aliases)
        items = self.select_list(node.expressions, scope, aliases)
        outputs = tuple(output for _, output in items)
        late = replace(scope, after_select=True)

        rows = frame.relation
        if where := args.get("where"):
            rows = Filter(rows, (self.expressions.condition(where, scope),))
        if group := args.get("group"):
            rows = Aggregate(rows, tuple(self._group_keys(group, items, late)))
        if having := args.get("having"):
            # A column that is not a grouping key cannot be meant here, so an alias of its name is.
            keys = {habits.key(habits.spell(c.this)) for c in group.find_all(exp.Column)} if group else set()
            grouped = replace(late, preferred={k: value for k, value in aliases.items() if k not in keys})
            rows = Filter(rows, (self.expressions.condition(having, grouped),))
        if qualify := args.get("qualify"):
            rows = Filter(rows, (self.expressions.condition(qualify, late),))
        if distinct := args.get("distinct"):
            on = distinct.args.get("on")
            every = tuple(Value(output.value.uses, "DISTINCT") for output in outputs)
            rows = Aggregate(rows, self._sort_keys(on.expressions or [on], outputs, late) if on else every)
        if order := args.get("order"):
            rows = Sort(rows, self._sort_keys(order.expressions, outputs, late))
        for bound in (args.get("limit"), args.get("offset")):
            if bound and bound.find(exp.Query):
                rows = Filter(rows, (self.expressions.condition(bound, outer),))
        return Project((rows,), outputs)

    def select_list(
        self, nodes: Sequence[exp.Expr], scope: Scope, aliases: dict[str, Value]
    ) -> list[tuple[exp.Expr, Output]]:
        """Each output with the item that gave it. `aliases` is filled on the way, for later items."""
        habits = scope.habits
        items: list[tuple[exp.Expr, Output]] = []
        for node in nodes:
            if isinstance(node, exp.Star) or (
                isinstance(node, exp.Column) and isinstance(node.this, exp.Star)
            ):
                items += [(node, output) for output in self._star(node, scope)]
            elif _widens(node):
                unknown = self.expressions.unknown(node, "columns chosen by a pattern are not followed")
                items.append((node, Output(STAR, Value(unknown))))
            else:
                value = self.expressions.value(node, scope)
                name = _output_name(node, scope) or f"_col{len(items)}"
                items.append((node, Output(name, value)))
                if isinstance(node, exp.Alias):
                    aliases[habits.key(name)] = value
        return items

    def _star(self, node: exp.Expr, scope: Scope) -> list[Output]:
        habits = scope.habits
        columns, star = scope.frame.columns, node
        if isinstance(node, exp.Column):
            star, qualifier = node.this, habits.parts(node)[:-1]
            if not (source := scope.source(qualifier)):
                # The fields of a struct, whose names no catalog gives.
                uses, text = self.expressions.condition(node, scope)
                return [Output(STAR, Value(tuple(use.under(Subtype.TRANSFORMATION) for use in uses), text))]
            columns = source.columns

        outputs = list(columns.outputs)
        for name in star.args.get("except_") or ():
            dropped = self._starred(name, columns, scope)
            outputs = [output for output in outputs if not any(output is other for other in dropped)]
        changes: list[tuple[Sequence[Output], Output]] = []
        for item in star.args.get("replace") or ():
            name = habits.spell(item.args["alias"])
            changes.append((columns.named(name), Output(name, self.expressions.value(item, scope))))
        for item in star.args.get("rename") or ():
            old = self._starred(item.this, columns, scope)
            value = old[0].value if old else self.expressions.value(item.this, scope)
            changes.append((old, Output(habits.spell(item.args["alias"]), value)))
        for old, new in changes:
            at = [i for i, output in enumerate(outputs) if any(output is other for other in old)]
            if at:
                outputs[at[0]] = new
            elif columns.named(STAR):
                # Its place is somewhere in the `*`, so it goes where no position is trusted.
                hidden = next(i for i, output in enumerate(outputs) if output.name == STAR)
                outputs[hidden + 1 : hidden + 1] = [new]
        return outputs

    def _starred(self, name: exp.Expr, columns: Columns, scope: Scope) -> Sequence[Output]:
        """The columns of a `*` that EXCLUDE or RENAME means by a name."""
        parts = scope.habits.parts(name) if isinstance(name, exp.Column) else (name.name,)
        found = columns.named(parts[-1])
        if len(parts) == 1:
            return found
        try:
            meant = set(scope.resolve(parts))
        except UnboundError as error:
            self.expressions.unknown(name, str(error))
            return ()
        return [output for output in found if meant <= set(output.value.uses)]

    def _group_keys(
        self, group: exp.Group, items: Sequence[tuple[exp.Expr, Output]], scope: Scope
    ) -> Iterator[Value]:
        if group.args.get("all") and not group.expressions:
            for node, output in items:
                if not has_aggregate(node):
                    yield Value(output.value.uses, output.value.text or output.name)
        outputs = [output for _, output in items]
        pending = list(group.iter_expressions())[::-1]
        while pending:
            key = pending.pop()
            if isinstance(key, _KEY_LISTS):
                pending += reversed(key.expressions)
            else:
                yield self._numbered(key, outputs) or self.expressions.condition(key, scope)

    def _sort_keys(
        self, keys: Sequence[exp.Expr], outputs: Sequence[Output], scope: Scope
    ) -> tuple[Value, ...]:
        """Keys of ORDER BY or DISTINCT ON, where a bare name is an output before it is a column."""
        selected = Columns(outputs, scope.habits)
        values = []
        for ordered in keys:
            key = ordered.this if isinstance(ordered, exp.Ordered) else ordered
            if isinstance(key, exp.Var) and key.name.upper() == "ALL":
                values += [Value(output.value.uses, output.name) for output in outputs]
            elif (
                isinstance(key, exp.Column)
                and not key.table
                and (same := selected.named(scope.habits.spell(key.this)))
            ):
                values.append(Value(same[0].value.uses, same[0].name))
            else:
                values.append(self._numbered(key, outputs) or self.expressions.condition(key, scope))
        return tuple(values)

    def _numbered(self, key: exp.Expr, outputs: Sequence[Output]) -> Value | None:
        """The output that a key such as `2` stands for."""
        if not (isinstance(key, exp.Literal) and key.is_int):
            return None
        found = locate([output.name for output in outputs], max(int(key.name) - 1, 0))
        if found is None:
            return Value(self.expressions.unknown(key, f"cannot tell which column is number {key.name}"))
        name, value = outputs[found]
        return Value(value.uses, value.text or name)


def _spine(node: exp.SetOperation) -> list[exp.SetOperation]:
    """A chain of set operations from first to last, without recursion: there may be thousands."""
    steps = [node]
    while isinstance(steps[-1].this, exp.SetOperation):
        steps.append(steps[-1].this)
    return steps[::-1]


def _widens(node: exp.Expr) -> bool:
    """Whether a select item gives a number of columns that depends on a pattern or on a type."""
    if isinstance(node, exp.Column):
        return False
    if isinstance(node, exp.Binary) and (
        isinstance(node.this, exp.Star) or isinstance(node.expression, exp.Star)
    ):
        return True
    return any(isinstance(part, exp.Columns) for part in node.walk(prune=lambda p: isinstance(p, exp.Query)))


def _output_name(node: exp.Expr, scope: Scope) -> str | None:
    if isinstance(node, exp.Alias):
        return scope.habits.spell(node.args["alias"])
    while isinstance(node, exp.Cast | exp.Paren):
        node = node.this
    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
        return scope.habits.spell(node.expression)
    if not isinstance(node, exp.Column):
        return None
    name = scope.habits.spell(node.this)
    declared = scope.frame.columns.named(name)
    return declared[0].name if declared else name
