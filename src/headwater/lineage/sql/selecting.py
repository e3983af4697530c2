"""Select lists: which columns each item gives, and what they are called."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sqlglot import exp

from headwater.lineage.limits import MAX_COLUMNS
from headwater.lineage.model import STAR
from headwater.lineage.relations import AGGREGATION, IDENTITY, TRANSFORMATION, Output, Value
from headwater.lineage.sql.columns import Columns
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.expressions import Expressions
from headwater.lineage.sql.functions import aggregates, name_of
from headwater.lineage.sql.scope import Scope, UnboundError
from headwater.lineage.sql.text.script import UnreadableError, is_placeholder

# Only patterns that cannot take long to match are tried: names, `.*`, anchors and alternatives.
_PLAIN_PATTERN = re.compile(
    r"(?:[\w|^$()\[\].-]|\\[dw]){0,200}(?:[*+?](?:[\w|^$(\[\].-]|\\[dw]){0,200}\)?\$?){0,2}"
)


# Hive's way to say all columns but some.
_ALL_BUT = re.compile(r"\(([\w|]+)\)\?\+\.\+")


class Item(NamedTuple):
    node: exp.Expr
    output: Output


class SelectLists:
    def __init__(self, context: Context, expressions: Expressions) -> None:
        self._context, self._habits, self._expressions = context, context.habits, expressions

    def items(self, nodes: Sequence[exp.Expr], scope: Scope, aliases: dict[str, Value]) -> list[Item]:
        """Each output with the item that gave it. `aliases` is filled on the way, for later items."""
        items: list[Item] = []
        for node in nodes:
            if self._habits.transact and isinstance(node, exp.EQ) and node.this.is_string:
                # T-SQL's `'name' = value`.
                node = exp.Alias(this=node.expression, alias=exp.to_identifier(node.this.name))
            if (several := self._several(node, scope)) is not None:
                items += [Item(node, output) for output in several]
                if len(items) > MAX_COLUMNS:
                    raise UnreadableError(f"this query has more than {MAX_COLUMNS:,} columns")
                continue
            value = self._expressions.value(node, scope)
            name = self._name(node, scope) or f"{self._habits.unnamed_columns}{len(items)}"
            items.append(Item(node, Output(name, value)))
            if isinstance(node, exp.Alias):
                aliases[self._habits.key(name)] = value
        return items

    def row(self, node: exp.Expr, scope: Scope) -> list[Value]:
        """The cells of one row of VALUES, or the fields of the record that stands for it."""
        cells = node.expressions if isinstance(node, exp.Tuple) else [node]
        if len(cells) == 1 and name_of(cells[0]) == "row":
            cells = cells[0].expressions
        if len(cells) == 1 and isinstance(cells[0], exp.Column | exp.Anonymous):
            record = cells[0].text("table") or cells[0].name
            fields = (
                self._context.variables.fields(record)
                if cells[0].is_star or not cells[0].text("table")
                else ()
            )
            if STAR in (field.name for field in fields):
                return [Value(self._context.unknown(cells[0], f"the fields of {record} are unknown"))]
            if fields:
                return [field.value for field in fields]
        return [self._expressions.value(cell, scope) for cell in cells]

    def _several(self, node: exp.Expr, scope: Scope) -> Sequence[Output] | None:
        """The outputs of an item that may give more than one."""
        spell = self._habits.spell
        if isinstance(node, exp.Column):
            if isinstance(node.this, exp.Star):
                return self._star(node, scope)
            others = _ALL_BUT.fullmatch(node.name)
            return self._all_but(node, others[1].lower().split("|"), scope) if others else None
        if isinstance(node, exp.Star):
            return self._star(node, scope)
        if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Star):
            base = node.this.unnest()
            if isinstance(base, exp.Column) and (source := scope.source(self._habits.parts(base))):
                return source.columns.outputs
            return [self._unnamed_fields(node.this, scope)]
        if isinstance(node, exp.Aliases):
            value = self._expressions.value(node.this, scope)
            return [Output(spell(name), value) for name in node.expressions]
        if isinstance(node, exp.QueryTransform):
            cells = [self._expressions.value(cell, scope) for cell in node.expressions]
            value = Value(
                tuple(use.under(TRANSFORMATION) for cell in cells for use in cell.uses),
                self._context.placed("TRANSFORM", node),
            )
            listed = node.args["schema"].expressions if node.args.get("schema") else ()
            names = [spell(c.this if isinstance(c, exp.ColumnDef) else c) for c in listed]
            return [Output(name, value) for name in names or ("key", "value")]
        if isinstance(node, exp.Apply) and (applied := self._several(node.this, scope)) is not None:
            function = node.text("expression")
            way = AGGREGATION if aggregates(exp.Anonymous(this=function)) else TRANSFORMATION
            return [
                Output(
                    name if name == STAR else f"{function}({name})",
                    Value(tuple(u.under(way) for u in v.uses), self._context.placed(function, node)),
                )
                for name, v in applied
            ]
        return self._by_pattern(node, scope) if self._habits.column_patterns else None

    def _all_but(self, node: exp.Column, names: Sequence[str], scope: Scope) -> Sequence[Output]:
        source = scope.source(self._habits.parts(node)[:-1]) if node.table else None
        outputs = (source or scope.frame).columns.outputs
        return [output for output in outputs if output.name.lower() not in names]

    def _by_pattern(self, node: exp.Expr, scope: Scope) -> Sequence[Output] | None:
        """`COLUMNS('^a')` and `* LIKE 'a%'`."""
        starred = isinstance(node, exp.Binary) and any(
            isinstance(p, exp.Star) for p in node.iter_expressions()
        )
        parts = node.walk(prune=lambda part: isinstance(part, exp.Query))
        chooser = next((part for part in parts if isinstance(part, exp.Columns)), None)
        if not (starred or chooser):
            return None
        if chooser is node and isinstance(node.this, exp.Star):
            return self._star(node.this, scope)
        outputs = scope.frame.columns.outputs
        if chooser is node and node.this.is_string and not scope.frame.columns.named(STAR):
            try:
                if _PLAIN_PATTERN.fullmatch(node.name):
                    return [output for output in outputs if re.search(node.name, output.name)]
            except re.error:
                pass
        return [
            Output(
                STAR, Value(self._context.unknown(node, "columns chosen by this pattern are not followed"))
            )
        ]

    def _unnamed_fields(self, node: exp.Expr, scope: Scope) -> Output:
        """The fields of a struct, whose names no catalog gives."""
        uses, text = self._expressions.key(node, scope)
        return Output(
            STAR,
            Value(tuple(use if use.subtype is IDENTITY else use.under(TRANSFORMATION) for use in uses), text),
        )

    def _star(self, node: exp.Expr, scope: Scope) -> list[Output]:
        habits = self._habits
        columns, star = scope.frame.columns, node
        if isinstance(node, exp.Column):
            star, qualifier = node.this, habits.parts(node)[:-1]
            if source := scope.source(qualifier):
                columns = source.columns
            elif fields := self._context.variables.fields(qualifier[-1]):
                return fields
            else:
                try:
                    return [Output(STAR, Value(scope.resolve(qualifier)))]
                except UnboundError as error:
                    return [Output(STAR, Value(self._context.unknown(node, str(error))))]

        outputs = list(columns.outputs)
        for name in star.args.get("except_") or ():
            dropped = self._starred(name, columns, scope)
            outputs = [output for output in outputs if not any(output is other for other in dropped)]
        if not all(item.alias for key in ("replace", "rename") for item in star.args.get(key) or ()):
            raise UnreadableError(
                "cannot parse the SQL: AS and a name are missing", self._context.offset(star)
            )
        changes: list[tuple[Sequence[Output], Output]] = []
        for item in star.args.get("replace") or ():
            name = habits.spell(item.args["alias"])
            changes.append((columns.named(name), Output(name, self._expressions.value(item, scope))))
        for item in star.args.get("rename") or ():
            old = self._starred(item.this, columns, scope)
            value = old[0].value if old else self._expressions.value(item.this, scope)
            changes.append((old, Output(habits.spell(item.args["alias"]), value)))
        for old, new in changes:
            at = [i for i, output in enumerate(outputs) if any(output is other for other in old)]
            if at:
                outputs[at[0]] = new
            elif columns.named(STAR):
                # Its place is somewhere in the `*`, so it goes where no position is trusted.
                hidden = next(i for i, output in enumerate(outputs) if output.name == STAR)
                outputs[hidden + 1 : hidden + 1] = [new]
        if pattern := star.args.get("ilike"):
            return [
                Output(
                    STAR,
                    Value(self._context.unknown(pattern, "columns chosen by this pattern are not followed")),
                )
            ]
        return outputs

    def _starred(self, name: exp.Expr, columns: Columns, scope: Scope) -> Sequence[Output]:
        """The columns of a `*` that EXCLUDE or RENAME means by a name."""
        parts = self._habits.parts(name) if isinstance(name, exp.Column) else (name.name,)
        found = columns.named(parts[-1])
        if len(parts) == 1:
            return found
        try:
            meant = set(scope.resolve(parts))
        except UnboundError as error:
            self._context.unknown(name, str(error))
            return ()
        return [output for output in found if meant <= set(output.value.uses)]

    def _name(self, node: exp.Expr, scope: Scope) -> str | None:
        habits = self._habits
        if isinstance(node, exp.Alias):
            return habits.spell(node.args["alias"])
        while isinstance(node, exp.Cast | exp.Paren | exp.TeradataTitle | exp.FormatPhrase):
            node = node.this
        if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
            return habits.spell(node.expression)
        if habits.calls_name_columns:
            while isinstance(node, exp.Window | exp.Filter | exp.WithinGroup):
                node = node.this
            if isinstance(node, exp.Anonymous):
                return name_of(node)
        if not isinstance(node, exp.Column) or is_placeholder(node.name):
            return None
        name = habits.spell(node.this)
        declared = scope.frame.columns.named(name)
        return declared[0].name if declared else name
