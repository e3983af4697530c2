"""What a name in an expression refers to: a column, a field, a variable, a placeholder or a string."""

import re
from collections.abc import Callable
from dataclasses import replace

from sqlglot import exp

from headwater.lineage.model import STAR
from headwater.lineage.relations import CONSTANT, GENERATED, TRANSFORMATION, Use, Value, locate, struct
from headwater.lineage.sql.columns import Source
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.scope import Scope, UnboundError, members
from headwater.lineage.sql.text.script import is_placeholder

# SQL Server's methods of XML and spatial columns.
_METHODS = re.compile(
    r"value|nodes|query|exist|st(area|as|buffer|contains|dist|inter|length|x|y)\w*|tostring|get\w+val"
)
_NAMERS = (exp.Column, exp.ColumnDef, exp.DataType, exp.Table, exp.TableAlias)
_PARTS = ("this", "table", "db", "catalog")
_NAME_LIKE = re.compile(r"[^\W\d][\w ]*")
_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Like, exp.ILike, exp.RegexpLike)


class References:
    def __init__(self, context: Context, value: Callable[[exp.Expr, Scope], Value]) -> None:
        self._context = context
        self._habits = context.habits
        self._value = value

    def column(self, node: exp.Expr, scope: Scope, fields: tuple[str, ...] = ()) -> tuple[Use, ...]:
        name = node.args["this"]
        if not isinstance(name, exp.Identifier):
            return self._unnamed(node, scope)
        if node.args.get("table"):
            assert isinstance(node, exp.Column)
            return self.named((*self._habits.parts(node), *fields), node, scope)
        parts = (self._habits.spell(name), *fields)
        if name.args.get("quoted"):
            if self._habits.double_quotes != "names" and self._is_string(node, parts, scope):
                return (CONSTANT,)
        elif is_placeholder(text := name.args["this"]) or text.upper() == "DEFAULT":
            # `${@1}` is a value that was bound to SQL in a string.
            return (parts[0].startswith("${@") and self._context.variables.read(parts[0][2:-1])) or (
                CONSTANT,
            )
        return self.named(parts, node, scope)

    def named(self, parts: tuple[str, ...], node: exp.Expr, scope: Scope) -> tuple[Use, ...]:
        if scope.macros and len(parts) == 1 and (key := self._habits.key(parts[0])) in scope.macros:
            others = {name: body for name, body in scope.macros.items() if name != key}
            return self._value(scope.macros[key], replace(scope, macros=others)).uses
        try:
            return scope.resolve(parts)
        except UnboundError as error:
            return self._context.unknown(node, str(error))

    def fields(self, base: exp.Expr, fields: tuple[str, ...], scope: Scope) -> tuple[Use, ...]:
        if isinstance(base, exp.Column):
            return self.column(base, scope, fields)
        if isinstance(base, exp.Identifier):
            return self.named((self._habits.spell(base), *fields), base, scope)
        # A record, or an element of a collection of records.
        record = isinstance(base, exp.Placeholder | exp.Anonymous) and base.name
        return (record and self._context.variables.read(record, fields)) or members(
            self._value(base, scope).uses, fields
        )

    def row(self, node: exp.Expr, scope: Scope) -> tuple[Use, ...]:
        """All of a table, if that is what the `t` of `to_json(t)` names."""
        source = self._named_source(node, scope)
        return source.columns.whole_row() if source and source.aliased else ()

    def record(self, node: exp.Expr, scope: Scope) -> tuple[Use, ...]:
        """Likewise, with each column as a field."""
        outputs = source.columns.outputs if (source := self._named_source(node, scope)) else ()
        named = [output for output in outputs if output.name != STAR]
        unnamed = (use for name, value in outputs if name == STAR for use in value.uses)
        return (*([struct(named)] if named else ()), *unnamed)

    def _named_source(self, node: exp.Expr, scope: Scope) -> Source | None:
        if not isinstance(node, exp.Column) or node.table or scope.frame.columns.named(node.name):
            return None
        return scope.source((self._habits.spell(node.this),))

    def correlation(self, node: exp.Expr, scope: Scope) -> tuple[Use, ...]:
        """The sides of `a = b` in a subquery over a table of unknown schema. One is likely from outside."""
        sides = (node.this, node.expression)
        if not all(
            isinstance(s, exp.Column) and not s.table and not s.this.args.get("quoted") for s in sides
        ):
            return ()
        outer = next((s for s in scope.outwards() if s is not scope and s.frame.sources), None)
        names = [self._habits.spell(side.this) for side in sides]
        if not (outer and scope.is_subquery and all(scope.assumes(name) for name in names)):
            return ()
        outside = [outer.has(name) and not scope.has(name) for name in names]
        if outside.count(True) != 1 and [scope.has(name) for name in names].count(True) == 1:
            outside = [not scope.has(name) and outer.assumes(name) for name in names]
        elif not any(outside) and (scope.has(names[0]) or not any(outer.assumes(name) for name in names)):
            return ()
        elif outside.count(True) != 1:
            message = f'cannot tell whether "{names[0]}" or "{names[1]}" is from outside this subquery'
            return self._context.unknown(node, message)
        where = (outer if is_outer else scope for is_outer in outside)
        return tuple(
            use
            for name, within in zip(names, where, strict=True)
            for use in self.named((name,), node, within)
        )

    def receiver(self, parts: tuple[str, ...], call: exp.Expr, scope: Scope) -> tuple[Use, ...]:
        """What the `a` of `a.f()` reads: nothing if it is a schema, a package or a lambda's parameter."""
        method = _METHODS.fullmatch(call.name.lower()) and parts[-1].lower() != "dbo"
        if not (method or self._habits.dotted_calls):
            return ()
        try:
            return scope.resolve(parts)
        except UnboundError:
            return ()

    def special(self, node: exp.Expr, scope: Scope) -> tuple[Use, ...] | None:
        """The uses of a node that refers to something and is no plain column. None for any other node."""
        match node:
            case exp.Star():
                return scope.frame.columns.whole_row()
            case exp.Parameter() if node.name.isdigit() and self._habits.grammars[0] == "snowflake":
                return self._positional(node, scope.frame.columns.outputs)
            case exp.PositionalColumn():
                return self._positional(node, scope.frame.columns.outputs)
            case exp.Parameter() if isinstance(node.this, exp.Parameter):
                return (GENERATED,)
            case exp.SessionParameter():
                return (GENERATED,)
            case exp.Parameter() | exp.Placeholder():
                # One that the script never set is given from outside, like a literal.
                variables = self._context.variables
                return variables.read(f"@{node.name}") or variables.read(node.name) or (CONSTANT,)
            case exp.Columns():
                return self._context.unknown(
                    node, "a column that is chosen as the query runs is not followed"
                )
        return None

    def assign(self, variable: exp.Parameter, value: Value) -> tuple[Use, ...]:
        """MySQL's `@v := x`, which is also a value."""
        self._context.variables.assign(f"@{variable.name}", value, adds=True)
        return value.uses

    def _unnamed(self, node: exp.Expr, scope: Scope) -> tuple[Use, ...]:
        """`t.*`, `t.$1` and `t.1`."""
        assert isinstance(node, exp.Column)
        qualifier = self._habits.parts(node)[:-1]
        source = scope.source(qualifier) if qualifier else None
        if source and isinstance(node.this, exp.Star):
            return source.columns.whole_row()
        if source and node.this.name.isdigit():
            return self._positional(node.this, source.columns.outputs)
        if not qualifier:
            return self._value(node.this, scope).uses
        return tuple(use.under(TRANSFORMATION) for use in self.named(qualifier, node, scope))

    def _positional(self, node: exp.Expr, outputs: tuple[tuple[str, Value], ...]) -> tuple[Use, ...]:
        names = [name for name, _ in outputs]
        if names == [STAR]:
            return members(outputs[0][1].uses, (f"${node.name}",))
        at = locate(names, int(node.name) - 1) if node.name.isdigit() and int(node.name) else None
        if at is None:
            return self._context.unknown(node, f"cannot tell which column is number {node.name}")
        return outputs[at][1].uses

    def _is_string(self, node: exp.Expr, parts: tuple[str, ...], scope: Scope) -> bool:
        """Whether a word in double quotes is text, as in Hive and MySQL, and not a name."""
        start = self._context.offset(node)
        if start is None or self._context.phrase.text[start : start + 1] != '"' or len(parts) > 1:
            return False
        # In the products that quote names so, their case counts.
        if any(
            column.name == parts[0] for s in scope.outwards() for column in s.frame.columns.named(parts[0])
        ):
            return False
        key = self._habits.key(parts[0])
        if key in scope.aliases and scope.after_select:
            return False
        if self._habits.double_quotes == "strings" or not _NAME_LIKE.fullmatch(parts[0]):
            return True
        if not any(outer.frame.columns.named(STAR) for outer in scope.outwards()):
            return True
        # Beside a column that has no quotes, it is where a literal would be.
        parent = node.parent
        if isinstance(parent, (*_COMPARISONS, exp.In, exp.Anonymous, exp.If)) and node.arg_key != "this":
            columns = (part for part in parent.find_all(exp.Column) if part is not node)
            return any(not column.this.args.get("quoted") for column in columns)
        return node.arg_key == "default"


def with_columns(receiver: exp.Expr) -> exp.Expr:
    """Undo what sqlglot does to the `x` of `f(x).g()`: it leaves bare names in place of its columns."""
    for name in list(receiver.find_all(exp.Identifier)):
        parent = name.parent
        is_name = isinstance(parent, _NAMERS) or name.arg_key in ("alias", "using")
        is_part = (
            isinstance(parent, exp.Anonymous | exp.PropertyEQ | exp.XMLElement) and name.arg_key == "this"
        )
        if is_name or is_part or (isinstance(parent, exp.Lambda | exp.Dot) and name.arg_key != "this"):
            continue
        whole: exp.Expr = name
        parts: list[exp.Expr] = [name]
        while isinstance(whole.parent, exp.Dot) and isinstance(
            whole.parent.expression, exp.Identifier | exp.Star
        ):
            whole = whole.parent
            parts.append(whole.expression)
        if len(parts) <= len(_PARTS):
            whole.replace(
                exp.Column(**{key: part.copy() for key, part in zip(_PARTS, parts[::-1], strict=False)})
            )
    return receiver
