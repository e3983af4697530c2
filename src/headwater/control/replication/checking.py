"""The pre-check: what a replication would take, and what stands in its way. It changes nothing."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.registry import connect, require
from headwater.control.access.actors import Actor
from headwater.control.lifecycle.reading import reading
from headwater.control.lifecycle.submitting import Submission, definition_in
from headwater.control.replication import reaching
from headwater.control.replication.assignments import Assignment, assignment_of
from headwater.control.replication.causes import by_cause, some_of
from headwater.control.replication.finding import ReplicationName
from headwater.control.workspace import Workspace
from headwater.errors import BuildError, ConnectionFailed, DefinitionError, HeadwaterError
from headwater.spec.base import Resource
from headwater.spec.connections import Connection, EmbeddedConnection
from headwater.spec.replications import Replication
from headwater.store import captures
from headwater.store.versions import DRAFT

if TYPE_CHECKING:
    from headwater.engine.replication.choosing import Chosen


@dataclass(frozen=True)
class Obstacle:
    problem: str
    fix: str = ""
    """A statement, if there is one."""
    table: str | None = None
    is_warning: bool = False


@dataclass(frozen=True)
class TakenTable:
    name: str
    to: str
    key: list[str]
    estimated_rows: int | None


@dataclass(frozen=True)
class PreCheck:
    passed: bool
    findings: list[Obstacle]
    tables: list[TakenTable]


def check_replication(
    workspace: Workspace, actor: Actor, name: ReplicationName, *, cancellation: Cancellation
) -> PreCheck:
    """Of its draft."""
    with reading(workspace, actor) as read:
        read.check_finished(draft := read.definition(read.find(name, kind="replication"), DRAFT))
    return _check_given(workspace, actor, draft.resource, cancellation)


def check_unsaved_replication(
    workspace: Workspace, actor: Actor, definition: Submission, *, cancellation: Cancellation
) -> PreCheck:
    """It takes the grants on its connections that running it would."""
    return _check_given(workspace, actor, definition_in(workspace, definition).resource, cancellation)


def _check_given(workspace: Workspace, actor: Actor, spec: Resource, cancellation: Cancellation) -> PreCheck:
    if not isinstance(spec, Replication):
        raise DefinitionError(f"a {spec.kind} is not a replication")
    with reading(workspace, actor) as read:
        work = assignment_of(read, spec)
    return check(workspace, work, cancellation, here=actor.is_local)


def check(workspace: Workspace, work: Assignment, cancellation: Cancellation, *, here: bool) -> PreCheck:
    with workspace.store.reading() as store:
        shared = {capture.source: capture.id for capture in captures.every(store) if capture.scope}
    return reaching.ask(_check, work, cancellation, shared, here=here)


def _check(work: Assignment, cancellation: Cancellation, shared: Mapping[str, str]) -> PreCheck:
    from headwater.connectors.protocols import Testable
    from headwater.engine.replication.checking import findings
    from headwater.engine.replication.choosing import choose_tables
    from headwater.engine.replication.job import source_of
    from headwater.sql.tables import split_table_name

    spec, context = work.spec, work.context(cancellation, Path(), "")
    found: list[Obstacle] = []
    tables: list[TakenTable] = []
    chosen: Sequence[Chosen] = ()

    @contextmanager
    def noting(end: str) -> Iterator[None]:
        try:
            yield
        except HeadwaterError as error:
            cancellation.check()
            found.append(
                Obstacle(
                    f"the {end}: {error.message}" if isinstance(error, ConnectionFailed) else error.message
                )
            )

    with noting("source"):
        chosen = choose_tables(spec, source := source_of(spec, context))
        for table in chosen:
            key, rows = table.own.key or table.source.shape.key, table.source.described.estimated_rows
            tables.append(TakenTable(table.label, ".".join(split_table_name(table.to)), list(key), rows))
        found += [Obstacle(*own) for own in findings(spec, chosen, source, context, shared.get(source.scope))]
    # A database file that is missing will be made.
    if not isinstance(work.target, EmbeddedConnection) or Path(work.target.path).exists():
        with noting("target"):
            require(work.target, Testable, "be tested").test(cancellation)
            found += _refused_by_target(work.target, chosen, cancellation)
    return PreCheck(
        all(finding.is_warning for finding in found), sorted(found, key=lambda one: one.is_warning), tables
    )


def _refused_by_target(
    target: Connection, chosen: Sequence["Chosen"], cancellation: Cancellation
) -> list[Obstacle]:
    """Such as a schema that is missing, or a table that cannot take changes."""
    from headwater.connectors.changes.replicas import Replicable

    refused = []
    if chosen and isinstance(connector := connect(target), Replicable):
        with connector.open_replica(cancellation) as replica:
            for table in chosen:
                try:
                    replica.find(table.to)
                except BuildError as error:
                    refused.append((table.label, error.message))
    return [
        Obstacle(
            f"the target cannot take {some_of(tables)}: {cause}", table=None if tables[1:] else tables[0]
        )
        for cause, tables in by_cause(refused).items()
    ]
