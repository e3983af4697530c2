"""Has DuckDB bind nodes, each as a view over those before it. No row is read."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import duckdb
from sqlglot import exp
from sqlglot.errors import ErrorLevel, UnsupportedError

from headwater.connectors.duckdb.client import Client
from headwater.connectors.duckdb.reader import describe_query
from headwater.engine.dataflow.casts import Casts
from headwater.engine.dataflow.python_node import Script
from headwater.engine.dataflow.scope import Scope, compile_node
from headwater.engine.dataflow.staging import refuse_alike
from headwater.errors import BuildError, Cancelled, HeadwaterError, suggestion
from headwater.spec.nodes import Node
from headwater.spec.parameters import Value, texts_in
from headwater.spec.quality.sharing import SharedRules
from headwater.sql.dialects import DUCKDB
from headwater.sql.tables import Table

_NO_COLUMN = re.compile(r'Referenced column "?(.*?)"? (?:was )?not found')


@dataclass(frozen=True)
class Compiled:
    sql: str
    reads: Sequence[str] = ()
    """The nodes that it scans, each as often as it does."""
    ordered: bool = False
    refusals: Sequence[str] = ()
    script: Script | None = None


class Views:
    def __init__(
        self, client: Client, parameters: Mapping[str, Value], rules: SharedRules | None = None
    ) -> None:
        self.client, self._parameters, self._rules = client, parameters, rules
        self.tables: dict[str, Table] = {}
        self._defined: set[str] = set()

    def scope(self, node: Node, as_text: Collection[str] = (), ordered: Collection[str] = ()) -> Scope:
        inputs = {name: self.tables[name] for name in node.upstream}
        return Scope(inputs, as_text, self._parameters, Casts(), ordered, self._rules)

    def compile(self, node: Node, as_text: Collection[str] = (), ordered: Collection[str] = ()) -> Compiled:
        """`as_text` are columns of its inputs, and `ordered` those inputs whose order it should keep."""
        scope = self.scope(node, as_text, ordered)
        query = compile_node(node, scope)
        self.define(scope)
        spelt = {name.casefold(): name for name in node.upstream}
        scanned = (t.name.casefold() for q in (query, *scope.refusals) for t in q.find_all(exp.Table))
        return Compiled(
            render(query),
            [spelt[name] for name in scanned if name in spelt],
            bool(ordered or query.args.get("order")),
            [render(refusal) for refusal in scope.refusals],
        )

    def define(self, scope: Scope) -> None:
        """The functions and macros that were called in it."""
        connection = self.client.connection
        for name, function in scope.functions.items():
            # An earlier node, or an earlier plan on this database, may have brought it.
            with self.client.errors(), suppress(duckdb.NotImplementedException):
                takes, gives = [*map(connection.dtype, function.takes)], connection.dtype(function.gives)
                connection.create_function(
                    name, function.call, takes, gives, type="arrow", null_handling="special"
                )  # type: ignore[call-overload]
        for macro in scope.casts.macros.values():
            if macro not in self._defined:
                self.client.execute(macro)
                self._defined.add(macro)

    def add(self, node: Node, sql: str) -> Table:
        try:
            table = describe_query(self.client, sql)
            refuse_alike(table.names)
            self.client.execute(f"CREATE OR REPLACE VIEW {DUCKDB.quote(node.name)} AS {sql}")
        except (Cancelled, BuildError):
            raise
        except HeadwaterError as error:
            raise self._binding_error(node, error.message) from None
        self.tables[node.name] = table
        return table

    def _binding_error(self, node: Node, message: str) -> BuildError:
        missing = _NO_COLUMN.search(message)
        if not missing:
            return BuildError(message)
        name = missing[1]
        known = [column for relation in node.upstream for column in self.tables[relation].names]
        skipped = ("name", "type", "input", "inputs")
        path = next((path for path, text in texts_in(node) if name in text and path[0] not in skipped), ())
        return BuildError(f'no column "{name}".{suggestion(name, known)}', path=path)


def render(tree: exp.Expr) -> str:
    try:
        return tree.sql("duckdb", comments=False, unsupported_level=ErrorLevel.RAISE)
    except UnsupportedError as error:
        raise BuildError(f"this cannot run on DuckDB: {error}") from None
