"""The lineage that a stream's job carries, and its saved plan."""

import re
from dataclasses import replace

from headwater.connectors.flink.programs import Statement
from headwater.connectors.flink.session import Session
from headwater.engine.streams.lineage import job_lineage, unplaced
from headwater.engine.streams.programs import Prepared
from headwater.engine.streams.saved_plans import SavedPlan
from headwater.errors import BuildError
from headwater.lineage.payload import Payload
from headwater.sql.passwords import secrets_in

_OF_A_VIEW = re.compile(r"(CREATE|ALTER|DROP)\s+(TEMPORARY\s+)?VIEW\b", re.IGNORECASE)


def check_is_a_job(session: Session) -> None:
    for query in session.queries:
        raise query.statement.error("this query writes nowhere; put INSERT INTO before it, or preview it")
    if not session.writes:
        raise BuildError("the SQL has no INSERT, so there is no job to run")


def payload_of(session: Session, prepared: Prepared, namespace: str, name: str) -> tuple[Payload, object]:
    """With the loaded plan, if it is a saved one."""
    tables = prepared.tables
    if (saved := prepared.saved) is None:
        check_is_a_job(session)
        found = job_lineage(session, tables.datasets, tables.unlisted, dict(enumerate(prepared.nodes)))
        for issue in found.lineage.issues:
            tables.context.observer.log("WARNING", f"lineage: {issue.message}")
        return Payload(namespace, name, tables.is_batch, found.lineage, found.datasets), None
    for table, place in saved.places.items():
        if (now := tables.datasets.get(table)) is None or [now.namespace, now.name] != place:
            raise BuildError(f'the plan was compiled with "{table}" as {"/".join(place)}; compile it again')
    plan = session.load(saved.plan, Statement("", ("plan_file",)))
    return replace(
        saved.payload, namespace=namespace, name=name, lineage=unplaced(saved.payload.lineage)
    ), plan


def compiled(session: Session, prepared: Prepared, namespace: str, name: str) -> SavedPlan:
    own = [one for one in session.definitions if one.line and not _OF_A_VIEW.match(one.sql)]
    for statement in (*own, *(write.statement for write in session.writes if write.statement.line)):
        if secrets_in(statement.sql):
            raise statement.error("a saved plan would hold this password; take the table from a connection")
    payload, _ = payload_of(session, prepared, namespace, name)
    places = {table: [found.namespace, found.name] for table, found in prepared.tables.datasets.items()}
    return SavedPlan(session.compile(), [statement.sql for statement in own], places, payload)
