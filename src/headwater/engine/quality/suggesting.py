"""Proposes rules from a profile, and keeps those that the table meets."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta

from headwater.engine.context import StepContext
from headwater.engine.quality import regexes
from headwater.engine.quality.evaluating import Results, evaluate
from headwater.engine.quality.flavours import MOMENTS
from headwater.engine.quality.literals import moment_in
from headwater.engine.quality.probes import Site
from headwater.engine.quality.results import ColumnProfile, Suggestion
from headwater.engine.quality.rows import Rows
from headwater.spec.base import Reading
from headwater.spec.placeholders import escape
from headwater.spec.quality.base import RULES, number_of
from headwater.spec.quality.formats import FORMATS, FormatName
from headwater.spec.quality.patterns import parse_pattern
from headwater.sql.tables import Column
from headwater.sql.types import NUMBERS, Kind

Document = dict[str, object]

# The stricter come first. Any seven digits would pass for a phone number, so that goes by the name too.
_FORMATS: tuple[FormatName, ...] = (
    "email",
    "url",
    "uuid",
    "ipv4",
    "china_id",
    "china_mobile",
    "date",
    "phone",
)
_PHONE = re.compile(r"phone|mobile|tel(?![a-z])|fax|电话|電話|手机|手機", re.IGNORECASE)
_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|key|code|no|number|sku|uuid))$|[a-z]I[dD]$|编号|編號|编码|編碼")
_LONGEST_CATEGORY = 40
# Below so many values, it says little that they all differ or are all as long.
_ENOUGH = 20
_RECENT = timedelta(days=2)


def suggestions(
    rows: Rows,
    total: int,
    columns: Sequence[ColumnProfile],
    lengths: Mapping[str, tuple[int, int]],
    counts_all: bool,
    context: StepContext,
) -> list[Suggestion]:
    """`counts_all` says whether the profile is of all these rows. Either way, all are held to each rule."""
    found: list[tuple[Document, str | None]] = [({"type": "row_count", "min": 1}, None)]
    # A file's types come from today's values.
    types = {
        c.name: "any" if rows.is_guessed(rows.fields[c.name]) else str(c.type.kind)
        for c in rows.table.columns
    }
    found += [({"type": "schema", "types": types}, None)] * bool(types)
    key = rows.table.primary_key
    found += [({"type": "unique", "columns": list(key)}, None)] * (len(key) > 1 and {*key} <= {*rows.fields})
    for position, (column, seen) in enumerate(zip(rows.table.columns, columns, strict=True)):
        is_distinct = counts_all and total > 1 and seen.distinct == total
        is_named = position == 0 or bool(_IDENTIFIER.search(column.name))
        is_key = rows.table.is_unique([column.name]) or (
            is_distinct and is_named and column.type.kind in (Kind.INTEGER, Kind.TEXT, Kind.UUID)
        )
        rules: list[Document] = [{"type": "unique", "columns": [column.name]}] * is_key
        if total > seen.nulls:
            own = _for_values(column, seen, total - seen.nulls, lengths.get(column.name), is_key)
            rules += [{"type": rule.pop("type"), "column": column.name, **rule} for rule in own]
        found += [(rule, column.name) for rule in rules]
    models = {model.model_fields["type"].default: model for model in RULES}
    # That keys are unique is known, and each would take a query.
    tested = {
        n: models[rule["type"]].model_validate(rule, context=Reading(bound=True))
        for n, (rule, _) in enumerate(found)
        if rule["type"] != "unique"
    }
    results: Results = {}
    evaluate(tested, lambda _: Site(rows, context, lambda _: [], 0), rows, results)
    return [
        Suggestion({name: _escaped(value) for name, value in rule.items()}, column)
        for n, (rule, column) in enumerate(found)
        if n not in tested or results[n].verdict == "PASS"
    ]


def _escaped(value: object) -> object:
    if isinstance(value, list):
        return list(map(_escaped, value))
    return escape(value) if isinstance(value, str) else value


def _for_values(
    column: Column, seen: ColumnProfile, count: int, lengths: tuple[int, int] | None, is_key: bool
) -> Iterator[Document]:
    kind = column.type.kind
    if not seen.nulls:
        yield {"type": "not_null"}
    if kind in NUMBERS and not (is_key or column.type.truthy or _IDENTIFIER.search(column.name)):
        if (least := number_of(seen.least or "")) is not None and least >= 0:
            yield {"type": "range", "min": "0"}
    elif kind in MOMENTS and (latest := moment_in(seen.greatest, kind)):
        # One that lies well ahead is a due date.
        if -timedelta(days=1) < datetime.now(UTC) - latest.replace(tzinfo=UTC) < _RECENT:
            yield {"type": "freshness", "max_age": f"{_RECENT.days + 1}d"}
    elif kind is Kind.TEXT and lengths:
        values = [frequency.value for frequency in seen.commonest]
        is_listed = seen.distinct == len(values) and lengths[1] <= _LONGEST_CATEGORY
        if named := _format_of(column.name, values):
            yield {"type": "format", "format": named}
        elif is_listed and 2 * len(values) <= count and not is_key:
            yield {"type": "one_of", "values": sorted(values)}
        elif lengths[0] == lengths[1] and count >= _ENOUGH:
            yield {"type": "length", "min": lengths[0], "max": lengths[1]}


def _format_of(name: str, values: Sequence[str]) -> FormatName | None:
    for known in _FORMATS if _PHONE.search(name) else _FORMATS[:-1]:
        pattern = re.compile(regexes.spelt(parse_pattern(FORMATS[known]), regexes.PYTHON))
        if values and all(map(pattern.match, values)):
            return known
    return None
