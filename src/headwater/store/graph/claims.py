"""What each connection says of its instance, and when its views were last read."""

from datetime import datetime

from sqlalchemy import Connection, delete, insert, select, update

from headwater.lineage.graph.names import Claim, Instances
from headwater.store.formats import readable, versioned
from headwater.store.tables import lineage_claims as claims


def every(connection: Connection) -> dict[str, Claim]:
    """By the connections' ids."""
    found = {row.connection_id: readable(row.claim) for row in connection.execute(select(claims))}
    return {
        own_id: Claim(own["instance"], tuple(own["addresses"]), tuple(own["aliases"]), own["place"])
        for own_id, own in found.items()
    }


def instances(connection: Connection) -> Instances:
    return Instances(every(connection).values())


def put(connection: Connection, connection_id: str, claim: Claim | None, now: datetime) -> None:
    connection.execute(delete(claims).where(claims.c.connection_id == connection_id))
    if claim:
        row = {"connection_id": connection_id, "claim": versioned(**claim._asdict()), "views_at": now}
        connection.execute(insert(claims), row)


def take_due(connection: Connection, before: datetime, now: datetime) -> list[str]:
    """Those whose views were last asked for before some time. They count as asked for now."""
    due = update(claims).where(claims.c.views_at < before).values(views_at=now)
    return list(connection.scalars(due.returning(claims.c.connection_id)))


def digests(connection: Connection) -> dict[str, str | None]:
    return {row.connection_id: row.views_digest for row in connection.execute(select(claims))}


def set_digest(connection: Connection, connection_id: str, digest: str | None) -> None:
    connection.execute(
        update(claims).where(claims.c.connection_id == connection_id).values(views_digest=digest)
    )
