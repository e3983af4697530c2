"""What can be done with a stream without running it. Each takes a planner that may have served others."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.planner import Planner
from headwater.connectors.flink.programs import Program
from headwater.connectors.flink.rest import open_cluster
from headwater.connectors.flink.sampling import inside_planner, sample, target_of
from headwater.connectors.flink.session import Session, open_session
from headwater.engine.context import StepContext
from headwater.engine.streams.engines import cluster_named
from headwater.engine.streams.payloads import compiled, payload_of
from headwater.engine.streams.programs import Prepared, bound_nodes, prepare
from headwater.engine.streams.tables.declaring import Tables
from headwater.engine.streams.tried import Explained, StreamRows, Trial
from headwater.errors import BuildError, Cancelled, HeadwaterError, suggestion
from headwater.spec.kinds import JOB
from headwater.spec.nodes.disabling import in_use

_PLANNING_SECONDS = 120
_PATH = re.compile(r"'path'\s*=\s*'(?:file:(?://)?)?(/(?:[^']|'')*)'")


@contextmanager
def _planned(trial: Trial, context: StepContext, planner: Planner) -> Iterator[tuple[Session, Prepared]]:
    """A stop would end the planner, so it waits for the planning, which is short."""
    stream = trial.stream
    dirty = (context.scratch / "dirty").as_uri() if stream.control.max_dirty else None
    tables = Tables(context, trial.identity, stream.mode == "batch", not trial.is_for_running, dirty)
    prepared, patience = prepare(stream, tables, node=trial.node, planner=planner), Cancellation()
    (timer := threading.Timer(_PLANNING_SECONDS + trial.seconds, patience.cancel)).start()
    try:
        with open_session(planner, prepared.program, patience, is_trial=True) as session:
            yield session, prepared
    except Cancelled:
        context.cancellation.check()
        raise HeadwaterError(f"Flink's planner gave no answer within {_PLANNING_SECONDS} seconds") from None
    finally:
        timer.cancel()


def explain(trial: Trial, context: StepContext, planner: Planner) -> Explained:
    cluster_named(trial.stream.cluster, context)
    with _planned(trial, context, planner) as (session, prepared):
        payload, plan = payload_of(session, prepared, trial.namespace, f"{trial.stream.name}.{JOB}")
        with _without_staging(prepared.program):
            return Explained(session.explain(plan), payload.lineage)


@contextmanager
def _without_staging(program: Program) -> Iterator[None]:
    """Flink makes the folders of a batch's files while it plans."""
    texts = (text for statement in program.statements for text in _PATH.findall(statement.sql))
    folders = [Path(text.replace("''", "'")) for text in texts]
    missing = {above for folder in folders for above in (folder, *folder.parents) if not _exists(above)}
    before = {staging for folder in folders for staging in folder.glob(".staging_*")}
    try:
        yield
    finally:
        made = {staging for folder in folders for staging in folder.glob(".staging_*")} - before
        for folder in sorted(made | missing, reverse=True):
            with suppress(OSError):
                folder.rmdir()


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:
        return True


def compile_plan(trial: Trial, context: StepContext, planner: Planner) -> str:
    if trial.stream.text is None:
        raise BuildError("only a stream of SQL can be compiled")
    with _planned(trial, context, planner) as (session, prepared):
        return compiled(session, prepared, trial.namespace, f"{trial.stream.name}.{JOB}").text()


def _columns_of(node: str, trial: Trial, context: StepContext, planner: Planner) -> StreamRows:
    """Forms ask for them while they are filled in. Only a `flink_sql` node waits for the planner."""
    from headwater.engine.streams.nodes import node_columns

    tables = Tables(context, trial.identity, trial.stream.mode == "batch", is_trial=True)
    table = node_columns(bound_nodes(trial.stream, context), tables, node, planner)
    return StreamRows([(column.name, str(column.type)) for column in table.columns], [], "rows", None, [])


def preview(trial: Trial, context: StepContext, planner: Planner) -> StreamRows:
    if trial.stream.plan_file:
        raise BuildError("a saved plan has no query to preview", path=("plan_file",))
    names = [node.name for node in trial.stream.nodes]
    if trial.node and trial.node not in names:
        raise BuildError(f'no node "{trial.node}".{suggestion(trial.node, names)}')
    if names and not trial.node:
        used = in_use(trial.stream.nodes).values()
        trial = replace(trial, node=next(node.name for node in used if node.type == "write"))
    if trial.node and not trial.rows:
        return _columns_of(trial.node, trial, context, planner)
    with _planned(trial, context, planner) as (session, prepared):
        named = [(target_of(session, write), write) for write in session.writes]
        named = [(name, write) for name, write in named if name not in prepared.tables.unlisted]
        targets = list(dict.fromkeys(name for name, _ in named))
        if trial.target and trial.target not in targets:
            raise BuildError(f'nothing is inserted into "{trial.target}".{suggestion(trial.target, targets)}')
        chosen = [write for name, write in named if trial.target in (None, name)]
        if not (chosen := chosen if trial.target else [*session.queries[-1:], *chosen]):
            raise BuildError("the SQL has no query and no INSERT")
        if cluster := cluster_named(trial.stream.cluster, context):
            # The planner's own client would not check the name in a certificate, nor the version.
            with open_cluster(cluster) as asked:
                asked.overview()
            session.aim(cluster, is_local=False)
        else:
            inside_planner(session, context.timezone)
        found = sample(session, chosen[0], trial.rows, trial.seconds, context.cancellation)
        shown = None if chosen[0].is_query else trial.target or targets[0]
        return StreamRows(found.columns, found.rows, found.ending, shown, targets)
