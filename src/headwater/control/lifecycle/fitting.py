"""Whether the checks and shared rules that a definition names can be used as it uses them."""

from collections.abc import Iterator

from sqlalchemy import Connection

from headwater.errors import DefinitionError, FieldPath
from headwater.spec.base import Resource
from headwater.spec.flow_steps import RunCheck, every_step
from headwater.spec.kinds import TASK
from headwater.spec.quality.check_rules import Shared
from headwater.spec.quality.checks import Check
from headwater.spec.quality.sharing import SharedRule
from headwater.spec.workflows import Workflow
from headwater.store import resources, versions
from headwater.store.formats import unpack_definition


def faults_of_use(store: Connection, resource: Resource) -> Iterator[tuple[FieldPath, str]]:
    """The actor must be known to see all that it names."""
    for path, step, _ in every_step(resource.steps) if isinstance(resource, Workflow) else ():
        task = resources.find(store, TASK, step.check) if isinstance(step, RunCheck) else None
        if task and task.kind != "check":
            yield (*path, "check"), f'"{task.name}" is a {task.kind}; a step of type call runs that'
    for at, table in enumerate(resource.tables if isinstance(resource, Check) else ()):
        for position, rule in enumerate(table.rules):
            if isinstance(rule, Shared) and (error := _misfit(store, rule)):
                yield ("tables", at, "rules", position, *error.path), error.message


def _misfit(store: Connection, rule: Shared) -> DefinitionError | None:
    """It is enough to fit the shared rule's draft, so that both can be changed together."""
    if not (stored := resources.find(store, "check_rule", rule.rule)):
        return None
    candidates = [resources.draft_of(store, stored.id)]
    if stored.deployed_version:
        candidates.append(versions.definition_of(store, stored.id, stored.deployed_version))
    fault = None
    for packed in candidates:
        try:
            rule.applied(
                {("check_rule", rule.rule): SharedRule(unpack_definition(packed, {}).resource, None)}
            )
            return None
        except DefinitionError as error:
            fault = error
    return fault
