"""Undoes what the planner does to an expression as it parses it, for the sake of edges' roles and texts."""

from dataclasses import replace

from headwater.sql.flink_trees import Aggregation, Call, Constant, Expression, Field, Over

_NULL, _ZERO = Constant("NULL"), Constant("0")


def as_written(expression: Expression) -> Expression:
    match expression:
        case Field(row):
            return replace(expression, row=as_written(row))
        case Aggregation(_, operands):
            return replace(expression, operands=tuple([as_written(operand) for operand in operands]))
        case Over(Aggregation("ROW_NUMBER")):
            return replace(expression, frame="")
        case Call(name, operands, kind):
            return _call(Call(name, tuple([as_written(operand) for operand in operands]), kind))
    return expression


def _call(call: Call) -> Expression:
    match call.name, call.operands:
        # A sum over a window becomes a choice between NULL and a sum that starts at 0.
        case "CASE", (Call(">", (Over(Aggregation("COUNT")), zero)), Over() as total, null) if (
            total.function.name in ("SUM", "$SUM0") and (zero, null) == (_ZERO, _NULL)
        ):
            return replace(total, function=replace(total.function, name="SUM"))
        case "/", (Over(Aggregation("SUM")) as total, Over(Aggregation("COUNT")) as count) if (
            replace(count, function=replace(count.function, name="SUM")) == total
        ):
            return replace(total, function=replace(total.function, name="AVG"))
        # The divisor of a sample's variance.
        case "CASE", (Call("=", (Over(Aggregation("COUNT")) as count, _)), null, Call("-") as less) if (
            null == _NULL and less.operands[0] == count
        ):
            return less
        case "Reinterpret", (operand, *_):
            return operand
        case "/INT", operands:
            return Call("/", operands)
        # An optional argument that is left out.
        case "DEFAULT", ():
            return Constant("DEFAULT")
        # In MATCH_RECOGNIZE.
        case "COUNT", operands:
            return Aggregation("COUNT", operands)
        case "FINAL" | "RUNNING", (operand,):
            return operand
        case "PREV", (operand, offset) if offset == _ZERO:
            return operand
        case "FIRST" | "LAST", (operand, Constant() as offset):
            return Aggregation(call.name, (operand,) if offset == _ZERO else call.operands)
    return call
