"""What an operator compiles against: its inputs' columns, and users' expressions."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from importlib import import_module
from typing import Any, TypeVar

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from headwater.engine.dataflow.casts import Casts
from headwater.errors import BuildError
from headwater.spec.nodes import NODES, Node
from headwater.spec.parameters import Value
from headwater.sql.dialects import DUCKDB
from headwater.sql.substitution import substitute
from headwater.sql.tables import Column, Table, column_position
from headwater.sql.types import NUMBERS, Kind

N = TypeVar("N", bound=Node)


class Scope:
    """The inputs of one node."""

    def __init__(
        self,
        inputs: Mapping[str, Table],
        as_text: Collection[str],
        parameters: Mapping[str, Value],
        casts: Casts,
    ) -> None:
        self._inputs = inputs
        self._as_text = {name.casefold() for name in as_text}
        self._parameters = parameters
        self.casts = casts

    def relation(self, name: str) -> exp.Table:
        return exp.Table(this=exp.to_identifier(name, quoted=True))

    def names(self, relation: str) -> Sequence[str]:
        return self._inputs[relation].names

    def find(self, relation: str, name: str) -> Column:
        """The column that a user's name for it means."""
        where = f"node {relation}" if len(self._inputs) > 1 else ""
        return self._inputs[relation].columns[column_position(name, self.names(relation), where)]

    def column(self, relation: str, name: str) -> exp.Column:
        return exp.column(self.find(relation, name).name, quoted=True)

    def key(self, relation: str, name: str) -> exp.Column:
        """A column whose values will be compared."""
        column = self.column(relation, name)
        self._refuse_text(column)
        return column

    def expression(self, sql: str) -> exp.Expr:
        """A user's DuckDB expression, with its parameters in place and its casts checked."""
        try:
            parsed = sqlglot.parse(substitute(sql, self._parameters, DUCKDB), dialect="duckdb")
        except SqlglotError as error:
            near = (
                error.errors[0].get("highlight") if isinstance(error, ParseError) and error.errors else None
            )
            raise BuildError(
                f"cannot read the expression {sql.strip()}{f', near {near}' if near else ''}"
            ) from None
        except RecursionError:
            raise BuildError("the expression is nested too deeply") from None
        tree = parsed[0] if len(parsed) == 1 else None
        if tree is None or isinstance(
            tree, exp.Select | exp.SetOperation | exp.DDL | exp.DML | exp.Command | exp.Alias | exp.Star
        ):
            raise BuildError(f'expected one expression, not "{sql.strip()}"')
        for column in tree.find_all(exp.Column):
            if not isinstance(column.parent, exp.Cast | exp.Is | exp.Count):
                self._refuse_text(column)
        for comparison in list(tree.find_all(exp.Predicate, exp.Coalesce, exp.Nullif)):
            self._keep_from_rounding(list(comparison.iter_expressions()))
        return self.casts.checked_in(tree)

    def _keep_from_rounding(self, operands: Sequence[exp.Expr]) -> None:
        """Where text meets an integer, DuckDB casts the text unasked, and finds '4.6' equal to 5."""
        kinds = {c.name.casefold(): c.type.kind for table in self._inputs.values() for c in table.columns}
        columns = {o.name: kinds.get(o.name.casefold()) for o in operands if isinstance(o, exp.Column)}
        if not any(o.is_number for o in operands) and not any(kind in NUMBERS for kind in columns.values()):
            return
        for name, kind in columns.items():
            if kind is Kind.TEXT:
                raise BuildError(f'column "{name}" is text, and is compared with a number; cast one of them')
        for operand in operands:
            if operand.is_string and re.fullmatch(r"\s*[+-]?[0-9.]+([eE][+-]?[0-9]+)?\s*", operand.name):
                operand.replace(exp.paren(exp.Literal(this=operand.name.strip(), is_string=False)))

    def _refuse_text(self, column: exp.Column) -> None:
        if column.name.casefold() in self._as_text:
            raise BuildError(
                f'column "{column.name}" can hold values that DuckDB cannot, so it travels as text. '
                f"To compute on it, cast it, as in CAST({column.name} AS DECIMAL(38, 10))"
            )


Operator = Callable[[N, Scope], exp.Query]
_operators: dict[type[Node], Operator[Any]] = {}


def operator(model: type[N]) -> Callable[[Operator[N]], Operator[N]]:
    """Register a type of node, and the function that compiles one to a query over its inputs."""

    def register(compile_node: Operator[N]) -> Operator[N]:
        NODES.add(model)
        _operators[model] = compile_node
        return compile_node

    return register


def compile_node(node: Node, scope: Scope) -> exp.Query:
    import_module("headwater.engine.dataflow.operators")
    return _operators[type(node)](node, scope)
