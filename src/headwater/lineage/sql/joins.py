"""Joins: their conditions, and the columns that USING makes one."""

from sqlglot import exp

from headwater.lineage.model import STAR
from headwater.lineage.relations import NO_TABLE, Join, Output, Use, Value
from headwater.lineage.sql.columns import Columns, Frame
from headwater.lineage.sql.expressions import Expressions
from headwater.lineage.sql.habits import Habits
from headwater.lineage.sql.scope import Scope, UnboundError


def join(left: Frame, right: Frame, node: exp.Expr | None, scope: Scope, expressions: Expressions) -> Frame:
    """Two frames joined as a JOIN or a MERGE says, or with no node in every combination."""
    habits = scope.context.habits
    args = node.args if node else {}
    sources = left.sources + right.sources
    columns = left.columns.beside(right.columns, habits)
    by = []
    if node and (names := _common_names(left, right, node, scope)):
        merged = [_merge(name, left, right, node, scope) for name in names]
        at = (_listed(node) or [node])[0]
        by = [Value(o.value.uses, scope.context.placed(f"USING ({o.name})", at)) for o in merged]
        columns = Columns.listed(_using_order(merged, left, right, args.get("side"), habits), habits)
    for condition in (args.get("on"), args.get("match_condition")):
        if condition and node:
            by += expressions.conditions(
                condition, scope.over(Frame(NO_TABLE, sources, columns), node.parent)
            )
    relation = Join(left.relation, right.relation, tuple(by))
    if args.get("kind") in ("SEMI", "ANTI"):
        kept = right if args.get("side") == "RIGHT" else left
        return Frame(relation, sources, kept.columns)
    return Frame(relation, sources, columns)


def _common_names(left: Frame, right: Frame, node: exp.Expr, scope: Scope) -> list[str]:
    if node.args.get("method") == "NATURAL":
        if left.columns.named(STAR) or right.columns.named(STAR):
            scope.context.unknown(node, "the keys of a NATURAL JOIN are unknown without both schemas")
        return [o.name for o in left.columns.outputs if o.name != STAR and right.columns.named(o.name)]
    return [
        scope.context.habits.spell(name.this if isinstance(name, exp.Column) else name)
        for name in _listed(node)
    ]


def _listed(node: exp.Expr) -> list[exp.Expr]:
    return node.args.get("using_cond" if isinstance(node, exp.Merge) else "using") or []


def _merge(name: str, left: Frame, right: Frame, node: exp.Expr, scope: Scope) -> Output:
    """The one column that USING makes of two."""
    uses: list[Use] = []
    for side in (left, right):
        # In `a, b JOIN c USING (k)` the join binds tighter than the comma, so the last match is the one.
        if known := side.columns.named(name):
            name = known[-1].name if side is left else name
            uses += known[-1].value.uses
            continue
        try:
            found = scope.over(side, node.parent).column(side.columns, name, certain=True)
            uses += found or scope.context.unknown(node, f'no column "{name}" to join on')
        except UnboundError as error:
            uses += scope.context.unknown(node, str(error))
    return Output(name, Value(tuple(uses)))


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
