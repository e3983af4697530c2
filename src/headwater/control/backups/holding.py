"""A restored installation that may have its original beside it starts nothing by itself, until it is told."""

from datetime import datetime

from sqlalchemy import Connection

from headwater.control.access.actors import Actor
from headwater.control.lifecycle.deployed import resource_in_force
from headwater.control.lifecycle.editing import Editing
from headwater.control.scheduling.arming import skip_until
from headwater.control.workspace import Workspace
from headwater.errors import Conflict
from headwater.store import audit, resources
from headwater.store.backups import leftovers
from headwater.store.database import clock

HELD = "it was restored with a hold, so no schedule fires, and no replication or stream starts by itself"
WAY_OUT = "once the original has stopped for good, run headwater resume"
_SUBJECT = "hold"


def is_on_hold(store: Connection) -> bool:
    return any(entry.action == "pause" for _, entry in audit.latest(store, _SUBJECT, None, None, 1))


def set_held(edit: Editing, held: bool) -> None:
    if held != is_on_hold(edit.store):
        edit.note_of("pause" if held else "resume", _SUBJECT, "backup", "schedules, replications and streams")


def resume_installation(workspace: Workspace, actor: Actor) -> None:
    """End the hold of a restore. The times that schedules have missed are not made up for."""
    with workspace.store.renaming() as store:
        edit = Editing(workspace, store, actor)
        edit.rights.need_permission("admin")
        if not is_on_hold(store):
            raise Conflict("this installation is not held")
        skip_times(store, clock(store))
        set_held(edit, False)


def skip_times(store: Connection, now: datetime) -> int:
    for resource_id in (found := leftovers.with_times_before(store, now)):
        skip_until(store, resource_id, resource_in_force(store, resources.get(store, resource_id)), now)
    return len(found)
