"""What a run tells the graph."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import Connection

from headwater.control.graph import feeding
from headwater.control.runs.task import RunRequest
from headwater.engine.context import PlanLineage
from headwater.store.graph.tasks import Author
from headwater.store.records import RunRecord, Status


@dataclass(frozen=True)
class RunFeed:
    author: Author
    source: feeding.Provenance
    request: RunRequest

    def tell_of_plans(self, store: Connection, plans: Mapping[str, PlanLineage]) -> None:
        for step, plan in plans.items():
            feeding.tell_of_plan(store, self.author, step, plan, self.source)

    def tell_of_end(self, store: Connection, ended: RunRecord, *, has_changed_views: bool) -> None:
        author, request = self.author, self.request
        if has_changed_views and author.is_stored:
            feeding.tell_of_views(store, author.id)
        # The steps of a deployed workflow are known from its definition.
        has_own_steps = author.kind == "sync" or not author.is_stored
        has_all_steps = ended.status.has_succeeded or ended.status is Status.NOT_PASS
        if has_own_steps and has_all_steps and not (request.step or request.from_step):
            feeding.tell_of_parts(store, author.id, [step.name for step in ended.steps], self.source.version)
        if not author.is_stored:
            feeding.tell_of_status(store, author.id, ended.status, ended.started_at)


def feed_of(request: RunRequest, run: RunRecord) -> RunFeed | None:
    """None for a draft, a single copy and a replay of dirty rows."""
    task = request.task
    if request.trigger == "replay" or not (task.version if task.resource_id else task.definition.origin.file):
        return None
    source = feeding.Provenance("run", run.started_at, task.version, run.run_id)
    return RunFeed(author_of(request), source, request)


def author_of(request: RunRequest) -> Author:
    """A task that is not stored is the same one for as long as its name and its starter are."""
    spec, starter = request.task.spec, request.actor.name
    if request.task.resource_id:
        return Author(request.task.resource_id, spec.kind, spec.name, is_stored=True)
    return Author(
        feeding.unstored_id(spec.kind, spec.name, starter), spec.kind, spec.name, started_by=starter
    )
