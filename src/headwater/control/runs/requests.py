"""What `run` was asked for: a deployed task by its name, or one in a file or folder."""

import re
from collections.abc import Sequence
from pathlib import Path

from headwater.control.access.actors import local_actor
from headwater.control.lifecycle import in_force
from headwater.control.runs.task import Task
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError, NotFound
from headwater.spec.base import Resource
from headwater.spec.connections import Connection
from headwater.spec.definitions import Definition
from headwater.spec.kinds import TASK, TASK_KINDS
from headwater.spec.quality.sharing import SHARED_KINDS
from headwater.spec.tasks import Runnable
from headwater.store import resources


def find_task(
    workspace: Workspace, wanted: str | Path, *, draft: bool = False
) -> tuple[Task, dict[str, Connection]]:
    """The task with its connections. Those defined beside it come before the stored ones."""
    actor = local_actor()
    beside: list[Resource] = []
    if draft or not _means_a_path(workspace, wanted):
        try:
            task = in_force.stored_task(workspace, actor, str(wanted), draft=draft)
        except NotFound as error:
            raise NotFound(error.message.replace("no task", "no task or file", 1 - draft)) from None
    else:
        from headwater.spec.yaml_files import load

        task, beside = task_among(load([Path(wanted)]), str(wanted))
    return in_force.equipped(workspace, actor, task, beside)


def task_among(definitions: Sequence[Definition], place: str) -> tuple[Task, list[Resource]]:
    """The one task, and the connections and parameters."""
    tasks = [definition for definition in definitions if isinstance(definition.resource, Runnable)]
    if len(tasks) != 1:
        raise DefinitionError(f"{place} holds {len(tasks)} tasks; to run it by its path, it must hold one")
    return Task(tasks[0]), [
        d.resource for d in definitions if d.resource.kind in ("connection", "parameter", *SHARED_KINDS)
    ]


def is_yaml_file(wanted: str) -> bool:
    return wanted.lower().endswith((".yaml", ".yml"))


def _means_a_path(workspace: Workspace, wanted: str | Path) -> bool:
    if isinstance(wanted, Path) or is_yaml_file(wanted):
        return True
    # A folder often has the name of the task in it, and the name means the deployed version.
    with workspace.store.reading() as store:
        return (
            Path(wanted).exists()
            and resources.find(store, TASK, re.sub(f"^({'|'.join(TASK_KINDS)})/", "", wanted)) is None
        )
