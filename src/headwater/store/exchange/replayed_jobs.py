"""The jobs that the collector has replayed. Those of one task in the graph are versions of it."""

from datetime import datetime

from sqlalchemy import Connection, delete, insert, select, update

from headwater.store.tables import replayed_jobs as jobs

MOST_OF_A_TASK = 20


def put(
    connection: Connection, task_id: str, digest: str, time: datetime, document: bytes
) -> tuple[int, bool]:
    """Gives its number, and whether it is its task's newest."""
    of_task, values = jobs.c.task_id == task_id, {"time": time, "document": document}
    found = connection.execute(select(*jobs.c["id", "time"]).where(of_task, jobs.c.digest == digest)).first()
    if found:
        number: int = found.id
        connection.execute(update(jobs).where(jobs.c.id == number), values | {"time": max(time, found.time)})
    else:
        added = insert(jobs).values(task_id=task_id, digest=digest, **values).returning(jobs.c.id)
        number = connection.scalars(added).one()
    newest = select(jobs.c.id).where(of_task).order_by(jobs.c.time.desc(), jobs.c.id.desc())
    kept = list(connection.scalars(newest.limit(MOST_OF_A_TASK)))
    connection.execute(delete(jobs).where(of_task, jobs.c.id.not_in([*kept, number])))
    return number, kept[0] == number


def document_of(connection: Connection, number: int) -> bytes | None:
    document: bytes | None = connection.scalar(select(jobs.c.document).where(jobs.c.id == number))
    return document


def forget(connection: Connection, task_id: str) -> None:
    connection.execute(delete(jobs).where(jobs.c.task_id == task_id))
