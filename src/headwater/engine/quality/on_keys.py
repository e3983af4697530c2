"""The rules that compare a row with others. Each takes a query of its own."""

from collections.abc import Sequence

from headwater.connectors.console import Cell
from headwater.engine.endpoints import with_parameters
from headwater.engine.quality.flavours import TEXTS, Field
from headwater.engine.quality.literals import count_in
from headwater.engine.quality.opening import beside
from headwater.engine.quality.probes import Probe, Site, counted, probe
from headwater.engine.quality.results import RuleResult, Sample
from headwater.engine.quality.rows import Rows
from headwater.engine.quality.samples import sample
from headwater.errors import BuildError
from headwater.spec.quality.column_rules import Unique
from headwater.spec.quality.table_rules import References
from headwater.sql.tables import column_position
from headwater.sql.types import NUMBERS, Kind


def _all_given(fields: Sequence[Field]) -> str:
    return " AND ".join(f"{field.raw} IS NOT NULL" for field in fields)


def _named(keys: Sequence[str]) -> str:
    return ", ".join(f"{key} AS k{n}" for n, key in enumerate(keys))


def _same(keys: Sequence[str]) -> str:
    return " AND ".join(f"{key} = o.k{n}" for n, key in enumerate(keys))


@probe.register
def _unique(rule: Unique, site: Site) -> Probe:
    rows = site.rows
    fields = [rows.exact(name) for name in rule.columns]
    keys = [field.key for field in fields]
    places = ", ".join(str(n + 1) for n in range(len(keys)))
    repeated = (
        f"SELECT {_named(keys)}, count(*) AS n FROM {rows.relation} AS t "
        f"WHERE {_all_given(fields)} GROUP BY {places} HAVING count(*) > 1"
    )

    def examples(count: int) -> Sample:
        order = ", ".join(f"o.k{n}" for n in range(len(keys)))
        rest = f"JOIN ({repeated} LIMIT {count}) AS o ON {_same(keys)} ORDER BY {order}"
        return sample(rows, rule.columns, rest, count)

    def judge(total: int, _: Sequence[Cell]) -> RuleResult:
        failing = count_in(rows.one(f"SELECT sum(n) FROM ({repeated}) AS o")[0])
        return counted(rule, site, failing, total, "no two rows alike", examples)

    return Probe([], judge)


@probe.register
def _references(rule: References, site: Site) -> Probe:
    rows, names = site.rows, rule.other_columns or rule.columns
    fields = [rows.exact(name) for name in rule.columns]
    source = with_parameters(rule.other, site.context)

    def judge(total: int, _: Sequence[Cell]) -> RuleResult:
        with beside(rows, source, names, site.context) as other:
            for name in names if other.table.columns else ():
                column_position(name, other.table.names, "the other table")
            pairs = [_keys(rows, own, other, other.exact(n)) for own, n in zip(fields, names, strict=True)]
        own, theirs = zip(*pairs, strict=True)
        # For this, every database makes a hash or an index. NOT EXISTS and NOT IN are each slow in one.
        known = f"SELECT DISTINCT {_named(theirs)} FROM {other.relation} AS t"
        orphans = f"LEFT JOIN ({known}) AS o ON {_same(own)} WHERE o.k0 IS NULL AND {_all_given(fields)}"
        failing = count_in(rows.one(f"SELECT count(*) FROM {rows.relation} AS t {orphans}")[0])
        expected = f"a row of {source.table or source.path or 'the other query'}"
        return counted(rule, site, failing, total, expected, lambda n: sample(rows, rule.columns, orphans, n))

    return Probe([], judge)


def _keys(rows: Rows, own: Field, other: Rows, theirs: Field) -> tuple[str, str]:
    kinds = {own.type.kind, theirs.type.kind}
    if kinds == {Kind.BINARY}:
        return own.key, theirs.key
    if not kinds & {*TEXTS} and (len(kinds) == 1 or kinds <= {*NUMBERS}):
        return own.value, theirs.value
    # A file's numbers are text as soon as one of them is no number.
    if kinds <= {*TEXTS, Kind.INTEGER, Kind.DATE} and kinds & {*TEXTS}:
        return rows.flavour.text_key(own), rows.flavour.text_key(theirs)
    if rows.is_void(own) or other.is_void(theirs):
        return rows.flavour.text_key(own), rows.flavour.text_key(theirs)
    raise BuildError(
        f'column "{own.name}" is {own.type}, and "{theirs.name}" of the other table is {theirs.type}'
    )
