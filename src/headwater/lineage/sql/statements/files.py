"""Statements that load a file into a table, or write a table or a query to a file."""

from sqlglot import exp

from headwater.lineage.datasets import without_credentials
from headwater.lineage.model import STAR
from headwater.lineage.relations import NO_TABLE, UNKNOWN, Output, Project, Relation, Value, Write, outputs_of
from headwater.lineage.sql.scope import Scope
from headwater.lineage.sql.statements.changes import Changes
from headwater.lineage.sql.statements.creating import query_start
from headwater.lineage.sql.statements.temporary import Effect
from headwater.lineage.sql.tables import Table
from headwater.lineage.sql.text.phrases import Phrase
from headwater.lineage.sql.text.pieces import pieces
from headwater.lineage.sql.text.script import Script, UnreadableError


def copy(changes: Changes, phrase: Phrase) -> None:
    """PostgreSQL's `COPY a FROM b` and `COPY a TO b`, Snowflake's `COPY INTO a FROM b`, and BULK INSERT."""
    start = 2 if phrase.word(1) in ("INTO", "INSERT") else 1
    middle = phrase.find(("FROM", "TO"), start)
    if middle == len(phrase):
        raise UnreadableError("cannot parse the SQL: FROM or TO is missing")
    left, right = phrase[start:middle], phrase[middle + 1 :]
    source, target = (right, left) if phrase.has(middle, "FROM") else (left, right)
    if target.word(0) == "STDOUT":
        changes.targets.result(_source(changes, source))
    elif source.word(0) == "STDIN":
        table = changes.context.table_at(target, 0)[0]
        changes.targets.record(table, Write(table.id, NO_TABLE), Effect.ADD)
    elif (path := _path(target)) is not None:
        export(changes, path, _source(changes, source))
    else:
        table, end = changes.context.table_at(target, 0)
        listed = (
            [changes.context.column_at(item, 0)[0] for item in target.inside(end).items()]
            if target.has(end, "(")
            else []
        )
        _load(changes, table, _source(changes, source), listed)


def load_data(changes: Changes, phrase: Phrase) -> None:
    """Hive's and MySQL's LOAD DATA, and BigQuery's."""
    context = changes.context
    path = next(
        (
            text
            for at in range(len(phrase))
            if (text := phrase.string(at)) and (phrase.word(at - 1) in ("INPATH", "INFILE", "["))
        ),
        None,
    )
    into = phrase.find(("INTO",))
    into = phrase.find(("OVERWRITE",)) if into == len(phrase) else into
    if path is None or into == len(phrase):
        raise UnreadableError("this LOAD statement is not understood")
    table = context.table_at(phrase, phrase.after(into + 1, "TABLE"))[0]
    _load(changes, table, _file(changes, path), [])


def unload(changes: Changes, phrase: Phrase) -> None:
    """Redshift's and Athena's `UNLOAD (query) TO 'path'`, and BigQuery's EXPORT DATA."""
    if phrase.has(0, "UNLOAD", "("):
        path, rows = phrase.string(phrase.past(1) + 1), _source(changes, phrase[1:])
    else:
        path = next((phrase.string(at + 2) for at, word in enumerate(phrase.words) if word == "URI"), None)
        rows = _query(changes, phrase[query_start(phrase, 1) :])
    if path is None:
        raise UnreadableError(f"this {phrase.word(0)} statement is not understood")
    export(changes, path, rows)


def export(changes: Changes, path: str, rows: Relation) -> None:
    table = changes.context.tables.file(without_credentials(path), changes.context.place_of())
    changes.targets.record(table, changes.targets.fill_by_name(table, rows), Effect.ADD)


def _load(changes: Changes, table: Table, rows: Relation, listed: list[str]) -> None:
    changes.context.unwritten.discard(table.key)
    if rows.columns != (STAR,):
        changes.targets.record(table, changes.targets.fill(table, rows, listed), Effect.ADD)
        return
    # Nothing says what the file's columns are called.
    lost = [Output(name, Value((UNKNOWN,))) for name in table.columns or () if table.temporary]
    changes.targets.record(table, Write(table.id, rows, (*outputs_of(rows), *lost)), Effect.ADD)


def _source(changes: Changes, phrase: Phrase) -> Relation:
    context = changes.context
    if phrase.has(0, "(") and phrase.string(1) is not None:
        return query_in(changes, phrase.script_in(1))
    if phrase.has(0, "("):
        return _query(changes, phrase.inside(0))
    if phrase.has(0, "PROGRAM"):
        raise UnreadableError("what this program reads is unknown", phrase.offset())
    if (path := _path(phrase)) is not None:
        return _file(changes, path)
    name, end = context.name(phrase, 0)
    rows = context.read(name, context.place_of(phrase.offset()))
    if not phrase.has(end, "("):
        return rows
    scope = Scope.empty(context).over(changes.sources.named(exp.Table(), rows, name))
    listed = [context.parse(item, expression=True) for item in phrase.inside(end).items()]
    return Project((rows,), tuple(item.output for item in changes.queries.lists.items(listed, scope, {})))


def query_in(changes: Changes, script: Script) -> Relation:
    """The rows of a query that is in a string."""
    context, outer = changes.context, changes.context.phrase
    try:
        for piece in pieces(script, changes.habits.lexis):
            context.phrase = context.reader.phrase(script, piece)
            return _query(changes, context.phrase)
    except UnreadableError as error:
        # Its offset is in the string.
        raise UnreadableError(str(error)) from None
    finally:
        context.phrase = outer
    raise UnreadableError("cannot parse the SQL: this string holds no query")


def _query(changes: Changes, phrase: Phrase) -> Relation:
    return changes.queries.query(changes.context.parse(phrase), Scope.empty(changes.context))


def _file(changes: Changes, path: str) -> Relation:
    return changes.context.tables.file(without_credentials(path), changes.context.place_of()).relation


def _path(phrase: Phrase) -> str | None:
    """A file in quotes, or Snowflake's `@stage/folder`."""
    if (text := phrase.string(0)) is not None:
        return text
    rest = phrase.text[phrase.offset() :] if phrase else ""
    return rest.split(maxsplit=1)[0] if rest.startswith("@") else None
