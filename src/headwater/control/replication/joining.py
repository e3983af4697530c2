"""Makes a replication a consumer of the one capture of its source."""

import hashlib
import json
import secrets
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection as Transaction

from headwater.control.lifecycle.reading import Reading
from headwater.control.replication.change_logs import cluster_for_new
from headwater.control.runs.recovery import this_process
from headwater.control.services.holding import home_id
from headwater.control.workspace import Workspace
from headwater.errors import Conflict, HeadwaterError
from headwater.spec.connections import Connection, ServerConnection, SshConnection
from headwater.spec.definitions import Definition, define
from headwater.store import captures, replications
from headwater.store.captures import StoredCapture
from headwater.store.database import clock


class Forestalled(Conflict):
    """The source's capture has changed since it was looked up."""


def capture_for(read: Reading, joined: str | None, source: str, through: Connection) -> StoredCapture:
    """A new one is stored only when it is joined, so a start that is refused leaves nothing.

    A `namespace` lets a consumer keep its capture when the server moves. But any connection can claim one,
    so to join a capture, and read its log, takes the address as well.
    """
    if (own := captures.get(read.store, joined or "")) and own.source == source:
        return own
    scope = hashlib.sha256(json.dumps([source, through.audience()]).encode()).hexdigest()
    return captures.of_scope(read.store, scope) or StoredCapture(
        id=f"headwater_{secrets.token_hex(6)}",
        scope=scope,
        source=source,
        log_connection_id=cluster_for_new(read),
        created_at=clock(read.store),
    )


def join(
    workspace: Workspace,
    store: Transaction,
    replication_id: str,
    capture: StoredCapture,
    through: Connection,
    tables: Sequence[str],
) -> None:
    """Under the lock of edits."""
    found, sealed = captures.of_scope(store, capture.scope or ""), _sealed(workspace, capture, through)
    if found is None and not capture.sealed and captures.get(store, capture.id) is None:
        captures.add(store, found := replace(capture, sealed=sealed))
    if found is None or found.id != capture.id:
        raise Forestalled("the source's capture has changed")
    captures.change(store, capture.id, sealed=sealed)
    if not (found.home or found.log_connection_id):
        captures.change(store, capture.id, home=home_id(workspace), home_host=this_process().host)
    elif found.home not in (None, capture.home, home_id(workspace)) and workspace.settings.store:
        raise Forestalled("the source's capture has moved")
    replication = replications.get(store, replication_id)
    assert replication is not None
    replications.enrol(store, replication, capture.id, tables)


def _sealed(workspace: Workspace, capture: StoredCapture, connection: Connection) -> bytes:
    """The slot must be dropped in the end, when the URL is not at hand or the connection is deleted."""
    way = [connection, *filter(None, [connection.via if isinstance(connection, ServerConnection) else None])]
    documents = [Definition(part).document() | part.secrets() for part in way]
    packed = {"format": 1, "connections": documents, "is_shared": connection.is_shared}
    return workspace.vault.seal(json.dumps(packed), capture.id)


def connection_of(workspace: Workspace, capture: StoredCapture) -> Connection:
    """The one through which it was last joined."""
    if (text := workspace.vault.open(capture.sealed, capture.id)) is None:
        raise HeadwaterError("its connection was encrypted with another secret_key")
    packed = json.loads(text)
    parts = [
        part for given in packed["connections"] if isinstance(part := define(given).resource, Connection)
    ]
    own, *way = [part.shared() if packed["is_shared"] else part for part in parts]
    if isinstance(own, ServerConnection) and way and isinstance(way[0], SshConnection):
        return own.through(way[0])
    return own
