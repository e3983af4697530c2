"""Functions in FROM: UNNEST, window table functions, readers of files, and any other."""

import re
from collections.abc import Callable, Iterator, Sequence

from sqlglot import exp

from headwater.lineage.datasets import without_credentials
from headwater.lineage.model import STAR, Subtype
from headwater.lineage.relations import (
    CONSTANT,
    GENERATED,
    TRANSFORMATION,
    Filter,
    Output,
    Project,
    Relation,
    Use,
    Value,
    outputs_of,
)
from headwater.lineage.sql.columns import Columns, Frame, Source, renamed
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.expressions import Expressions, gives_value
from headwater.lineage.sql.functions import name_of
from headwater.lineage.sql.scope import Scope, UnboundError

_WINDOWS = frozenset({"cumulate", "hop", "session", "tumble"})
_WINDOW_COLUMNS = ("window_start", "window_end", "window_time")
_JSON_EACH = ("key", "value", "type", "atom", "id", "parent", "fullkey", "path")
# Functions that read no table, with the names of their columns. An empty name is that of the alias.
_COLUMNS: dict[str, tuple[str, ...]] = {
    "flatten": ("seq", "key", "path", "index", "value", "this"),
    "generate_series": ("",),
    "generate_subscripts": ("",),
    "generator": (),
    "json_array_elements": ("value",),
    "json_array_elements_text": ("value",),
    "json_each": _JSON_EACH,
    "json_each_text": ("key", "value"),
    "json_object_keys": ("",),
    "json_tree": _JSON_EACH,
    "numbers": ("number",),
    "openjson": ("key", "value", "type"),
    "posexplode": ("pos", "col"),
    "range": ("",),
    "regexp_split_to_table": ("",),
    "split_to_table": ("seq", "index", "value"),
    "string_split": ("value",),
    "string_to_table": ("",),
    "unnest": ("",),
}
_PURE = re.compile(r"explode.*|posexplode.*|inline.*|stack|json.*|xml.*|parse_url_tuple|regexp_.*|nodes")
_REMOTE = frozenset({"dblink", "opendatasource", "openquery", "openrowset", "remote"})
_COUNTING = frozenset({"generate_series", "generator", "numbers", "range"})
_FILE_READERS = re.compile(r"read_(csv|json|ndjson|parquet|xlsx|files)\w*|parquet_scan|file|s3|hdfs|url")


class TableFunctions:
    def __init__(
        self, context: Context, expressions: Expressions, frame: Callable[[exp.Expr, Scope], Frame]
    ) -> None:
        self._context, self._habits = context, context.habits
        self._expressions, self._frame = expressions, frame

    def frame(self, node: exp.Expr, scope: Scope) -> Frame | None:
        """None if the node holds no call."""
        habits = self._habits
        wrappers, call = _unwrapped(node)
        if call is None:
            return None
        alias = next((found for part in (*wrappers, call) if (found := part.args.get("alias"))), None)
        listed = (
            [habits.spell(c.this if isinstance(c, exp.ColumnDef) else c) for c in alias.columns]
            if alias
            else []
        )
        named = call.expression if isinstance(call, exp.Dot) else call
        function = re.sub("^jsonb", "json", name_of(named))
        name = habits.spell(alias.this) if alias and alias.this else function

        if relation := self._of_tables(node, call, function, scope):
            outputs = renamed(outputs_of(relation), listed) if listed else list(outputs_of(relation))
        else:
            value = self._value(node, call, function, scope)
            names = listed or self._names(call, function, name, aliased=bool(alias))
            # sqlglot moves the name of WITH ORDINALITY's column out of the alias.
            ordinal = call.args.get("offset")
            if ordinal or (not listed and any(part.args.get("ordinality") for part in wrappers)):
                names.append(habits.spell(ordinal) if isinstance(ordinal, exp.Expr) else "ordinality")
            relation = Project((), tuple(Output(column, value) for column in names))
            outputs = list(outputs_of(relation))
        columns = Columns.listed(outputs, habits)
        # Where an element is a struct, some dialects spread its fields and others name it as a whole.
        element = (
            function == "unnest" and not (listed and alias and alias.this) and not habits.alias_names_column
        )
        is_value = bool(alias) and not listed and (len(outputs) == 1 or habits.alias_names_column)
        source = Source(
            (habits.key(name),),
            columns,
            bool(alias),
            element,
            is_value=is_value and not node.args.get("view"),
        )
        return Frame(relation, (source,), columns)

    def _value(self, node: exp.Expr, call: exp.Expr, function: str, scope: Scope) -> Value:
        """Every output comes from all of the arguments."""
        if function in _REMOTE:
            return Value(self._context.unknown(node, f"what {function}() reads is unknown"))
        arguments = [call] if isinstance(call, exp.Dot | exp.Column | exp.Cast) else _arguments(call)
        uses = (use for argument in arguments for use in self._expressions.value(argument, scope).uses)
        value = Value(tuple(use.under(TRANSFORMATION) for use in uses), self._context.text(_bare(call)))
        if gives_value(value) or not isinstance(call, exp.Func):
            return value
        if function in _COUNTING or (self._habits.connectors and function not in _COLUMNS):
            return Value((*value.uses, GENERATED), value.text)
        if function in _COLUMNS or _PURE.fullmatch(function) or node.args.get("view"):
            return Value((*value.uses, CONSTANT.under(TRANSFORMATION)), value.text)
        # It may read any table, and to call that a constant would be false.
        return Value(self._context.unknown(node, f"what {function}() reads is unknown"))

    def _names(self, call: exp.Expr, function: str, alias: str, *, aliased: bool) -> list[str]:
        declared = call.find_all(exp.OpenJSONColumnDef, exp.JSONColumnDef, exp.ColumnDef, bfs=False)
        if isinstance(call, exp.OpenJSON | exp.JSONTable | exp.XMLTable) and (
            names := [self._habits.spell(column.this) for column in declared if column.this]
        ):
            return names
        known = _COLUMNS.get(function)
        if known is None or (function == "range" and self._habits.partition_columns):
            return [STAR]
        own = alias if self._habits.alias_names_column or (aliased and self._habits.connectors) else function
        two = function == "json_each" and self._habits.alias_names_column
        return [name or own for name in (known[:2] if two else known)]

    def _of_tables(self, node: exp.Expr, call: exp.Expr, function: str, scope: Scope) -> Relation | None:
        """The result of a function that reads a table, a file or a query that the script gave it."""
        context = self._context
        arguments = [a.expression if isinstance(a, exp.Kwarg) else a for a in _arguments(call)]
        if function == "unnest" or not isinstance(call, exp.Func | exp.Dot):
            return None
        if _FILE_READERS.fullmatch(function) and arguments and arguments[0].is_string:
            return context.read((without_credentials(arguments[0].name),), context.place(node))
        tables = [argument for argument in arguments if argument.key == "tableargument"]
        if function in _WINDOWS and arguments and not tables and isinstance(arguments[0], exp.Column):
            parts = dict(zip(("this", "db", "catalog"), reversed(arguments[0].copy().parts), strict=False))
            tables = [exp.TableArgument(this=exp.Table(**parts))]
            arguments = arguments[1:]
        if tables:
            return self._over_tables(call, function, tables, arguments, scope)
        qualifiers = self._habits.parts(node)[:-1] if isinstance(node, exp.Table) else ()
        if isinstance(call, exp.Dot):
            qualifiers, function = (
                tuple(part.name for part in call.this.find_all(exp.Identifier)),
                call.expression.name,
            )
            arguments = call.expression.expressions
        if not context.tables.defines((*qualifiers, function)):
            return None
        body = context.read((*qualifiers, function), context.place(node))
        return Filter(body, tuple(self._expressions.key(argument, scope) for argument in arguments))

    def _over_tables(
        self,
        call: exp.Expr,
        function: str,
        tables: Sequence[exp.Expr],
        arguments: Sequence[exp.Expr],
        scope: Scope,
    ) -> Relation:
        frames = [self._frame(table.this, scope) for table in tables]
        inner = scope.over(frames[0])
        described = [name for a in arguments if name_of(a) == "descriptor" for name in a.expressions]
        if function in _WINDOWS and not described:
            described = [a for a in arguments if isinstance(a, exp.Column)][:1]
        uses = [
            use.under(TRANSFORMATION) for name in described for use in self._described(name, frames, scope)
        ]
        for table in tables:
            order = table.args["order"].expressions if table.args.get("order") else ()
            for key in (*(table.args.get("partition_by") or ()), *order):
                uses += [use.under(Subtype.WINDOW) for use in self._expressions.value(key, inner).uses]
        rows = tuple(frame.relation for frame in frames)
        text = self._context.text(_bare(call))
        if function in _WINDOWS:
            kept = [
                output for output in frames[0].columns.outputs if output.name.lower() not in _WINDOW_COLUMNS
            ]
            return Project(
                rows, (*kept, *(Output(name, Value(tuple(uses), text)) for name in _WINDOW_COLUMNS))
            )
        if function == "ml_predict":
            return Project(rows, (*frames[0].columns.outputs, Output(STAR, Value(tuple(uses), text))))
        uses += [use for frame in frames for use in frame.columns.whole_row()]
        others = (a for a in arguments if a.key not in ("tableargument", "modelargument", "table"))
        uses += [
            use.under(TRANSFORMATION)
            for argument in others
            if name_of(argument) != "descriptor"
            for use in self._expressions.value(argument, scope).uses
        ]
        return Project(rows, (Output(STAR, Value(tuple(uses), text)),))

    def _described(self, name: exp.Expr, frames: Sequence[Frame], scope: Scope) -> tuple[Use, ...]:
        column = self._habits.spell(name.this if isinstance(name, exp.Column) else name)
        try:
            for frame in frames:
                if (found := scope.over(frame).column(frame.columns, column)) is not None:
                    return found
        except UnboundError as error:
            return self._context.unknown(name, str(error))
        return self._context.unknown(name, f'no column "{column}"')


def _unwrapped(node: exp.Expr) -> tuple[list[exp.Expr], exp.Expr | None]:
    """The LATERAL and TABLE(…) around a call, and the call."""
    wrappers: list[exp.Expr] = []
    while True:
        if node.args.get("rows_from"):
            calls = [table.this.copy() for table in node.args["rows_from"]]
            return [*wrappers, node], exp.Anonymous(this="json_rows_from", expressions=calls)
        if isinstance(node, exp.Lateral | exp.Table | exp.TableFromRows) and isinstance(node.this, exp.Expr):
            wrappers.append(node)
            node = node.this
        elif name_of(node) == "table" and len(node.expressions) == 1:
            node = node.expressions[0]
        else:
            qualified = isinstance(node, exp.Dot) and node.this and isinstance(node.expression, exp.Func)
            is_call = qualified or isinstance(node, exp.Func | exp.UDTF | exp.Column)
            return wrappers, node if is_call else None


def _arguments(call: exp.Expr) -> list[exp.Expr]:
    def given(parts: Iterator[exp.Expr]) -> list[exp.Expr]:
        declarations = (
            exp.TableAlias,
            exp.ColumnDef,
            exp.OpenJSONColumnDef,
            exp.JSONSchema,
            exp.Join,
            exp.Pivot,
        )
        return [part for part in parts if not isinstance(part, (*declarations, exp.Identifier))]

    return given(iter(call.expressions) if isinstance(call, exp.Anonymous) else call.iter_expressions())


def _bare(call: exp.Expr) -> exp.Expr:
    """A call without the alias and joins that sqlglot hangs on UNNEST."""
    if not isinstance(call, exp.Unnest):
        return call
    return exp.Anonymous(this="UNNEST", expressions=[argument.copy() for argument in call.expressions])
