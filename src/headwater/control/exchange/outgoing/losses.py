"""Ends the events of replications whose processes are gone."""

from sqlalchemy import Connection

from headwater.control.exchange.outgoing.posting import post_ends
from headwater.control.services.holding import is_held
from headwater.control.workspace import Workspace
from headwater.store import replications
from headwater.store.database import clock
from headwater.store.exchange import open_events


def abort_lost_replications(workspace: Workspace) -> None:
    with workspace.store.reading() as store:
        owners = open_events.of_replications(store)
        lost = [holder for holder, own_id in owners.items() if not _holds(store, holder, own_id)]
    for holder in lost:
        with workspace.store.writing() as store:
            post_ends(store, holder, "ABORT", "its process ended, or lost its lease")


def _holds(store: Connection, holder: str, replication_id: str) -> bool:
    found = replications.get(store, replication_id)
    return found is not None and found.holder == holder and is_held(found, clock(store))
