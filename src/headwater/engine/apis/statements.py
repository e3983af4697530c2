"""The SQL of an API, and its faults as far as they show without a database."""

import re
from collections.abc import Callable, Iterator
from datetime import date, datetime
from decimal import Decimal

from headwater.connectors.structure import TableInfo, primary_key
from headwater.engine.databases.naming import find_column
from headwater.errors import BuildError, FieldPath, suggestion
from headwater.spec import placeholders
from headwater.spec.apis.apis import Api
from headwater.spec.apis.sources import ApiSource, Filter
from headwater.spec.values import Value
from headwater.sql.dialects import Dialect
from headwater.sql.tables import split_table_name
from headwater.sql.templates import Template, bind, parse_template

_SAMPLES: dict[str, Value] = {
    "integer": 1,
    "number": Decimal("1.0"),
    "boolean": True,
    "date": date(2000, 1, 1),
    "timestamp": datetime(2000, 1, 1),
    "text": "",
}


def template_of(source: ApiSource, dialect: Dialect, table: TableInfo | None = None) -> Template:
    """Without what the database says of its `table`, names stay as they are written."""
    return parse_template(source.query or _of_table(source, dialect, table), dialect)


def sample_sql(api: Api, template: Template, dialect: Dialect) -> str:
    """With every optional condition, and a constant for each parameter. It is to be described or traced."""
    values = {name: _SAMPLES[parameter.type] for name, parameter in api.parameters.items()}
    # No text suits every column that it may be compared with.
    return bind(
        [*template.body, *template.limit],
        values,
        lambda _, value: "NULL" if isinstance(value, str) else dialect.literal(value),
    ).sql


def faults_of_sql(api: Api, dialect: Dialect) -> Iterator[tuple[FieldPath, str]]:
    assert api.source
    place = ("source", "query" if api.source.query else "filters" if api.source.filters else "table")
    try:
        template = template_of(api.source, dialect)
    except BuildError as error:
        yield place, error.message
        return
    slots = list(template.slots())
    for slot, is_optional in slots:
        if (parameter := api.parameters.get(slot.name)) is None:
            hint = suggestion(slot.name, api.parameters) or " Declare it under parameters, with its type."
            yield place, f'no parameter "{slot.name}".{hint}'
        elif parameter.many and slot.is_text:
            yield place, f'"{slot.name}" is a list, so it stands by itself, as in IN (${{{slot.name}}})'
        elif parameter.many and parameter.may_be_absent and not is_optional:
            yield place, f'the list "{slot.name}" may be absent, so put its condition in [[AND …]]'
    # A caller would take it for a filter, and get every row.
    for name in sorted(api.parameters.keys() - {slot.name for slot, _ in slots}):
        yield ("parameters", name), f'the source does not use the parameter "{name}"'


def _of_table(source: ApiSource, dialect: Dialect, table: TableInfo | None) -> str:
    def column(name: str) -> str:
        return placeholders.escape(dialect.quote(find_column(table, name) if table else name))

    def has_type(name: str, pattern: str) -> bool:
        types = [own.type for own in table.columns if own.name == find_column(table, name)] if table else []
        return any(re.search(pattern, own, re.IGNORECASE) for own in types)

    def collation(name: str) -> str:
        # As the text that SQLite keeps a wide decimal in, 9 is more than 10.
        return " COLLATE decimal" * (dialect.name == "sqlite" and has_type(name, "^DECIMAL_TEXT"))

    def constant(name: str, text: str) -> str:
        # SQLite and MySQL would not take the text 'true' for true.
        is_bare = text in ("true", "false") and has_type(name, "bool|int|bit")
        return (
            text.upper() if is_bare else placeholders.escape(dialect.string(placeholders.expand(text, str)))
        )

    relation = table.relation if table else dialect.quote(*split_table_name(source.table or ""))
    sql = f"SELECT {', '.join(map(column, source.columns or ())) or '*'} FROM {placeholders.escape(relation)}"
    if source.filters:
        sql += " WHERE 1 = 1"
    for own in source.filters:
        condition = _condition(own, column(own.column), collation(own.column), constant, dialect)
        sql += f" [[AND {condition}]]" if own.parameter else f" AND {condition}"
    order = {column(own.column): collation(own.column) + " DESC" * own.descending for own in source.order}
    for name in key_of(source, table):
        order.setdefault(column(name), "")
    return sql + (f" ORDER BY {', '.join(map(''.join, order.items()))}" if order else "")


def key_of(source: ApiSource, table: TableInfo | None) -> list[str]:
    return source.key or (key.columns if table and (key := primary_key(table)) else [])


def _condition(
    own: Filter, column: str, collation: str, constant: Callable[[str, str], str], dialect: Dialect
) -> str:
    if own.value is None:
        return f"{column} IS {'NOT ' * (own.operator == 'not_null')}NULL"
    texts = own.value if isinstance(own.value, list) else [own.value]
    value = texts[0] if own.parameter else ", ".join(constant(own.column, text) for text in texts)
    if own.operator == "in":
        return f"{column}{collation} IN ({value})"
    as_text = f"'{value}'" if own.parameter else value
    if own.operator not in ("contains", "starts_with"):
        return f"{column}{collation} {own.operator} {as_text if collation else value}"
    # Not LIKE, in which a caller's % and _ would match anything.
    found = {
        "postgres": f"strpos(CAST({column} AS text), {as_text})",
        "duckdb": f"strpos(CAST({column} AS text), {as_text})",
        "clickhouse": f"position(toString({column}), {as_text})",
    }.get(dialect.name, f"instr({column}, {as_text})")
    return f"{found} {'> 0' if own.operator == 'contains' else '= 1'}"
