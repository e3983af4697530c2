"""What is wrong with the columns of an API, as its text shows it: so also before its tables are there."""

import re
from collections import Counter
from collections.abc import Iterator

import sqlglot
from sqlglot import exp

from headwater.engine.apis.statements import template_of
from headwater.errors import quoted
from headwater.spec.apis.apis import Api
from headwater.sql.dialects import Dialect
from headwater.sql.templates import bind

_MARK = "headwater parameter "


def parsed(api: Api, dialect: Dialect) -> exp.Expr | None:
    """With every optional condition, and a marked text in the place of each parameter."""
    assert api.source
    template, marks = template_of(api.source, dialect), {name: _MARK + name for name in api.parameters}
    sql = bind([*template.body, *template.limit], marks, lambda _, mark: dialect.literal(mark)).sql
    try:
        return sqlglot.parse_one(sql, dialect.name)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None


def faults_of_expressions(api: Api, dialect: Dialect) -> Iterator[str]:
    """Of one with no `faults_of_sql`. Only the database can unfold a `*`, or judge what does not parse."""
    if (query := parsed(api, dialect)) is None:
        return
    selected = query.selects if isinstance(query, exp.Query) else []
    names = [
        own.output_name for own in selected if isinstance(own, exp.Column | exp.Alias) and not own.is_star
    ]
    counts = Counter(map(str.casefold, names))
    if name := next((name for name in names if counts[name.casefold()] > 1), None):
        yield f"two columns are named {quoted(name)}; tell them apart with AS"
    for own in selected:
        # Its name would be its SQL, and change with the values.
        if not isinstance(own, exp.Alias) and (name := parameter_in(own)):
            yield f'a column is made with the parameter "{name}", so give it a name with AS'
    for select in query.find_all(exp.Select) if dialect.name in ("postgres", "mysql", "duckdb") else ():
        columns = [own.unalias() for own in select.selects]
        for clause, term in _matched_terms(select):
            if term in columns and (name := parameter_in(term)):
                yield (
                    f'to the database, each use of the parameter "{name}" is another value, '
                    f"so in {clause} write the column's name or number"
                )


def _matched_terms(select: exp.Select) -> Iterator[tuple[str, exp.Expr]]:
    """Those that the database must find among the selected."""
    group, order = select.args.get("group"), select.args.get("order")
    yield from (("GROUP BY", term) for term in (group.expressions if group else ()))
    for term in order.expressions if order else ():
        if select.args.get("distinct") or (group and not term.find(exp.AggFunc)):
            yield "ORDER BY", term.this


def parameter_in(expression: exp.Expr) -> str | None:
    texts = (own.name for own in expression.find_all(exp.Literal))
    return next((found[1] for text in texts if (found := re.search(rf"{_MARK}(\w+)", text))), None)
