"""The processes that take runs, as each last reported itself."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, delete, insert, select, update

from headwater.store.tables import workers


@dataclass(frozen=True)
class StoredWorker:
    id: str
    host: str
    pid: int
    version: str
    slots: int
    max_runs: int
    draining: bool
    started_at: datetime
    seen_at: datetime
    lease_until: datetime


def report(connection: Connection, worker: StoredWorker) -> None:
    if not connection.execute(update(workers).where(workers.c.id == worker.id), vars(worker)).rowcount:
        connection.execute(insert(workers), vars(worker))


def every(connection: Connection) -> list[StoredWorker]:
    return [StoredWorker(*row) for row in connection.execute(select(workers).order_by(workers.c.started_at))]


def remove(connection: Connection, worker_id: str) -> None:
    connection.execute(delete(workers).where(workers.c.id == worker_id))


def forget_silent(connection: Connection, since: datetime) -> None:
    connection.execute(delete(workers).where(workers.c.seen_at < since))
