"""FROM clauses: tables, subqueries and what is made of them."""

from collections.abc import Callable, Iterable, Sequence

from sqlglot import exp

from headwater.lineage.catalog import Name
from headwater.lineage.model import STAR
from headwater.lineage.relations import (
    NO_TABLE,
    TRANSFORMATION,
    Join,
    Output,
    Project,
    Relation,
    Value,
    locate,
    outputs_of,
)
from headwater.lineage.sql import joins, patterns, pivots
from headwater.lineage.sql.columns import Columns, Frame, Source, distinct_names, frame_of, renamed
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.expressions import Expressions
from headwater.lineage.sql.scope import Scope
from headwater.lineage.sql.table_functions import TableFunctions
from headwater.lineage.sql.text.script import is_placeholder

_FILE_FORMATS = frozenset({"avro", "binaryfile", "csv", "delta", "json", "orc", "parquet", "text"})


class Sources:
    def __init__(
        self, context: Context, query: Callable[[exp.Expr, Scope], Relation], expressions: Expressions
    ) -> None:
        self._context, self._habits = context, context.habits
        self._query, self._expressions = query, expressions
        self._functions = TableFunctions(context, expressions, self.frame)

    def frame(self, node: exp.Expr, scope: Scope) -> Frame:
        """One item of a FROM clause, with the joins that sqlglot hangs on it."""
        frame = self.pivoted(self._item(node, scope), node, scope)
        return self.joined(frame, self.joins_of(node), scope)

    def joins_of(self, node: exp.Expr) -> list[exp.Expr]:
        """Its joins and lateral views, in the order in which they are written."""
        joins, views = node.args.get("joins") or [], node.args.get("laterals") or []
        both = [*joins, *views]
        return sorted(both, key=lambda part: self._context.offset(part) or 0) if joins and views else both

    def joined(self, frame: Frame, nodes: Iterable[exp.Expr], scope: Scope) -> Frame:
        for join in nodes:
            if join.args.get("kind") == "ARRAY":
                frame = self._array_join(frame, [join.this, *join.expressions], scope)
                continue
            item = join.this if isinstance(join, exp.Join) else join
            sees_left = not isinstance(item, exp.Subquery) or self._habits.always_lateral
            right = self.frame(item, scope.over(frame) if sees_left else scope)
            frame = joins.join(frame, right, join if join is not item else None, scope, self._expressions)
            if isinstance(version := item.args.get("version"), exp.Version) and version.expression:
                # Which version of the table a row meets is part of the join's condition.
                moment = self._expressions.key(version.expression, scope.over(frame))
                moment = Value(
                    moment.uses,
                    self._context.placed(f"FOR SYSTEM_TIME AS OF {moment.text}", version.expression),
                )
                frame = frame._replace(relation=Join(frame.relation, NO_TABLE, (moment,)))
            frame = self.pivoted(frame, join, scope) if join is not item else frame
        return frame

    def pivoted(self, frame: Frame, node: exp.Expr, scope: Scope) -> Frame:
        for clause in node.args.get("pivots") or ():
            frame = self._reshaped(frame, clause, scope)
        return frame

    def _reshaped(self, frame: Frame, clause: exp.Expr, scope: Scope) -> Frame:
        reshape = patterns.match_recognize if isinstance(clause, exp.MatchRecognize) else pivots.pivot
        relation = reshape(clause, scope.over(frame), self._expressions)
        return self.named(clause, relation, frame.sources[0].name if len(frame.sources) == 1 else ())

    def named(self, node: exp.Expr, relation: Relation, name: Sequence[str] = ()) -> Frame:
        """A relation under the alias of a node, or else under `name`."""
        habits = self._habits
        outputs: Sequence[Output] | None = None
        if habits.duplicate_names and len(set(map(habits.key, relation.columns))) < len(relation.columns):
            outputs = distinct_names(outputs_of(relation), habits)
        alias = node.args.get("alias")
        if alias and alias.args.get("columns"):
            outputs = self.rename(outputs or outputs_of(relation), alias.columns)
        if not (alias and alias.this):
            return frame_of(relation, name, habits, outputs)
        if is_placeholder(alias.name):
            self._context.unknown(alias.this, f"what {alias.name} adds here is unknown")
            return frame_of(relation, name or (habits.spell(alias.this),), habits, outputs)
        return frame_of(relation, (habits.spell(alias.this),), habits, outputs, aliased=True, hidden=name)

    def rename(self, outputs: Sequence[Output], names: Sequence[exp.Expr]) -> list[Output]:
        spelt = [self._habits.spell(name.this if isinstance(name, exp.ColumnDef) else name) for name in names]
        if locate([output.name for output in outputs], len(names) - 1) is None:
            self._context.unknown(
                names[0], f"cannot tell which columns are renamed to {', '.join(spelt[:10])}"
            )
        return renamed(outputs, spelt)

    def table_name(self, node: exp.Expr) -> Name | None:
        """The name of a stored table, a CTE or a file. None if the node is something else."""
        inner = node.this
        if isinstance(inner, exp.Literal | exp.Var) and isinstance(node, exp.Table | exp.TableFromRows):
            return (inner.name,) if "/" in inner.name or "@" in inner.name else tuple(inner.name.split("."))
        if not (isinstance(node, exp.Table) and isinstance(inner, exp.Identifier | exp.Dot | exp.Parameter)):
            return None
        if isinstance(inner, exp.Dot) and not isinstance(inner.expression, exp.Identifier):
            return None
        name = self._habits.parts(node)
        return name[1:] if len(name) == 2 and name[0].lower() in _FILE_FORMATS and "/" in name[1] else name

    def _item(self, node: exp.Expr, scope: Scope) -> Frame:
        inner = node.this
        if name := self.table_name(node):
            return self._table(node, name, scope)
        if isinstance(node, exp.Final | exp.Stream):
            return self.frame(inner, scope)
        if isinstance(node, exp.MatchRecognize | exp.Pivot) and inner:
            return self._reshaped(self.frame(inner, scope), node, scope)
        if isinstance(node, exp.Subquery) and _is_join(inner):
            frame = self.frame(inner, scope)
            return (
                self.named(node, Project((frame.relation,), frame.columns.outputs)) if node.alias else frame
            )
        if isinstance(node, exp.Values):
            return self.named(node, self._query(node, scope))
        if isinstance(node, exp.Select | exp.SetOperation):
            return frame_of(self._query(node, scope), (), self._habits)
        if isinstance(inner, exp.Query | exp.Values | exp.Pivot | exp.DML):
            alias = node if node.args.get("alias") else inner
            relation = self._query(inner, scope)
            return self.named(alias, relation) if alias.args.get("alias") else self.named(node, relation)
        if found := self._functions.frame(node, scope):
            return found
        unknown = self._context.unknown(node, "this kind of table is not understood")
        return frame_of(Project((), (Output(STAR, Value(unknown)),)), (node.alias,), self._habits)

    def _table(self, node: exp.Expr, name: Name, scope: Scope) -> Frame:
        if len(name) == 1 and (cte := scope.cte(name[0])):
            return self.named(node, cte.relation, name)
        if name[-1].lower() == "dual" and len(name) <= 2 and (len(name) == 1 or name[0].lower() == "sys"):
            return self.named(node, NO_TABLE, name)
        if (
            len(name) > 1
            and (owner := scope.source(name[:1]))
            and owner.aliased
            and self._habits.nested_tables
        ):
            # `FROM t, t.items AS i` unnests a column.
            uses = tuple(use.under(TRANSFORMATION) for use in scope.resolve(name))
            element = Project(
                (), (Output(node.alias or name[-1], Value(uses, self._context.placed(".".join(name), node))),)
            )
            columns = Columns.of(element, self._habits)
            return Frame(
                element, (Source((self._habits.key(element.columns[0]),), columns, True, True),), columns
            )
        return self.named(node, self._context.read(name, self._context.place(node)), name)

    def _array_join(self, frame: Frame, arrays: Sequence[exp.Expr], scope: Scope) -> Frame:
        """ClickHouse's ARRAY JOIN. An array with no alias gives its name to its elements."""
        added = []
        for array in arrays:
            node = array.to_column() if isinstance(array, exp.Table) else array
            uses, text = self._expressions.key(node, scope.over(frame))
            added.append(
                Output(node.alias_or_name, Value(tuple(u.under(TRANSFORMATION) for u in uses), text))
            )
        taken = {self._habits.key(output.name) for output in added}
        kept = [output for output in frame.columns.outputs if self._habits.key(output.name) not in taken]
        return frame._replace(columns=Columns.listed((*kept, *added), self._habits))


def _is_join(node: exp.Expr) -> bool:
    """Whether parentheses hold part of a FROM clause rather than a query."""
    while isinstance(node, exp.Subquery) and not (node.args.get("joins") or node.alias):
        node = node.this
    return not isinstance(node, exp.Select | exp.SetOperation | exp.DML) and (
        bool(node.args.get("joins")) or not isinstance(node, exp.Values | exp.Pivot)
    )
