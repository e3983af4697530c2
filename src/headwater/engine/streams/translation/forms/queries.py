"""A `sql` node that is one SELECT: joins, WHERE, GROUP BY, HAVING and DISTINCT."""

from dataclasses import replace

from sqlglot import exp

from headwater.engine.dataflow.views import render
from headwater.engine.streams.translation.aggregates import Grouping
from headwater.engine.streams.translation.expressions import Expressions
from headwater.engine.streams.translation.rows import Query
from headwater.engine.streams.translation.site import Site, form
from headwater.engine.streams.translation.values import Value, refused
from headwater.errors import within
from headwater.lineage.sql.functions import has_aggregate
from headwater.spec.nodes.code import SqlNode
from headwater.sql.dialects import DUCKDB, FLINK
from headwater.sql.tables import find_name
from headwater.sql.types import BOOLEAN


def _only(tree: exp.Expr, *parts: str) -> None:
    for name in (name for name, given in tree.args.items() if given and name not in parts):
        raise refused(f"{name.strip('_').upper()} in a query")


class _Inputs:
    """The tables of FROM as one relation, in which a column is called `alias.name`."""

    def __init__(self, select: exp.Select, site: Site) -> None:
        self.sources, self._on_duckdb = [], []
        self.columns: dict[str, Value] = {}
        self._parts: dict[str, tuple[str, str]] = {}
        first = select.args.get("from_")
        for table in (first and first.this, *(join.this for join in select.args.get("joins") or ())):
            if not isinstance(table, exp.Table) or not (name := find_name(table.name, site.inputs)):
                raise refused("a query that reads anything but inputs")
            _only(table, "this", "alias")
            if table.alias_column_names:
                raise refused("a list of columns after a table's name")
            alias = table.alias_or_name
            self.sources.append(f"{site.inputs[name].source} AS {FLINK.quote(alias)}")
            self._on_duckdb.append(render(table))
            for own, value in site.inputs[name].columns(f"{FLINK.quote(alias)}.").items():
                self.columns[f"{alias}.{own}"], self._parts[f"{alias}.{own}"] = value, (alias, own)

    def query(self) -> str:
        """For DuckDB to tell types by."""
        items = (f"{DUCKDB.quote(*parts)} AS {DUCKDB.quote(name)}" for name, parts in self._parts.items())
        return f"SELECT {', '.join(items)} FROM {', '.join(self._on_duckdb)}"

    def matching(self, table: str, name: str = "") -> list[exp.Expr]:
        return [
            exp.column(whole, quoted=True)
            for whole, (alias, own) in self._parts.items()
            if table.casefold() in ("", alias.casefold()) and name.casefold() in ("", own.casefold())
        ]

    def resolved(self, tree: exp.Expr, aliased: dict[str, exp.Expr]) -> exp.Expr:
        """A name that is no input's column may be one that the query has given."""

        def column(part: exp.Expr) -> exp.Expr:
            if not isinstance(part, exp.Column):
                return part
            found = self.matching(part.table, part.name)
            if not found and not part.table and part.name.casefold() in aliased:
                return exp.paren(aliased[part.name.casefold()].copy())
            if len(found) != 1:
                raise refused(f"the name {render(part)}", "write it as input.column")
            return found[0]

        return tree.transform(column)


@form(SqlNode)
def sql(node: SqlNode, site: Site) -> Query:
    with within("query"):
        select = site.scope.query(node.query)
        if not isinstance(select, exp.Select):
            raise refused("a query of several SELECTs")
        _only(select, "expressions", "from_", "joins", "where", "group", "having", "distinct")
        inputs = _Inputs(select, site)
        items, aliased = _items(select, inputs)
        relation = site.reference.view(f"rows: {node.name}", inputs.query())
        plain = Expressions(site.reference, relation, inputs.columns)
        source = _source(select, inputs, plain, aliased)
        having = select.args.get("having") and inputs.resolved(select.args["having"].this, aliased)
        if select.args.get("group") or having or any(map(has_aggregate, items)):
            values, source = _grouped(_keys(select, inputs, items, aliased), items, having, plain, source)
        else:
            values = [plain.translated(item) for item in items]
        query = Query(dict(zip(site.bound.names, values, strict=True)), source)
        if distinct := select.args.get("distinct"):
            _only(distinct)
            query = query.rows().groups(query.columns)
        return query


def _items(select: exp.Select, inputs: _Inputs) -> tuple[list[exp.Expr], dict[str, exp.Expr]]:
    items: list[exp.Expr] = []
    aliased: dict[str, exp.Expr] = {}
    for item in select.expressions:
        if item.is_star:
            _only(item.this if isinstance(item, exp.Column) else item)
            items += inputs.matching(item.text("table"))
            continue
        items.append(inputs.resolved(item.unalias(), aliased))
        aliased[item.alias.casefold()] = items[-1]
    return items, aliased


def _source(select: exp.Select, inputs: _Inputs, plain: Expressions, aliased: dict[str, exp.Expr]) -> str:
    source, *others = inputs.sources
    for join, other in zip(select.args.get("joins") or (), others, strict=True):
        _only(join, "this", "side", "kind", "on")
        if join.kind not in ("", "INNER", "OUTER", "CROSS"):
            raise refused(f"{join.kind} JOIN in a query", "use a join node")
        if on := join.args.get("on"):
            condition = plain.translated(inputs.resolved(on, {}), BOOLEAN)
            source += f" {join.side or 'INNER'} JOIN {other} ON {condition.sql}"
        elif join.kind == "CROSS" or len(others) == 1:
            source += f" CROSS JOIN {other}"
        else:
            raise refused("a comma among three tables", "write JOIN")
    if where := select.args.get("where"):
        source += f" WHERE {plain.translated(inputs.resolved(where.this, aliased), BOOLEAN).sql}"
    return source


def _keys(
    select: exp.Select, inputs: _Inputs, items: list[exp.Expr], aliased: dict[str, exp.Expr]
) -> list[exp.Expr]:
    if not (group := select.args.get("group")):
        return []
    _only(group, "expressions", "all")
    if group.args.get("all"):
        return [item for item in items if item.find(exp.Column) and not has_aggregate(item)]
    return [
        items[int(key.name) - 1] if key.is_int else inputs.resolved(key, aliased) for key in group.expressions
    ]


def _grouped(
    keys: list[exp.Expr], items: list[exp.Expr], having: exp.Expr | None, plain: Expressions, source: str
) -> tuple[list[Value], str]:
    """Each key becomes a column, which then stands wherever the key does."""
    names = {key.unnest(): f"key {n}" for n, key in enumerate(keys)}
    rows = Query(
        {**plain.columns, **{name: plain.translated(key) for key, name in names.items()}}, source
    ).rows()
    more = "".join(f", {render(key)} AS {DUCKDB.quote(name)}" for key, name in names.items())
    relation = plain.reference.view(
        f"keys of {plain.relation}", f"SELECT *{more} FROM {DUCKDB.quote(plain.relation)}"
    )
    groups = rows.groups(names.values())
    expressions = replace(plain, relation=relation, columns=groups.columns, grouping=Grouping(rows.columns()))

    def keyed(tree: exp.Expr) -> exp.Expr:
        return tree.transform(lambda part: exp.column(names[part], quoted=True) if part in names else part)

    condition = f" HAVING {expressions.translated(keyed(having), BOOLEAN).sql}" if having else ""
    return [expressions.translated(keyed(item)) for item in items], groups.source + condition
