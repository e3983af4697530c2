"""The planner's expressions as SQL for people to read. It need not parse."""

import re
from collections.abc import Callable, Iterable

from headwater.lineage.excerpts import shortened
from headwater.lineage.flink.rows import Scope
from headwater.sql import flink_trees as tree
from headwater.sql.flink_trees import Expression

_BINDING = {
    "OR": 1,
    "AND": 2,
    **dict.fromkeys(("=", "<>", "<", "<=", ">", ">=", "LIKE", "SIMILAR TO"), 4),
    **dict.fromkeys(("+", "-", "||"), 5),
    **dict.fromkeys(("*", "/"), 6),
}
_NOT, _COMPARISON, _TIGHTEST = 3, 4, 9
_BARE = re.compile(r"CURRENT_(DATE|TIME|TIMESTAMP)|LOCALTIME(STAMP)?|PI")
_COLLECTIONS = ("ARRAY", "MAP")
_TYPES = {
    "VARCHAR(2147483647)": "STRING",
    "TIMESTAMP_WITH_LOCAL_TIME_ZONE": "TIMESTAMP_LTZ",
    "RecordType:peek_no_expand": "ROW",
}
_CALCITES_TYPES = re.compile("|".join(map(re.escape, _TYPES)))


def _binding(operator: str) -> int:
    is_test = operator == "SEARCH" or operator.startswith("IS ")
    return _COMPARISON if is_test else _NOT if operator == "NOT" else _BINDING.get(operator, _TIGHTEST + 1)


class Texts:
    def __init__(self, scope: Scope, hidden: Callable[[str], str]) -> None:
        """`hidden` takes the passwords out of a literal."""
        self._scope, self._hidden = scope, hidden

    def of(self, expression: Expression) -> str:
        return shortened(self._text(expression))

    def _list(self, expressions: Iterable[Expression]) -> str:
        return ", ".join([self._text(expression) for expression in expressions])

    def _keys(self, keys: Iterable[tree.Key]) -> str:
        return ", ".join([self._text(key.value) + " DESC" * key.is_descending for key in keys])

    def _text(self, expression: Expression, around: int = 0) -> str:
        scope = self._scope
        match expression:
            case tree.Column(position, variable):
                cell = scope.cells[position]
                if variable:
                    return f"{variable}.{cell.label}"
                return f"({cell.label})" if _binding(cell.operator) <= around else scope.label(cell)
            case tree.OuterColumn():
                outer = scope.outer_cell(expression)
                return scope.label(outer) if outer else expression.among[expression.position]
            case tree.Constant(sql):
                return self._hidden(sql)
            case tree.Keyword(sql):
                return sql
            case tree.Field(row, name):
                return f"{self._text(row, _TIGHTEST)}.{name}"
            case tree.Call():
                text, binding = self._call(expression)
                return f"({text})" if binding <= around else text
            case tree.Aggregation(name, operands, is_distinct, condition, order):
                given = "DISTINCT " * is_distinct + (self._list(operands) or "*" * (name == "COUNT"))
                text = f"{name}({given}{f' ORDER BY {self._keys(order)}' if order else ''})"
                return f"{text} FILTER (WHERE {self._text(condition)})" if condition else text
            case tree.Over(function, partition, order, frame):
                clauses = (
                    f"PARTITION BY {self._list(partition)}" if partition else "",
                    f"ORDER BY {self._keys(order)}" if order else "",
                    frame,
                )
                return f"{self._text(function)} OVER ({' '.join(filter(None, clauses))})"
            case tree.Subquery(name, operands):
                left = f"({self._list(operands)})" if len(operands) > 1 else self._list(operands)
                return f"{left} {name.replace('$SCALAR_QUERY', '')} (SELECT …)".strip()
            case tree.TableArgument():
                return "TABLE …"
            case tree.UnknownExpression():
                return "…"

    def _call(self, call: tree.Call) -> tuple[str, int]:
        """With how tightly it binds."""
        name, operands = call.name, call.operands
        if (binding := _BINDING.get(name)) and len(operands) > 1:
            if name in ("LIKE", "SIMILAR TO") and len(operands) == 3:
                return "{} {} {} ESCAPE {}".format(
                    self._text(operands[0], binding), name, *map(self._text, operands[1:])
                ), binding
            parts = [self._text(operand, binding - (at == 0)) for at, operand in enumerate(operands)]
            return f" {name} ".join(parts), binding
        match name, operands:
            case "NOT", (operand,):
                return f"NOT {self._text(operand, _NOT)}", _NOT
            case "-" | "+", (operand,):
                return name + self._text(operand, _TIGHTEST - 1), _TIGHTEST
            case _, (operand,) if name.startswith("IS "):
                return f"{self._text(operand, _COMPARISON)} {name}", _COMPARISON
            case "SEARCH", (operand, tree.Constant() as ranges):
                return f"{self._text(operand, _COMPARISON)} IN {self._text(ranges)}", _COMPARISON
        return self._function(call), _TIGHTEST + 1

    def _function(self, call: tree.Call) -> str:
        name, operands = call.name, call.operands
        match name, operands:
            case "CAST" | "TRY_CAST", (operand,) if call.type:
                kind = _CALCITES_TYPES.sub(lambda found: _TYPES[found[0]], call.type)
                return f"{name}({self._text(operand)} AS {kind})"
            case "CASE", (*branches, otherwise):
                texts = [self._text(part) for part in branches]
                whens = [
                    f"WHEN {test} THEN {then}" for test, then in zip(texts[::2], texts[1::2], strict=True)
                ]
                return f"CASE {' '.join(whens)} ELSE {self._text(otherwise)} END"
            case "ITEM", (collection, index):
                return f"{self._text(collection, _TIGHTEST)}[{self._text(index)}]"
            case "EXTRACT", (unit, time):
                return f"EXTRACT({self._text(unit)} FROM {self._text(time)})"
            case "FLOOR" | "CEIL", (time, tree.Keyword(unit)):
                return f"{name}({self._text(time)} TO {unit})"
            case "DESCRIPTOR", _:
                return f"DESCRIPTOR({self._list(operands)})".replace("'", "")
            case _, () if _BARE.fullmatch(name):
                return name
        if name in _COLLECTIONS:
            return f"{name}[{self._list(operands)}]"
        # The clauses of JSON functions are keywords, which say little without their places.
        shown = [o for o in operands if not (name.startswith("JSON") and isinstance(o, tree.Keyword))]
        return f"{name.lstrip('$')}({self._list(shown)})"
