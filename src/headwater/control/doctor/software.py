"""Whether the extras and Java are there for what is deployed."""

from collections import defaultdict
from collections.abc import Iterator

from headwater.connectors.flink.installation import flink_home, java
from headwater.connectors.registry import EXTRAS, how_to_add, need_extra
from headwater.control.doctor.findings import Finding, cause_of, fault, ok, some
from headwater.control.lifecycle.deployed import resource_in_force
from headwater.control.workspace import Workspace
from headwater.errors import BuildError
from headwater.spec.flow_steps import every_step
from headwater.spec.registry import load_plugins
from headwater.spec.steps import Dataflow
from headwater.spec.workflows import Workflow
from headwater.store import resources
from headwater.store.resources import Scope

Needs = dict[str, list[str]]
"""For each extra, what cannot run without it."""


def needs_of(workspace: Workspace) -> tuple[Needs, list[Finding]]:
    """With a fault for each workflow that cannot be read."""
    needs: Needs = defaultdict(list)
    unreadable = []
    with workspace.store.reading() as store:
        for stored in resources.of_kind(store, "connection", Scope()):
            # A connection to Flink is only an address.
            if stored.type in EXTRAS and stored.type != "flink" and not stored.offline:
                needs[stored.type].append(stored.ref)
        for kind in ("stream", "workflow"):
            for stored in filter(lambda one: one.in_force, resources.of_kind(store, kind, Scope())):
                try:
                    if kind == "stream" or _is_on_flink(resource_in_force(store, stored)):
                        needs["flink"].append(stored.ref)
                except Exception as error:
                    message = f"{stored.ref} cannot be read as it is deployed: {cause_of(error)}"
                    mend = "deploy a sound version, or take it offline"
                    unreadable.append(fault("store", message, mend))
    return dict(needs), unreadable


def _is_on_flink(resource: object) -> bool:
    steps = every_step(resource.steps) if isinstance(resource, Workflow) else []
    return any(isinstance(step, Dataflow) and step.engine == "flink" for _, step, _ in steps)


def extras(needs: Needs) -> Iterator[Finding]:
    absent = [extra for extra in EXTRAS if not _is_installed(extra)]
    if not (missed := [extra for extra in absent if extra in needs]):
        yield ok(
            "extras", f"not installed, and not needed: {', '.join(absent)}" if absent else "all installed"
        )
    for extra in missed:
        message = f"{extra} is not installed, and is needed by {some(needs[extra])}"
        yield fault("extras", message, how_to_add(extra))
    for message in load_plugins():
        yield fault("extras", message, "mend, upgrade or remove that package")


def _is_installed(extra: str) -> bool:
    try:
        flink_home() if extra == "flink" else need_extra(extra)
    except BuildError:
        return False
    return True


def runtime(needs: Needs) -> Finding:
    try:
        return ok("java", str(java()))
    except BuildError as error:
        if "flink" not in needs:
            return ok("java", "none that Flink can use, and nothing runs on Flink")
        cause, _, mend = error.message.rpartition("; ")
        return fault("java", f"{cause}. It is needed by {some(needs['flink'])}", mend)
