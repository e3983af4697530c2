"""FROM clauses: tables, subqueries, table functions and the joins between them."""

from collections.abc import Callable, Iterable, Sequence

from sqlglot import exp

from headwater.lineage.model import STAR, Subtype
from headwater.lineage.relations import (
    GENERATED,
    NO_TABLE,
    UNKNOWN,
    Join,
    Output,
    Project,
    Relation,
    Use,
    Value,
    locate,
    outputs_of,
)
from headwater.lineage.sql.expressions import Expressions, gives_value
from headwater.lineage.sql.habits import Habits
from headwater.lineage.sql.parsing import SqlText, place
from headwater.lineage.sql.scope import Columns, Frame, Scope, Source, UnboundError
from headwater.lineage.sql.tables import Tables


def frame_of(
    relation: Relation, outputs: Iterable[Output], name: Sequence[str], habits: Habits, aliased: bool = False
) -> Frame:
    columns = Columns(outputs, habits)
    return Frame(relation, (Source(tuple(map(habits.key, name)), columns, aliased),), columns)


def renamed(outputs: Sequence[Output], names: Sequence[str]) -> list[Output]:
    """Columns under a list of new names, which may be shorter. Names that fall on a `*` lose their source."""
    have = [output.name for output in outputs]
    found = [locate(have, position) for position in range(len(names))]
    result = [
        Output(name, Value((UNKNOWN,)) if at is None else outputs[at].value)
        for name, at in zip(names, found, strict=True)
    ]
    rest = outputs[sum(at is not None for at in found) :]
    if None in found and rest:
        # Any of the remaining columns may have taken one of the names.
        return [
            *result,
            Output(
                STAR, Value(tuple(u.member((STAR,)) for o in rest for u in o.value.uses if o.name == STAR))
            ),
        ]
    return [*result, *rest]


def distinct_names(outputs: Iterable[Output], habits: Habits) -> list[Output]:
    """Columns with `_1`, `_2` and so on after a name that is already taken."""
    taken: set[str] = set()
    result = []
    for output in outputs:
        name, number = output.name, 0
        while name != STAR and habits.key(name) in taken:
            number += 1
            name = f"{output.name}_{number}"
        taken.add(habits.key(name))
        result.append(Output(name, output.value))
    return result


class Sources:
    def __init__(
        self, query: Callable[[exp.Expr, Scope], Relation], expressions: Expressions, tables: Tables
    ) -> None:
        self._query = query
        self._expressions = expressions
        self._tables = tables

    def frame(self, node: exp.Expr, scope: Scope) -> Frame:
        """One item of a FROM clause, with the joins that sqlglot hangs on it."""
        frame = self._item(node, scope)
        if node.args.get("pivots"):
            frame = self._opaque(node, frame.relation, scope, "PIVOT and UNPIVOT are not followed")
        return self.joined(frame, node.args.get("joins") or (), scope)

    def joined(self, frame: Frame, joins: Iterable[exp.Expr], scope: Scope) -> Frame:
        for join in joins:
            item = join.this if isinstance(join, exp.Join) else join
            sees_left = not isinstance(item, exp.Subquery) or scope.habits.always_lateral
            frame = self.join(frame, self.frame(item, scope.over(frame) if sees_left else scope), join, scope)
        return frame

    def join(self, left: Frame, right: Frame, node: exp.Expr | None, scope: Scope) -> Frame:
        """Two frames joined as a JOIN or a MERGE says, or with no node in every combination."""
        habits = scope.habits
        args = node.args if node else {}
        sources = left.sources + right.sources
        columns = Columns(left.columns.outputs + right.columns.outputs, habits)
        by = []
        if node and (names := self._common_names(left, right, node, habits)):
            merged = [self._merge(name, left, right, node) for name in names]
            by = [Value(output.value.uses, f"USING ({output.name})") for output in merged]
            columns = Columns(_using_order(merged, left, right, args.get("side"), habits), habits)
        for condition in (args.get("on"), args.get("match_condition")):
            if condition:
                by.append(
                    self._expressions.condition(condition, scope.over(Frame(NO_TABLE, sources, columns)))
                )
        relation = Join(left.relation, right.relation, tuple(by))
        if args.get("kind") in ("SEMI", "ANTI"):
            return Frame(relation, left.sources, left.columns)
        return Frame(relation, sources, columns)

    def named(self, node: exp.Expr, relation: Relation, name: Sequence[str], habits: Habits) -> Frame:
        """A relation under the alias of a node, or else under `name`."""
        outputs: Sequence[Output] = outputs_of(relation)
        if habits.numbers_duplicates and len(set(map(habits.key, relation.columns))) < len(outputs):
            outputs = distinct_names(outputs, habits)
        alias = node.args.get("alias")
        if alias and alias.columns:
            outputs = self.rename(outputs, alias.columns, habits)
        if alias and alias.this:
            return frame_of(relation, outputs, (habits.spell(alias.this),), habits, aliased=True)
        return frame_of(relation, outputs, name, habits)

    def rename(self, outputs: Sequence[Output], names: Sequence[exp.Expr], habits: Habits) -> list[Output]:
        spelt = [habits.spell(name.this if isinstance(name, exp.ColumnDef) else name) for name in names]
        if locate([output.name for output in outputs], len(names) - 1) is None:
            self._expressions.unknown(
                names[0], f"cannot tell which columns are renamed to {', '.join(spelt)}"
            )
        return renamed(outputs, spelt)

    def _item(self, node: exp.Expr, scope: Scope) -> Frame:
        habits = scope.habits
        inner = node.this
        if isinstance(node, exp.Table) and isinstance(inner, exp.Identifier | exp.Dot):
            name = habits.parts(node)
            relation = scope.cte(name[0]) if len(name) == 1 else None
            if (
                relation is None
                and len(name) == 1
                and name[0].lower() == "dual"
                and not inner.args.get("quoted")
            ):
                relation = NO_TABLE
            return self.named(node, relation or self._tables.find(name, place(node)).relation, name, habits)
        if isinstance(node, exp.Subquery) and _is_join(inner):
            frame = self.frame(inner, scope)
            if not node.alias:
                return frame
            return self.named(node, Project((frame.relation,), frame.columns.outputs), (), habits)
        if isinstance(node, exp.Values):
            return self.named(node, self._query(node, scope), (), habits)
        if isinstance(node, exp.Subquery | exp.Lateral | exp.Table) and isinstance(
            inner, exp.Query | exp.Values | exp.Pivot
        ):
            return self.named(node, self._query(inner, scope), (), habits)
        call = node if isinstance(node, exp.Unnest) else inner
        if isinstance(call, exp.Func):
            return self._function(node, call, scope)
        return self._opaque(node, NO_TABLE, scope, "this kind of table is not understood")

    def _function(self, node: exp.Expr, call: exp.Expr, scope: Scope) -> Frame:
        habits = scope.habits
        arguments = call.expressions if isinstance(call, exp.Unnest) else list(call.iter_expressions())
        uses = [use for argument in arguments for use in self._expressions.value(argument, scope).uses]
        value = Value(tuple(use.under(Subtype.TRANSFORMATION) for use in uses), SqlText(call, habits.dialect))
        function = (call.name if isinstance(call, exp.Anonymous) else call.key).lower()
        own_column = None
        if isinstance(call, exp.GenerateSeries):
            function = own_column = "range" if call.args.get("is_end_exclusive") else "generate_series"
            value = value if gives_value(value) else Value((GENERATED,), value.text)
        elif isinstance(call, exp.Unnest | exp.Explode):
            function = own_column = "unnest"
        elif not gives_value(value):
            # It reads a file or a table, as read_csv('a.csv') does: calling that a constant would be false.
            value = Value(self._expressions.unknown(node, f"what {function}() reads is unknown"))

        alias = node.args.get("alias") or call.args.get("alias")
        name = habits.spell(alias.this) if alias and alias.this else function
        listed = alias.columns if alias else []
        names = [habits.spell(c.this if isinstance(c, exp.ColumnDef) else c) for c in listed]
        if not names:
            names = [STAR if own_column is None else name if habits.alias_names_column else own_column]
        # sqlglot moves the name of WITH ORDINALITY's column out of the alias.
        if ordinal := call.args.get("offset") or (not listed and node.args.get("ordinality")):
            names.append(habits.spell(ordinal) if isinstance(ordinal, exp.Expr) else "ordinality")
        relation = Project((), tuple(Output(column, value) for column in names))
        return frame_of(relation, outputs_of(relation), (name,), habits, aliased=own_column is not None)

    def _opaque(self, node: exp.Expr, rows: Relation, scope: Scope, message: str) -> Frame:
        relation = Project((rows,), (Output(STAR, Value(self._expressions.unknown(node, message))),))
        return frame_of(relation, outputs_of(relation), (node.alias,), scope.habits)

    def _common_names(self, left: Frame, right: Frame, node: exp.Expr, habits: Habits) -> list[str]:
        if node.args.get("method") == "NATURAL":
            if left.columns.named(STAR) or right.columns.named(STAR):
                self._expressions.unknown(node, "the keys of a NATURAL JOIN are unknown without both schemas")
            return [o.name for o in left.columns.outputs if o.name != STAR and right.columns.named(o.name)]
        listed = node.args.get("using_cond" if isinstance(node, exp.Merge) else "using") or ()
        return [habits.spell(name.this if isinstance(name, exp.Column) else name) for name in listed]

    def _merge(self, name: str, left: Frame, right: Frame, node: exp.Expr) -> Output:
        """The one column that USING makes of two."""
        uses: list[Use] = []
        for side in (left, right):
            # In `a, b JOIN c USING (k)` the join binds tighter than the comma, so the last match is the one.
            if known := side.columns.named(name):
                name = known[-1].name if side is left else name
                uses += known[-1].value.uses
                continue
            try:
                uses += side.columns.assume(name) or self._expressions.unknown(
                    node, f'no column "{name}" to join on'
                )
            except UnboundError as error:
                uses += self._expressions.unknown(node, str(error))
        return Output(name, Value(tuple(uses)))


def _is_join(node: exp.Expr) -> bool:
    """Whether parentheses hold part of a FROM clause rather than a query."""
    return isinstance(node, exp.Table) or (isinstance(node, exp.Subquery) and bool(node.args.get("joins")))


def _using_order(
    merged: list[Output], left: Frame, right: Frame, side: str | None, habits: Habits
) -> list[Output]:
    keys = {habits.key(output.name): output for output in merged}
    first, second = left.columns.outputs, right.columns.outputs
    if habits.using_columns == "leading" and side == "RIGHT":
        first, second = second, first
    tail = [output for output in second if habits.key(output.name) not in keys]
    present = [key for output in first if (key := habits.key(output.name)) in keys]
    if habits.using_columns == "in place":
        # A key that hides in a `*` is put after it, where no position is trusted.
        hidden = [output for key, output in keys.items() if key not in present]
        return [*(keys.get(habits.key(output.name), output) for output in first), *hidden, *tail]
    head = [output for output in first if habits.key(output.name) not in keys]
    if habits.using_columns == "leading" and len(merged) > 1:
        if len(present) < len(merged):
            # The order of the keys is that of a `*`, so they go after it, where no position is trusted.
            return [*head, *merged, *tail]
        merged = [keys[key] for key in present]
    return [*merged, *head, *tail]
