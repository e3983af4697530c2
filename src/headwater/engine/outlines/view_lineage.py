"""The lineage of a database's views. Each reads the tables and views that it names, and is not expanded."""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.protocols import DatasetName, Executable
from headwater.connectors.registry import require
from headwater.connectors.structure import ViewText
from headwater.engine.context import PlanLineage, StepContext
from headwater.engine.outlines.addresses import table_address
from headwater.engine.outlines.finishing import finished
from headwater.engine.outlines.model import Outline
from headwater.engine.outlines.systems import Systems
from headwater.engine.tracing import Tracer
from headwater.errors import Cancelled, ConnectionFailed, HeadwaterError
from headwater.lineage.catalog import KnownTable, Name
from headwater.lineage.model import STAR, Issue
from headwater.lineage.relations import Project, Relation, Scan, Write, outputs_of, write
from headwater.lineage.sql import Binder, BindError
from headwater.spec.connections import Connection
from headwater.sql.dialects import POSTGRES, Dialect
from headwater.sql.lexer import Part, tokens
from headwater.sql.passwords import without_secrets
from headwater.sql.tables import Table

Find = Callable[[Name], tuple[DatasetName, Table | None]]
_AT_A_TIME = 20
"""In one session, which holds a DuckDB file against all others, and within one look's time."""


def trace_views(systems: Systems, connection: str, texts: Sequence[ViewText]) -> Outline:
    plans: dict[str, PlanLineage] = {}
    known: dict[Name, tuple[DatasetName, Table | None]] = {}
    for start in range(0, len(texts), _AT_A_TIME):
        plans |= systems.ask(connection, partial(_traced, texts[start : start + _AT_A_TIME], known))
    return plans


def _traced(
    texts: Sequence[ViewText],
    known: dict[Name, tuple[DatasetName, Table | None]],
    connection: Connection,
    cancellation: Cancellation,
) -> dict[str, PlanLineage]:
    database, lost = require(connection, Executable, "run SQL"), list[HeadwaterError]()
    context = StepContext.unobserved({}, cancellation)
    with database.open_session(cancellation) as session:

        def find(name: Name) -> tuple[DatasetName, Table | None]:
            if name not in known:
                try:
                    known[name] = session.find_table(name)
                except HeadwaterError as error:
                    # The binder would make an issue of it, which would stay until the views change.
                    lost.extend([error] * isinstance(error, Cancelled | ConnectionFailed))
                    known[name] = table_address(connection.name, connection, name), None
            return known[name]

        plans = {
            ".".join(filter(None, (text.schema, text.name))): _plan(
                text, database.dialect, find, Tracer(context)
            )
            for text in texts
        }
    for error in lost:
        raise error
    return plans


def _plan(text: ViewText, dialect: Dialect, find: Find, tracer: Tracer) -> PlanLineage:
    schema = (text.schema,) if text.schema else ()

    def catalog(name: Name) -> KnownTable:
        # PostgreSQL prints a name for the session that asks. Others read it in the view's own schema.
        is_beside = len(name) == 1 and dialect is not POSTGRES and find((*schema, *name))[1]
        dataset, table = find((*schema, *name) if is_beside else name)
        if table is None:
            tracer.issues.append(Issue(f"there is no table {dataset.name}, or it may not be seen"))
        return KnownTable(tracer.table(dataset, table), table.names if table else None)

    dataset, table = find((*schema, text.name))
    view, sql = tracer.table(dataset, table), without_secrets(text.sql or "", dialect)
    binder = Binder(dialect.name, cache(catalog))
    if not sql.strip():
        tracer.issues.append(Issue("the database does not show its definition to this user"))
        return finished(tracer.traced(lambda: [Write(view, Project((), ()))], [view]))
    try:
        rows = binder.query(_query_in(sql, dialect))
    except BindError as error:
        tracer.issues.append(error.issue)
        writes = [Write(view, Project(tuple(Scan(source, (STAR,)) for source in error.sources), ()))]
    else:
        tracer.issues += binder.issues
        if text.into:
            writes = [
                _by_name(rows, view, table),
                _by_name(rows, tracer.table(*find(text.into)), find(text.into)[1]),
            ]
        else:
            writes = [
                write(rows, view, list(enumerate(table.names))) if table else _by_name(rows, view, None)
            ]
    return finished(tracer.traced(lambda: writes, [view], sql))


def _by_name(rows: Relation, table_id: str, table: Table | None) -> Write:
    return Write(
        table_id, rows, tuple(own for own in outputs_of(rows) if not table or own.name in table.names)
    )


def _query_in(sql: str, dialect: Dialect) -> str:
    """What follows the head of a CREATE VIEW, on the lines where it stands."""
    code = [token for token in tokens(sql, dialect) if token.part not in (Part.SPACE, Part.COMMENT)]
    if not code or code[0].text.upper() != "CREATE":
        return sql
    end = next((token.start + len(token.text) for token in code if token.text.upper() == "AS"), 0)
    return re.sub(r"[^\n]", " ", sql[:end]) + sql[end:]
