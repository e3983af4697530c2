"""The rule that users write in SQL."""

from collections.abc import Sequence

from headwater.connectors.console import Cell
from headwater.connectors.statements import single_query
from headwater.engine.quality.literals import count_in, number_in
from headwater.engine.quality.opening import condition
from headwater.engine.quality.probes import Probe, Site, counted, probe, row_wise, within_bounds
from headwater.engine.quality.results import RuleResult
from headwater.engine.quality.rows import Rows
from headwater.engine.quality.samples import sample_of_query
from headwater.errors import BuildError
from headwater.spec import placeholders
from headwater.spec.endpoints import Source
from headwater.spec.quality.table_rules import COLUMN, CustomSql
from headwater.sql.lexer import Part, tokens
from headwater.sql.substitution import substitute


@probe.register
def _custom(rule: CustomSql, site: Site) -> Probe:
    rows, dialect = site.rows, site.rows.flavour.dialect
    sql = _with_column(rule, rows)
    if not rule.query:
        fails = f"NOT {condition(sql, rows, site.context)}" if rows.table.columns else "FALSE"
        return row_wise(rule, site, fails, "the condition to hold")
    sql = substitute(sql, site.context.parameters, dialect)
    query = single_query(Source(connection=rows.connection, query=sql), dialect)
    rows.check_read_only(query)

    def select(what: str) -> str:
        return f"SELECT {what} FROM (\n{_with_checked(query, rows)}\n) AS q"

    def judge_rows(total: int, _: Sequence[Cell]) -> RuleResult:
        failing = count_in(rows.one(select("count(*)"))[0])
        expected = "the query to give no rows"
        return counted(rule, site, failing, total, expected, lambda n: sample_of_query(rows, select("*"), n))

    def judge_number(*_: object) -> RuleResult:
        found = rows.ask(f"{select('*')} LIMIT 2")
        if len(found.names) > 1 or len(found.rows) > 1:
            what = "column" if len(found.names) > 1 else "row"
            raise BuildError(
                f"with min or max, the query must give one number; it gives more than one {what}"
            )
        value = number_in(found.rows[0][0]) if found.rows else None
        if value is not None and value.is_nan() and str(found.rows[0][0]).lower() != "nan":
            raise BuildError("with min or max, the query must give a number")
        return within_bounds(rule, value, rule.min, rule.max, "the query's value")

    return Probe([], judge_rows if rule.min is None and rule.max is None else judge_number)


def _with_checked(query: str, rows: Rows) -> str:
    """It joins the query's own WITH, since in MariaDB that cannot see one further out."""
    checked = f"checked AS (SELECT * FROM {rows.relation} AS t)"
    code = [t for t in tokens(query, rows.flavour.dialect) if t.part not in (Part.SPACE, Part.COMMENT)]
    words = [token.text.upper() for token in code[:3]]
    if words[0] != "WITH" or len(words) < 3:
        return f"WITH {checked}\n{query}"
    start = code[2 if words[1] == "RECURSIVE" else 1].start
    return f"{query[:start]} {checked}, {query[start:]}"


def _with_column(rule: CustomSql, rows: Rows) -> str:
    sql, dialect = rule.query or rule.condition or "", rows.flavour.dialect
    if not rule.column:
        return sql
    name = placeholders.escape(dialect.quote(rows.stored(rule.column).name))
    return "".join(
        name if token.part is Part.WORD and placeholders.sole_name(token.text) == COLUMN else token.text
        for token in tokens(sql, dialect)
    )
