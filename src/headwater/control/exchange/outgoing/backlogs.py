"""How each transport stands, for administrators."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from pydantic import Field

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.exchange.outgoing.posting import configured
from headwater.control.exchange.outgoing.sending import EventSender
from headwater.control.lifecycle.editing import editing
from headwater.control.lifecycle.reading import reading
from headwater.control.workspace import Workspace
from headwater.store.exchange import outbox, transports
from headwater.store.exchange.transports import StoredTransport

_SEND_SECONDS = 60


@dataclass(frozen=True)
class EventTransport:
    name: str
    is_configured: bool
    """On this host. One that is not is listed while it has events."""
    waiting: int
    waiting_since: datetime | None
    refused: int
    """Those that were set aside, and can be sent again."""
    dropped: int
    """Those that the outbox has ever had to give up."""
    last_sent_at: datetime | None
    last_error: str | None
    last_error_at: datetime | None


def list_transports(workspace: Workspace, actor: Actor) -> list[EventTransport]:
    """Where OpenLineage events go, with each one's backlog and last error."""
    with reading(workspace, actor) as read:
        read.rights.need_permission("admin")
        stored, counts = transports.every(read.store), outbox.counts(read.store)
    here, listed = configured(workspace.settings), []
    for key in dict.fromkeys((*here, *(key for key, _ in counts))):
        own = stored.get(key) or StoredTransport(id=key, name=here[key].name if key in here else key, mark="")
        (waiting, since), (refused, _) = (counts.get((key, kind), (0, None)) for kind in (False, True))
        trouble = own.error, own.error_at
        listed.append(
            EventTransport(own.name, key in here, waiting, since, refused, own.dropped, own.sent_at, *trouble)
        )
    return listed


def send_events(
    workspace: Workspace,
    actor: Actor,
    refused: Annotated[bool, Field(description="Also those that were set aside.")] = False,
    *,
    cancellation: Cancellation,
) -> list[EventTransport]:
    """Try each transport now, for up to a minute."""
    with editing(workspace, actor) as edit:
        edit.rights.need_permission("admin")
        for transport_id in configured(workspace.settings) if refused else ():
            outbox.take_back(edit.store, transport_id)
    sender = EventSender(workspace)
    with cancellation.interrupting(sender.cancel):
        sender.finish(_SEND_SECONDS)
    return list_transports(workspace, actor)
