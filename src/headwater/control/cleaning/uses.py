"""Where a cleaning rule is applied, which is what changing it affects."""

from collections.abc import Iterator
from dataclasses import dataclass

from headwater.control.access.actors import Actor
from headwater.control.lifecycle.reading import Reading, Ref, reading
from headwater.control.lifecycle.usage import dependants_of
from headwater.control.workspace import Workspace
from headwater.spec.flow_steps import every_step
from headwater.spec.nodes.cleaning import Clean
from headwater.spec.quality.cleaning import CLEANING_RULE
from headwater.spec.steps import Dataflow
from headwater.spec.workflows import Workflow
from headwater.store.resources import StoredResource
from headwater.store.versions import DRAFT


@dataclass(frozen=True)
class CleanedColumns:
    step: str
    node: str
    columns: list[str]
    """As they are written, so they may hold parameters."""


@dataclass(frozen=True)
class CleaningTask:
    kind: str
    name: str
    folder: str
    version: int | None
    """The one in force."""
    deployed: list[CleanedColumns]
    """Its next run applies the rule to these."""
    draft: list[CleanedColumns]


@dataclass(frozen=True)
class CleaningUses:
    tasks: list[CleaningTask]
    hidden: int
    """How many more there are that the caller may not view."""


def list_cleaning_uses(workspace: Workspace, actor: Actor, ref: Ref) -> CleaningUses:
    """The drafts and deployed versions that apply a cleaning rule, with their steps, nodes and columns."""
    with reading(workspace, actor) as read:
        rule = read.find(ref, kind=CLEANING_RULE)
        users = [user for user, _ in dependants_of(read, rule)]
        tasks = [
            CleaningTask(
                user.kind,
                user.name,
                read.info(user).folder,
                user.in_force,
                list(_places(read, user, user.in_force, rule.name)) if user.in_force else [],
                list(_places(read, user, DRAFT, rule.name)),
            )
            for user in users
            if read.rights.on(user)
        ]
    return CleaningUses(tasks, len(users) - len(tasks))


def _places(read: Reading, user: StoredResource, number: int, rule: str) -> Iterator[CleanedColumns]:
    workflow = read.definition(user, number).resource
    assert isinstance(workflow, Workflow)
    for _, step, _ in every_step(workflow.steps):
        for node in step.nodes if isinstance(step, Dataflow) else ():
            cleanings = node.rules if isinstance(node, Clean) else []
            lists = [cleaning.columns for cleaning in cleanings if cleaning.rule == rule]
            if names := [name for own in lists for name in ([own] if isinstance(own, str) else own)]:
                yield CleanedColumns(step.name, node.name, list(dict.fromkeys(names)))
