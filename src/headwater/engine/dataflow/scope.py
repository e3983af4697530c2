"""What an operator compiles against: its inputs' columns, and users' expressions."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple, TypeVar

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from headwater.engine.dataflow.casts import Casts
from headwater.engine.dataflow.reach import refuse_other_tables
from headwater.errors import BuildError
from headwater.spec.nodes import NODES, Node
from headwater.spec.parameters import Value
from headwater.spec.quality.sharing import SharedRules
from headwater.sql.dialects import DUCKDB
from headwater.sql.substitution import substitute
from headwater.sql.tables import Column, Table, column_position
from headwater.sql.types import NUMBERS, Kind

N = TypeVar("N", bound=Node)


class Function(NamedTuple):
    """A Python function over Arrow arrays for DuckDB to call, with DuckDB's names of its types."""

    call: Callable[..., Any]
    takes: tuple[str, ...]
    gives: str


def call(name: str, *arguments: exp.Expr | str) -> exp.Expr:
    """A call that reaches DuckDB as it is spelt. An argument that is a `str` is a text, and never SQL."""
    values = [exp.Literal.string(given) if isinstance(given, str) else given for given in arguments]
    return exp.Anonymous(this=name, expressions=values)


class Scope:
    """The inputs of one node."""

    def __init__(
        self,
        inputs: Mapping[str, Table],
        as_text: Collection[str],
        parameters: Mapping[str, Value],
        casts: Casts,
        ordered: Collection[str] = (),
        rules: SharedRules | None = None,
    ) -> None:
        self._inputs = inputs
        self._as_text = {name.casefold() for name in as_text}
        self._parameters = parameters
        self._ordered = ordered
        self.casts = casts
        self.rules = rules or {}
        self.functions: dict[str, Function] = {}
        self.refusals: list[exp.Query] = []
        """Queries that run before the node does. If one gives a row, the step fails with that text."""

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

    def is_ordered(self, relation: str) -> bool:
        """Whether its rows were put in an order, which the node should keep."""
        return relation in self._ordered

    def travels_as_text(self, name: str) -> bool:
        return name.casefold() in self._as_text

    def macro(self, name: str, definition: str, *arguments: exp.Expr | str) -> exp.Expr:
        """A call of a macro defined as `(parameters) AS body`. Lineage sees one function of the arguments."""
        self.casts.macros[name] = f"CREATE OR REPLACE MACRO {name}{definition}"
        return call(name, *arguments)

    def expression(self, sql: str) -> exp.Expr:
        """A user's DuckDB expression, with its parameters in place and its casts checked."""
        tree = self._parse(sql, f"the expression {sql.strip()}")
        if tree is None or isinstance(
            tree, exp.Select | exp.SetOperation | exp.DDL | exp.DML | exp.Command | exp.Alias | exp.Star
        ):
            raise BuildError(f'expected one expression, not "{sql.strip()}"')
        return self._guarded(tree)

    def query(self, sql: str) -> exp.Query:
        """A user's DuckDB query over the inputs, under the rules of an expression."""
        tree = self._parse(sql, "the query")
        if isinstance(tree, exp.Pivot):
            tree = exp.select("*").from_(exp.Subquery(this=tree))
        if not isinstance(tree, exp.Query) or tree.find(exp.DML, exp.Into):
            raise BuildError("expected one query, such as SELECT … FROM an input")
        guarded = self._guarded(tree)
        assert isinstance(guarded, exp.Query)
        return guarded

    def _parse(self, sql: str, what: str) -> exp.Expr | None:
        try:
            parsed = sqlglot.parse(substitute(sql, self._parameters, DUCKDB), dialect="duckdb")
        except SqlglotError as error:
            fault = error.errors[0] if isinstance(error, ParseError) and error.errors else {}
            line = f", in its line {fault['line']}" if fault.get("line") and "\n" in sql.strip() else ""
            near = f", near {fault['highlight']}" if fault.get("highlight") else ""
            raise BuildError(f"cannot read {what}{line}{near}") from None
        except RecursionError:
            raise BuildError("the expression is nested too deeply") from None
        trees = [tree for tree in parsed if tree and not isinstance(tree, exp.Semicolon)]
        return trees[0] if len(trees) == 1 else None

    def _guarded(self, tree: exp.Expr) -> exp.Expr:
        refuse_other_tables(tree, self._inputs)
        for column in tree.find_all(exp.Column):
            if not isinstance(column.parent, exp.Cast | exp.Is | exp.Count) and not _is_result(column, tree):
                self._refuse_text(column)
        kinds = self._kinds(tree)
        for comparison in list(tree.find_all(exp.Predicate, exp.Coalesce, exp.Nullif)):
            _keep_from_rounding(list(comparison.iter_expressions()), kinds)
        return self.casts.checked_in(tree)

    def _kinds(self, tree: exp.Expr) -> dict[tuple[str, str], Kind]:
        """By qualifier and name, in lower case, for the columns that can only be those of an input."""
        qualifiers = [(name, name) for name in self._inputs] + [("", name) for name in self._inputs]
        qualifiers += [(table.alias, table.name) for table in tree.find_all(exp.Table) if table.alias]
        inputs = {name.casefold(): table.columns for name, table in self._inputs.items()}
        found: dict[tuple[str, str], set[Kind]] = {}
        for qualifier, relation in qualifiers:
            for column in (c for c in inputs.get(relation.casefold(), ()) if not c.untyped):
                found.setdefault((qualifier.casefold(), column.name.casefold()), set()).add(column.type.kind)
        given = {alias.alias.casefold() for alias in tree.find_all(exp.Alias)}
        given |= {name.name.casefold() for alias in tree.find_all(exp.TableAlias) for name in alias.columns}
        return {key: kinds.pop() for key, kinds in found.items() if len(kinds) == 1 and key[1] not in given}

    def _refuse_text(self, column: exp.Column) -> None:
        if self.travels_as_text(column.name):
            raise BuildError(
                f'column "{column.name}" can hold values that DuckDB cannot, so it travels as text. '
                f"To compute on it, cast it, as in CAST({column.name} AS DECIMAL(38, 10))"
            )


def _is_result(column: exp.Column, query: exp.Expr) -> bool:
    """Whether a query only passes the column on, under a name that will still be watched."""
    item = column.parent if isinstance(column.parent, exp.Alias) else column
    if not isinstance(item.parent, exp.Select) or item.arg_key != "expressions":
        return False
    return item is column or (item.parent is query and not query.args.get("order"))


def _keep_from_rounding(operands: Sequence[exp.Expr], kinds: Mapping[tuple[str, str], Kind]) -> None:
    """Where text meets an integer, DuckDB casts the text unasked, and finds '4.6' equal to 5."""
    columns = [
        (operand.name, kinds.get((operand.table.casefold(), operand.name.casefold())))
        for operand in operands
        if isinstance(operand, exp.Column)
    ]
    if not any(o.is_number for o in operands) and not any(kind in NUMBERS for _, kind in columns):
        return
    for name, kind in columns:
        if kind is Kind.TEXT:
            raise BuildError(f'column "{name}" is text, and is compared with a number; cast one of them')
    for operand in operands:
        if operand.is_string and re.fullmatch(r"\s*[+-]?[0-9.]+([eE][+-]?[0-9]+)?\s*", operand.name):
            operand.replace(exp.paren(exp.Literal(this=operand.name.strip(), is_string=False)))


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
