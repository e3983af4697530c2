"""Takes OpenLineage events into the graph."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.exchange.tracing import traced
from headwater.control.graph import feeding
from headwater.control.graph.documents import packed, unpacked
from headwater.control.lifecycle.reading import Reading, reading
from headwater.control.workspace import Workspace
from headwater.engine.context import PlanLineage
from headwater.errors import DefinitionError
from headwater.lineage.events.accounts import Account, Facts, account_of, added, facts_in, later_state
from headwater.lineage.events.edges import TooManyEdgesError, stated_lineage
from headwater.lineage.events.model import OpenLineageEvent
from headwater.lineage.openlineage import PRODUCERS
from headwater.spec.kinds import RUNNING_KINDS
from headwater.store import resources
from headwater.store.exchange import reported_runs, transports
from headwater.store.exchange.reported_runs import ReportedRun
from headwater.store.graph.tasks import Author
from headwater.store.records import Status

MOST_RUNS = 10
MAX_RUN_CHARACTERS = 16_000_000
_STATUSES = {"COMPLETE": Status.SUCCESS, "FAIL": Status.ERROR, "ABORT": Status.INTERRUPT}


@dataclass(frozen=True)
class ReceivedEvent:
    task_id: str | None
    """In the graph. None for an event of this Headwater's own, whose lineage it has at first hand."""


def receive_event(
    workspace: Workspace,
    actor: Actor,
    event: OpenLineageEvent,
    mark: str | None = None,
    *,
    cancellation: Cancellation,
) -> ReceivedEvent:
    """`mark` is that of the transport that brought it, if that is some Headwater's."""
    with reading(workspace, actor) as read:
        read.rights.need_permission("lineage")
        if _is_own(read, event, mark):
            return ReceivedEvent(None)
    subject = event.job or event.dataset
    assert subject
    task_id = feeding.unstored_id("job" if event.job else "dataset", subject.namespace, subject.name)
    author = Author(task_id, "job", subject.name)
    while not _take(workspace, author, subject.namespace, event, cancellation):
        cancellation.check()
    return ReceivedEvent(task_id)


def _is_own(read: Reading, event: OpenLineageEvent, mark: str | None) -> bool:
    if mark and any(own.mark == mark for own in transports.every(read.store).values()):
        return True
    is_alike = event.job and event.job.namespace == read.workspace.settings.lineage_namespace
    if not (is_alike and event.job and event.run and event.producer.startswith(PRODUCERS)):
        return False
    parent = event.run.facets.parent
    name = parent.job.name if parent and parent.job else event.job.name.rpartition(".")[0]
    found = (resources.find(read.store, kind, name) for kind in RUNNING_KINDS)
    return any(own and own.in_force for own in found)


def _take(
    workspace: Workspace, author: Author, part: str, event: OpenLineageEvent, cancellation: Cancellation
) -> bool:
    """Tracing may take a while, so it holds no lock. False if another event of the job came meanwhile."""
    with workspace.store.reading() as store:
        before = reported_runs.of_task(store, author.id)
    heard = _heard(author.id, event, before)
    runs = sorted({heard, *(run for run in before if run.run_id != heard.run_id)}, key=_age)
    chosen = max(reversed(runs), key=lambda run: run.weight)
    plan = _changed_plan(chosen, before, cancellation) if chosen.weight else None
    kept = {
        replace(run, is_in_graph=run is chosen and run.weight > 0) for run in (*runs[-MOST_RUNS:], chosen)
    }
    with workspace.store.charting() as store:
        if reported_runs.of_task(store, author.id) != before:
            return False
        reported_runs.exchange(store, before - kept, kept - before)
        if plan:
            source = feeding.Provenance("event", chosen.started_at, run_id=chosen.state and chosen.run_id)
            feeding.tell_of_plan(store, author, part, plan, source)
        if chosen.weight and (last := next((run for run in reversed(runs) if run.state), None)):
            status = _STATUSES.get(str(last.state), Status.RUNNING)
            feeding.tell_of_status(store, author.id, status, last.started_at)
    return True


def _age(run: ReportedRun) -> tuple[datetime, str]:
    return run.started_at, run.run_id


def _account_in(run: ReportedRun) -> Account:
    return {key: tuple(word) for key, word in unpacked(run.document)["account"].items()}


def _heard(task_id: str, event: OpenLineageEvent, known: Collection[ReportedRun]) -> ReportedRun:
    """The event's run with all that is known of it. An event with no run stands for one of its own."""
    run_id = str(event.run.run_id) if event.run else feeding.unstored_id(event.event_time.isoformat())
    account, time = added(account_of(event), {}), event.event_time
    state: str | None = event.event_type if event.run else None
    for earlier in (run for run in known if run.run_id == run_id):
        account, time = added(account, _account_in(earlier)), min(time, earlier.started_at)
        state = state and later_state(state, earlier.state or state)
    if sum(len(key) + len(word[2]) for key, word in account.items()) > MAX_RUN_CHARACTERS:
        raise DefinitionError(f"the events of this run add up to more than {MAX_RUN_CHARACTERS:,} characters")
    facts = facts_in(account)
    weight = 2 if facts.of("output") else 1 if facts.of("input") else 0
    return ReportedRun(
        task_id, run_id, time, state, weight, False, datetime.now(UTC), packed(account=account)
    )


def _changed_plan(
    chosen: ReportedRun, before: Collection[ReportedRun], cancellation: Cancellation
) -> PlanLineage | None:
    facts = facts_in(_account_in(chosen))
    if any(r.is_in_graph and _age(r) == _age(chosen) and facts_in(_account_in(r)) == facts for r in before):
        return None
    try:
        return _plan(facts, cancellation)
    except TooManyEdgesError as error:
        raise DefinitionError(str(error)) from None


def _plan(facts: Facts, cancellation: Cancellation) -> PlanLineage:
    stated, facet = stated_lineage(facts), facts.of_run("sql") or {}
    lineage, sql = stated.lineage, facet.get("query")
    if sql and not (lineage.columns or facts.of_run("own")):
        from headwater.lineage.events.queries import traced_lineage

        work = partial(traced_lineage, stated, sql, facet.get("dialect", ""))
        lineage = traced(work, len(sql), cancellation) or lineage
    return PlanLineage(lineage, stated.datasets, sql)
