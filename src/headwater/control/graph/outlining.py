"""The lineage of what is not running: of definitions, and of the views in databases."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.protocols import DatasetName
from headwater.control.access.actors import Actor, local_actor
from headwater.control.graph.apps import outline_in_graph, plan_of_grant, unexpired
from headwater.control.graph.locating import table_at
from headwater.control.lifecycle.in_force import connection_in_force, with_tunnel
from headwater.control.lifecycle.reading import Reading, reading
from headwater.control.settings import Settings
from headwater.control.workspace import Workspace
from headwater.engine.context import PlanLineage
from headwater.engine.databases.isolation import in_child
from headwater.engine.outlines.model import Commission, Subject
from headwater.engine.outlines.model import Outline as Outline
from headwater.engine.outlines.views import NO_VIEWS, may_have_views, survey_views
from headwater.engine.outlines.views import Views as Views
from headwater.errors import Cancelled, HeadwaterError, StoreFailed
from headwater.lineage.catalog import KnownTable, Name
from headwater.lineage.graph.names import Instances
from headwater.lineage.model import Lineage
from headwater.spec.apis.apps import App
from headwater.spec.base import Resource
from headwater.spec.connections import Connection, DuckDbConnection, ServerConnection, SshConnection
from headwater.spec.definitions import Definition
from headwater.spec.global_parameters import GlobalParameter
from headwater.spec.kinds import TRACED_KINDS
from headwater.spec.quality.sharing import SHARED_KINDS, SharedRule, SharedRules
from headwater.spec.tasks import Runnable
from headwater.store import resources
from headwater.store.graph import claims, tables
from headwater.store.versions import DRAFT

_CRASHED = "the process that traces it crashed"


def outline_stored(
    workspace: Workspace, actor: Actor, wanted: Sequence[tuple[str, int]], cancellation: Cancellation
) -> list[Outline]:
    """For each resource's id and version. It raises only on a stop, or if the store fails."""
    outlines: dict[int, Outline] = {}
    subjects: dict[int, Subject] = {}
    with reading(workspace, actor) as read:
        for position, (resource_id, number) in enumerate(wanted):
            try:
                stored = resources.get_if_any(read.store, resource_id)
                if stored and stored.kind in TRACED_KINDS:
                    read.check_finished(definition := read.definition(stored, number))
                    if isinstance(definition.resource, App):
                        outlines[position] = outline_in_graph(
                            read.store, definition.resource, datetime.now(UTC), read.rights.on
                        )
                    else:
                        subjects[position] = Subject(resource_id, definition.resource)
            except StoreFailed:
                raise
            except HeadwaterError as error:
                outlines[position] = _unavailable(error)
        commission = _commission(read, list(subjects.values()))
    if subjects:
        outlines |= dict(zip(subjects, _apart(workspace, commission, cancellation), strict=True))
    return [outlines.get(position, {}) for position in range(len(wanted))]


def outline_unsaved(
    workspace: Workspace,
    actor: Actor,
    given: Sequence[Resource],
    connections: Mapping[str, Connection],
    cancellation: Cancellation,
) -> list[Outline]:
    """For each, of which none is an app. `connections` take the place of the stored ones of their names."""
    with reading(workspace, actor) as read:
        stored = _commission(read, [Subject(f"{own.kind}/{own.name}", own) for own in given])
    faults = {name: fault for name, fault in stored.faults.items() if name not in connections}
    commission = replace(stored, connections={**stored.connections, **connections}, faults=faults)
    return _apart(workspace, commission, cancellation)


def _apart(workspace: Workspace, commission: Commission, cancellation: Cancellation) -> list[Outline]:
    try:
        return list(in_child(_with_graph, commission, cancellation, workspace.settings, crashed=_CRASHED))
    except (Cancelled, StoreFailed):
        raise
    except HeadwaterError as error:
        cancellation.check()
        return [_unavailable(error)] * len(commission.subjects)


def _unavailable(error: HeadwaterError) -> Outline:
    return {"": PlanLineage(Lineage.unavailable(error.message))}


def _commission(read: Reading, subjects: Sequence[Subject]) -> Commission:
    """With the connections, parameters and shared rules that they name, and that the actor may view."""
    connections: dict[str, Connection] = {}
    parameters: dict[str, GlobalParameter] = {}
    faults: dict[str, str] = {}
    names = {(used.kind, used.name) for subject in subjects for used in subject.resource.references()}
    tasks = (subject.resource for subject in subjects if isinstance(subject.resource, Runnable))
    names |= {("parameter", name) for task in tasks for name in task.parameters}
    rules = _shared_rules(read, names)
    names |= {(used.kind, used.name) for rule in rules.values() for used in rule.resource.references()}
    for kind, name in (own for own in sorted(names) if own[0] in ("connection", "parameter")):
        stored = resources.find(read.store, kind, name)
        if stored is None or not read.rights.on(stored):
            faults |= (
                {name: f'there is no connection "{name}" that you may view'} if kind == "connection" else {}
            )
            continue
        resource = read.definition(stored, stored.deployed_version or DRAFT).resource
        if isinstance(resource, GlobalParameter) and not stored.offline:
            parameters[name] = resource
        elif isinstance(resource, Connection):
            try:
                connections[name] = connection_in_force(read, stored)
            except StoreFailed:
                raise
            except HeadwaterError as error:
                faults[name] = error.message.removesuffix(error.advice)
                # Its tables keep their names.
                with suppress(HeadwaterError):
                    connections[name] = with_tunnel(read, resource)
    return Commission(subjects, connections, parameters, faults, rules=rules)


def _shared_rules(read: Reading, names: Iterable[tuple[str, str]]) -> SharedRules:
    found = (resources.find(read.store, kind, name) for kind, name in names if kind in SHARED_KINDS)
    return {
        (own.kind, own.name): SharedRule(
            read.definition(own, own.deployed_version or DRAFT).resource, own.deployed_version
        )
        for own in found
        if own and read.rights.on(own)
    }


def _with_graph(commission: Commission, cancellation: Cancellation, settings: Settings) -> list[Outline]:
    """In the child, which opens the store only if some table's columns can be had nowhere else."""
    from headwater.engine.outlines.tasks import outline_tasks

    with closing(Workspace(settings)) as workspace:

        @cache
        def instances() -> Instances:
            with workspace.store.reading() as store:
                return claims.instances(store)

        @cache
        def recall(dataset: DatasetName) -> tables.Columns:
            # A connection that is known only by its name has that for its namespace.
            if dataset.namespace in commission.faults.keys() - commission.connections.keys():
                return ()
            table_id = table_at(instances()(dataset.namespace), dataset.name).id
            with workspace.store.reading() as store:
                return tables.columns_of(store, [table_id]).get(table_id, ())

        return outline_tasks(commission, cancellation, recall)


def outline_given(
    definitions: Sequence[Definition], schemas: Mapping[Name, KnownTable], cancellation: Cancellation
) -> dict[tuple[str, str], Outline]:
    """By the kinds and names of the tasks among them, in this process. It uses no store and no network."""
    from headwater.engine.outlines.tasks import outline_tasks

    given = [definition.resource for definition in definitions]
    named = {own.name: own for own in given if isinstance(own, Connection)}
    tasks = {(own.kind, own.name): own for own in given if own.kind in TRACED_KINDS and own.kind != "app"}
    commission = Commission(
        [Subject(f"{kind}/{name}", task) for (kind, name), task in tasks.items()],
        {name: found for name, own in named.items() if (found := _with_given_tunnel(own, named))},
        {own.name: own for own in given if isinstance(own, GlobalParameter)},
        schemas=schemas,
        is_offline=True,
        rules={(own.kind, own.name): SharedRule(own, None) for own in given if own.kind in SHARED_KINDS},
    )
    outlines = dict(zip(tasks, outline_tasks(commission, cancellation), strict=True))
    of_apis = {name: own[""].lineage for (kind, name), own in outlines.items() if kind == "api"}
    for app in (own for own in given if isinstance(own, App)):
        names = (grant.api for grant in unexpired(app, datetime.now(UTC)))
        outlines["app", app.name] = {api: plan_of_grant(app.name, api, of_apis.get(api)) for api in names}
    return outlines


def _with_given_tunnel(connection: Connection, named: Mapping[str, Connection]) -> Connection | None:
    """Without its tunnel, its address is unknown."""
    if not (isinstance(connection, ServerConnection) and connection.tunnel):
        return connection
    via = named.get(connection.tunnel)
    return connection.through(via) if isinstance(via, SshConnection) else None


def read_views(
    workspace: Workspace, known: Mapping[str, str | None], cancellation: Cancellation
) -> dict[str, Views | HeadwaterError]:
    """Of some connections, given by their ids with the digests that their views last had."""
    found: dict[str, Views | HeadwaterError] = dict.fromkeys(known, NO_VIEWS)
    wanted: dict[str, tuple[Connection, str | None]] = {}
    with reading(workspace, local_actor()) as read:
        for own_id, digest in known.items():
            try:
                stored = resources.get_if_any(read.store, own_id)
                if stored and may_have_views(connection := connection_in_force(read, stored)):
                    wanted[own_id] = connection, digest
            except StoreFailed:
                raise
            except HeadwaterError as error:
                found[own_id] = error
    # Only DuckDB, and views that have changed, take a child.
    plain = {own_id: own for own_id, own in wanted.items() if not isinstance(own[0], DuckDbConnection)}
    found |= (settled := survey_views(plain, cancellation, traces=False))
    if left := {own_id: own for own_id, own in wanted.items() if own_id not in settled}:
        try:
            found |= in_child(partial(survey_views, traces=True), left, cancellation, crashed=_CRASHED)
        except HeadwaterError as error:
            cancellation.check()
            found |= dict.fromkeys(left, error)
    return found
