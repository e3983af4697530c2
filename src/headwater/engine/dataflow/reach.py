"""Holds users' SQL to the inputs of its node. The database's own settings are the wall behind this."""

from collections.abc import Collection

from sqlglot import exp

from headwater.errors import BuildError, suggestion
from headwater.lineage.sql.functions import name_of

# As `name_of` spells them. They make rows of their arguments alone.
_TABLE_FUNCTIONS = {
    "generateseries",
    "generate_series",
    "range",
    "unnest",
    "explode",
    "json_each",
    "json_tree",
}


def refuse_other_tables(tree: exp.Expr, inputs: Collection[str]) -> None:
    known = {name.casefold() for name in inputs}
    for table in tree.find_all(exp.Table, exp.Lateral):
        source = table.this
        if isinstance(source, exp.Identifier) and isinstance(table, exp.Table):
            name = ".".join(part.name for part in table.parts)
            if table.db or name.casefold() not in known | _common_tables(table):
                raise BuildError(f'"{name}" is not an input of this node.{suggestion(name, inputs)}')
        elif isinstance(source, exp.Query | exp.Table | exp.Values | exp.Pivot):
            continue
        elif name_of(source) not in _TABLE_FUNCTIONS:
            shown = source.sql("duckdb").partition("(")[0].lower()
            raise BuildError(f"{shown}() is disabled: SQL in a dataflow reads only the inputs of its node")


def _common_tables(table: exp.Expr) -> set[str]:
    """The names that WITH clauses give at this place."""
    names: set[str] = set()
    below, above = table, table.parent
    while above:
        if isinstance(above, exp.With):
            visible = above.expressions if above.recursive else above.expressions[: below.index]
        else:
            visible = above.ctes if isinstance(above, exp.Query) and not isinstance(below, exp.With) else []
        names.update(cte.alias.casefold() for cte in visible)
        below, above = above, above.parent
    return names
