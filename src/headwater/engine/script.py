"""The `sql` step."""

from headwater.connectors.protocols import Executable, Session
from headwater.engine.context import StepContext
from headwater.engine.steps import step
from headwater.engine.tracing import Tracer
from headwater.errors import BuildError, Cancelled, HeadwaterError, within
from headwater.lineage.sql import Binder
from headwater.spec.steps import SqlScript
from headwater.sql.dialects import Dialect
from headwater.sql.statements import split_statements
from headwater.sql.substitution import keeps_lines, substitute


@step(SqlScript)
def run_script(script: SqlScript, context: StepContext) -> None:
    with within("connection"):
        database = context.connector(script.connection, Executable, "run SQL")
    with within("sql"):
        sql = substitute(script.sql, context.parameters, database.dialect)
    statements = split_statements(sql, database.dialect)
    if not statements:
        raise BuildError("the script has no statement", path=("sql",))
    with context.sessions.session(script.connection, database) as session:
        _trace(script.sql, sql, database.dialect, session, context)
        if script.transaction:
            session.execute("BEGIN")
        changed = 0
        for number, statement in enumerate(statements, 1):
            context.observer.committing()
            try:
                rows = session.execute(statement.sql)
            except Cancelled:
                raise
            except HeadwaterError as error:
                raise type(error)(
                    f"statement {number}, on line {statement.line} of the SQL: {error}", path=("sql",)
                ) from None
            context.observer.log("INFO", f"statement {number}: {rows:,} row{'s' * (rows != 1)} changed")
            changed += rows
            if not session.in_transaction:
                context.observer.committed(None, changed)
                changed = 0
        if script.transaction and session.in_transaction:
            context.observer.committing()
            session.execute("COMMIT")
            context.observer.committed(None, changed)
        elif session.in_transaction:
            raise HeadwaterError(
                "the script left a transaction open, so it was rolled back; end it with COMMIT", path=("sql",)
            )


def _trace(written: str, sql: str, dialect: Dialect, session: Session, context: StepContext) -> None:
    tracer = Tracer(context)
    binder = Binder(dialect.name, tracer.catalog(session), has_lines=keeps_lines(written, sql))
    binder.script(sql)
    writes = binder.writes()
    if writes or binder.issues:
        tracer.issues += binder.issues
        tracer.announce(lambda: writes, [write.table for write in writes], sql)
