"""From an expression of the planner's tree to the columns that it uses, each with the way it is used."""

from collections.abc import Callable, Iterable

from headwater.lineage.flink.rewrites import as_written
from headwater.lineage.flink.rows import Rows, Scope
from headwater.lineage.flink.texts import Texts
from headwater.lineage.model import Subtype
from headwater.lineage.relations import (
    AGGREGATION,
    CONSTANT,
    GENERATED,
    IDENTITY,
    ROW_COUNT,
    TRANSFORMATION,
    UNKNOWN,
    Use,
    Value,
)
from headwater.sql import flink_trees as tree
from headwater.sql.flink_trees import Expression

_RANKS = frozenset({"CUME_DIST", "DENSE_RANK", "NTILE", "PERCENT_RANK", "RANK", "ROW_NUMBER"})
_RANDOM = frozenset({"RAND", "RAND_INTEGER"})
_CONSTANTS = frozenset({"ARRAY", "E", "JSON_ARRAY", "JSON_OBJECT", "MAP", "PI", "ROW"})


class Values:
    def __init__(self, query: Callable[[tree.Node, Scope], Rows], hidden: Callable[[str], str]) -> None:
        self._query, self._hidden = query, hidden
        self.unknown: dict[str, None] = {}
        """What was not understood."""
        self.has_row_count = False
        self._merged: set[frozenset[Use]] = set()

    def value(self, expression: Expression, scope: Scope) -> Value:
        """A copy has no text of its own, so that its edges show what it is a copy of."""
        value = self.key(expression, scope)
        return Value(value.uses) if isinstance(expression, tree.Column) else value

    def key(self, expression: Expression, scope: Scope) -> Value:
        expression = as_written(expression)
        uses = tuple(dict.fromkeys(self._uses(expression, scope)))
        return Value(uses, Texts(scope, self._hidden).of(expression))

    def conditions(self, expression: Expression, scope: Scope) -> tuple[Value, ...]:
        """Each of those that AND joins, so that an edge shows only the one that it is in."""
        if isinstance(expression, tree.Call) and expression.name == "AND":
            return tuple([one for part in expression.operands for one in self.conditions(part, scope)])
        return (self.key(expression, scope),)

    def note_merged(self, condition: Expression, scope: Scope) -> None:
        """The planner spells a USING column as the COALESCE of its sides, which are yet copied."""
        match condition:
            case tree.Call("AND", parts):
                for part in parts:
                    self.note_merged(part, scope)
            case tree.Call("=", (tree.Column(left), tree.Column(right))):
                if scope.cells[left].label == scope.cells[right].label:
                    self._merged.add(frozenset({scope.cells[left].use, scope.cells[right].use}))

    def unknown_use(self, what: str) -> Use:
        self.unknown[what] = None
        return UNKNOWN

    def _each(self, expressions: Iterable[Expression], way: Subtype, scope: Scope) -> list[Use]:
        return [use.under(way) for expression in expressions for use in self._uses(expression, scope)]

    def _uses(self, expression: Expression, scope: Scope) -> list[Use]:
        match expression:
            case tree.Column(position):
                return [scope.cells[position].use]
            case tree.OuterColumn():
                cell, name = scope.outer_cell(expression), expression.among[expression.position]
                return [cell.use if cell else self.unknown_use(f'which "{name}" a subquery reads')]
            case tree.Constant():
                return [CONSTANT]
            case tree.Keyword() | tree.TableArgument():
                return []
            case tree.Field(row, name):
                return [use.member((name,)) for use in self._uses(row, scope)]
            case tree.Call():
                return self._call(expression, scope)
            case tree.Aggregation():
                return self._aggregation(expression, scope)
            case tree.Over(function, partition, order):
                keys = self._each((*partition, *(key.value for key in order)), Subtype.WINDOW, scope)
                return self._aggregation(function, scope) + keys
            case tree.Subquery():
                return self._subquery(expression, scope)
            case tree.UnknownExpression(kind):
                return [self.unknown_use(f"what the planner's {kind} reads")]

    def _call(self, call: tree.Call, scope: Scope) -> list[Use]:
        name, operands = call.name, call.operands
        if name in ("CASE", "IF"):
            tests = operands[:-1:2] if name == "CASE" else operands[:1]
            results = (*operands[1::2], operands[-1]) if name == "CASE" else operands[1:]
            return self._each(tests, Subtype.CONDITIONAL, scope) + self._each(results, TRANSFORMATION, scope)
        given = self._each(operands, IDENTITY, scope)
        if name == "COALESCE" and frozenset(given) in self._merged:
            return given
        uses = [use.under(TRANSFORMATION) for use in given]
        if name in ("COALESCE", "IFNULL"):
            return uses + [use.under(Subtype.CONDITIONAL) for use in uses]
        if name in _RANDOM or not (uses or name in _CONSTANTS):
            return [GENERATED, *uses]
        return uses or [CONSTANT]

    def _aggregation(self, call: tree.Aggregation, scope: Scope) -> list[Use]:
        if call.name in _RANKS:
            uses = [GENERATED, *self._each(call.operands, TRANSFORMATION, scope)]
        elif call.name == "COUNT" and all(isinstance(operand, tree.Constant) for operand in call.operands):
            uses, self.has_row_count = [ROW_COUNT], True
        else:
            uses = self._each(call.operands, AGGREGATION, scope) or [ROW_COUNT]
        uses += self._each(filter(None, [call.condition]), Subtype.CONDITIONAL, scope)
        return uses + self._each([key.value for key in call.order], Subtype.SORT, scope)

    def _subquery(self, subquery: tree.Subquery, scope: Scope) -> list[Use]:
        rows = self._query(subquery.query, scope.inside(subquery.variables))
        if subquery.name == "EXISTS":
            return [CONSTANT.under(TRANSFORMATION), Use(rows.relation, None)]
        way = IDENTITY if subquery.name == "$SCALAR_QUERY" else TRANSFORMATION
        own = [cell.use.under(way) for cell in rows.cells]
        return [*self._each(subquery.operands, TRANSFORMATION, scope), Use(rows.relation, None), *own]
