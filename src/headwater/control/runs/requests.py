"""What `run` was asked for: a deployed workflow by its name, or one in a file or folder."""

from pathlib import Path

from headwater.control.lifecycle import in_force
from headwater.control.runs.task import Task
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError
from headwater.spec.connections import Connection
from headwater.spec.workflows import Workflow
from headwater.store import resources


def find_task(workspace: Workspace, wanted: str | Path) -> tuple[Task, dict[str, Connection]]:
    """The task with its connections. Those defined beside it come before the stored ones."""
    if not _means_a_path(workspace, wanted):
        task = in_force.deployed_task(workspace, str(wanted))
        return task, in_force.connections_of(workspace, task)
    from headwater.spec.yaml_files import load

    definitions = load([Path(wanted)])
    workflows = [definition for definition in definitions if isinstance(definition.resource, Workflow)]
    if len(workflows) != 1:
        raise DefinitionError(
            f"{wanted} holds {len(workflows)} workflows; to run it by its path, it must hold one"
        )
    task = Task(workflows[0])
    beside = [
        definition.resource for definition in definitions if isinstance(definition.resource, Connection)
    ]
    return task, in_force.connections_of(workspace, task, beside)


def _means_a_path(workspace: Workspace, wanted: str | Path) -> bool:
    if isinstance(wanted, Path) or wanted.lower().endswith((".yaml", ".yml")):
        return True
    # A folder often has the name of the workflow in it, and the name means the deployed version.
    with workspace.store.reading() as store:
        return (
            Path(wanted).exists()
            and resources.find(store, "workflow", wanted.removeprefix("workflow/")) is None
        )
