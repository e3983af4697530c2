"""The START events that have had no end. An owner is a run, a stream's start or a replication's holder."""

from sqlalchemy import Connection, delete, insert, select

from headwater.store.tables import open_events as events


def add(connection: Connection, run_id: str, owner: str, replication_id: str | None, document: bytes) -> bool:
    """Unless it is open already."""
    if connection.scalar(select(events.c.run_id).where(events.c.run_id == run_id)):
        return False
    row = {"run_id": run_id, "owner": owner, "replication_id": replication_id, "document": document}
    connection.execute(insert(events), row)
    return True


def close(connection: Connection, run_id: str) -> None:
    connection.execute(delete(events).where(events.c.run_id == run_id))


def take(connection: Connection, owner: str) -> list[bytes]:
    return list(
        connection.scalars(delete(events).where(events.c.owner == owner).returning(events.c.document))
    )


def of_replications(connection: Connection) -> dict[str, str]:
    """The replication of each owner."""
    query = (
        select(*events.c["owner", "replication_id"]).where(events.c.replication_id.is_not(None)).distinct()
    )
    return {row.owner: row.replication_id for row in connection.execute(query)}
