"""CREATE TABLE and CREATE VIEW."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from headwater.lineage.catalog import Name
from headwater.lineage.model import STAR
from headwater.lineage.relations import Output, Project, Relation, Value, outputs_of
from headwater.lineage.sql.columns import renamed
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.scope import Scope
from headwater.lineage.sql.statements.changes import Changes
from headwater.lineage.sql.statements.column_lists import Declared
from headwater.lineage.sql.statements.layouts import layout
from headwater.lineage.sql.statements.temporary import Effect
from headwater.lineage.sql.text.phrases import Phrase
from headwater.lineage.sql.text.script import UnreadableError

_TEMPORARY = frozenset({"CACHE", "TEMP", "TEMPORARY", "VOLATILE"})
_QUERY_STARTS = frozenset({"(", "FROM", "PIVOT", "SEL", "SELECT", "TABLE", "UNPIVOT", "VALUES", "WITH"})


def create(changes: Changes, phrase: Phrase, kind_at: int) -> None:
    """`kind_at` is the position of the word TABLE or VIEW."""
    context, targets, tables = changes.context, changes.targets, changes.context.tables
    modifiers = set(phrase.words[:kind_at])
    start = phrase.after(kind_at + 1, "IF", "NOT", "EXISTS")
    name, at = context.name(phrase, start)
    place = context.place_of(phrase.offset(start))
    query_at = query_start(phrase, at)
    head = phrase[at:query_at]
    if head.words.count("(") != head.words.count(")"):
        raise UnreadableError("cannot parse the SQL: a parenthesis has no partner", head.offset(len(head)))
    # Flink's computed and metadata columns stand beside those of the query, and may read them.
    adds = changes.habits.connectors and query_at < len(phrase) and {"AS", "VIRTUAL"} & set(head.words)
    query = _rows(changes, phrase, head, query_at) if adds else None
    columns, known = layout(changes, head, query.columns if query else ())

    is_view = "CACHE" in modifiers or (phrase.has(kind_at, "VIEW") and "MATERIALIZED" not in modifiers)
    # A global temporary table's definition lasts, and so does the data behind a connector.
    private = bool(modifiers & _TEMPORARY) and (
        is_view or "GLOBAL" not in modifiers or query_at < len(phrase)
    )
    temporary = tables.is_temporary(name) or (private and not (known.options or changes.habits.connectors))
    if start > kind_at + 1 and context.running and not is_view:
        existing = tables.find(name)
        if existing.columns and existing.temporary == temporary:
            return

    issues = len(context.issues)
    with context.views.watching() as read:
        rows = _rows(changes, phrase, head, query_at)
    rows = rows and _under_names(context, rows, columns, is_table=not is_view)
    if rows and is_view:
        name = ("global_temp", *name) if private and "GLOBAL" in modifiers else name
        view = targets.view(name, rows, place, temporary=private, issues=issues)
        context.views.made(view.key, read, partial(_create_again, changes, phrase, kind_at, tables.current))
    elif rows and phrase.has(kind_at, "VIEW") and (into := head.find(("TO",))) < len(head):
        # ClickHouse's materialized view passes each insert on to another table.
        table = context.table_at(head, into + 1)[0]
        targets.record(table, targets.fill_by_name(table, rows), Effect.ADD)
    elif rows and ("MATERIALIZED" in modifiers or not _has_no_data(phrase, at)):
        targets.create(name, rows, place, temporary=temporary)
        if not temporary:
            table = tables.lasting(name, place)
            names = table.known.columns
            if query:
                own = (name for name in known.columns or () if name not in query.columns)
                names = (*own, *query.columns)
            tables.define(table, replace(known, columns=names), private=private)
    elif "CACHE" not in modifiers:
        known = replace(known, columns=rows.columns) if rows else known
        if temporary and not is_view:
            targets.declare(name, known)
        else:
            tables.define(tables.lasting(name, place), known, private=private)


def _create_again(changes: Changes, phrase: Phrase, kind_at: int, schema: Name) -> None:
    context, tables = changes.context, changes.context.tables
    outer = context.phrase, tables.current
    context.phrase, tables.current = phrase, schema
    try:
        create(changes, phrase, kind_at)
    finally:
        context.phrase, tables.current = outer


def alias(changes: Changes, phrase: Phrase, kind_at: int) -> None:
    """A synonym, or Snowflake's stream on a table: a view of all of it."""
    context = changes.context
    name, at = context.name(phrase, phrase.after(kind_at + 1, "IF", "NOT", "EXISTS"))
    at = phrase.find(("FOR", "TABLE", "VIEW"), at) + 1
    if at < len(phrase):
        issues, place = len(context.issues), context.place_of(phrase.offset(at))
        rows = context.read(context.name(phrase, at)[0], place)
        changes.targets.view(name, rows, place, temporary=False, issues=issues)


def query_start(phrase: Phrase, start: int) -> int:
    """Where the query of a CREATE begins, or else the length of the phrase."""
    for at in phrase.outer(start):
        word = phrase.words[at]
        if phrase.has(at, "AS", "LOCKING") or phrase.has(at, "AS", "LOCK"):
            return phrase.find(("SEL", "SELECT", "WITH"), at)
        if word == "AS" and phrase.word(at + 1) in _QUERY_STARTS and not phrase.has(at - 1, "STORED"):
            return at + 1
        if (
            word == "SELECT"
            or phrase.has(at, "(", "SELECT")
            or (word == "WITH" and phrase.has(at + 2, "AS", "("))
        ):
            return at
    return len(phrase)


def _has_no_data(phrase: Phrase, start: int) -> bool:
    return phrase.has(len(phrase) - 2, "NO", "DATA") or (
        "NO" in phrase.words and any(phrase.has(at, "WITH", "NO", "DATA") for at in phrase.outer(start))
    )


def _rows(changes: Changes, phrase: Phrase, head: Phrase, query_at: int) -> Relation | None:
    context = changes.context
    if query_at < len(phrase):
        return changes.queries.query(context.parse(phrase[query_at:]), Scope.empty(context))
    for at in head.outer():
        word = head.word(at)
        cloned = word in ("CLONE", "COPY") and not head.has(at + 1, "GRANTS") and head.is_name(at + 1)
        if cloned or (word == "AS" and head.has(head.name(at + 1)[1], "WITH", "DATA")):
            return context.read(context.name(head, at + 1)[0], context.place_of(head.offset(at + 1)))
        # Only a format or another table's name may follow AS, and those are short.
        if word == "AS" and not head.has(at - 1, "STORED") and not head.has(at - 1, "DEFINED"):
            end = head.name(at + 1)[1]
            if end == at + 1 or (end < len(head) and head.word(end) not in ("ENGINE", "WITH", "(")):
                raise UnreadableError("cannot parse the SQL: a query should follow AS", head.offset(at + 1))
    return None


def _under_names(
    context: Context, rows: Relation, columns: Sequence[Declared], *, is_table: bool
) -> Relation:
    """A query's columns, as the list before it calls them."""
    outputs: Sequence[Output] = outputs_of(rows)
    selected = {name.lower() for name in rows.columns}
    names = [column.name for column in columns]
    by_position = len(names) == len(rows.columns) and not context.habits.declares_by_name
    if any(column.typed for column in columns) and not by_position:
        # MySQL and Flink match typed columns by name, and put those that the query lacks first.
        lacking = (c.name for c in columns if c.name.lower() not in selected and not c.unlisted)
        outputs = [
            *(
                ()
                if STAR in selected
                else (Output(name, Value((), context.placed("DEFAULT"))) for name in lacking)
            ),
            *outputs,
        ]
    elif is_table and context.habits.connectors and selected == {name.lower() for name in names}:
        # Flink's list puts the query's columns in another order.
        order = {name.lower(): position for position, name in enumerate(names)}
        outputs = sorted(outputs, key=lambda output: order[output.name.lower()])
    elif names:
        if STAR in rows.columns[: len(names)] or len(names) > len(rows.columns):
            context.unknown(None, f"cannot tell which columns are renamed to {', '.join(names[:10])}")
        outputs = renamed(outputs, names)
    return Project((rows,), tuple(outputs))
