"""What keeps a definition from being published, beside its own fields."""

from headwater.control.lifecycle.cycles import cycle_through, faults_of_plan
from headwater.control.lifecycle.fitting import faults_of_use
from headwater.control.lifecycle.reading import Reading
from headwater.control.lifecycle.recipients import faults_of_recipients
from headwater.errors import Forbidden, NotFound
from headwater.spec.base import Reference, distinct
from headwater.spec.definitions import Definition
from headwater.spec.kinds import TASK
from headwater.store import resources


def check_references(read: Reading, definition: Definition, *, only_looks: bool = False) -> None:
    """All that it names must exist, and unless the actor only looks, be allowed to them for that use."""
    read.check_finished(definition)
    faults = []
    for reference in distinct(definition.references):
        try:
            if cycle := _cycle(read, definition, reference):
                faults.append((reference.path, f"workflows call each other in a cycle: {' → '.join(cycle)}"))
            else:
                read.follow(reference)
        except NotFound as error:
            faults.append((reference.path, error.message.removesuffix(error.advice)))
        except Forbidden as error:
            if not only_looks:
                raise Forbidden(definition.explain(reference.path, error.message)) from None
    faults += faults_of_plan(read.store, definition.resource)
    faults = faults or [
        *faults_of_use(read.store, definition.resource),
        *faults_of_recipients(read.store, definition.resource, with_hints=read.rights.is_admin),
    ]
    if not faults and definition.resource.kind in ("api", "app", "api_policy"):
        from headwater.control.apis.faults import faults_of_service

        faults = list(faults_of_service(read, definition.resource))
    if faults:
        raise definition.origin.error(definition.document(), faults)


def _cycle(read: Reading, definition: Definition, reference: Reference) -> list[str] | None:
    """Through the versions that are deployed, which are the ones that a call runs."""

    def called_by(name: str) -> list[str]:
        stored = resources.find(read.store, TASK, name)
        if not (stored and stored.deployed_version):
            return []
        references = read.definition(stored, stored.deployed_version).resource.references()
        return [called.name for called in references if called.kind == TASK]

    is_call = reference.kind == TASK and definition.resource.kind == "workflow"
    return cycle_through(definition.resource.name, reference.name, called_by) if is_call else None
