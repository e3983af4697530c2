"""Reads what the store has recorded, and then prunes it as if `keep_days` were a minute."""

import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, func, select, text

from benchmarks.soak.verdicts import SeenRun
from headwater.control.runs.retention import prune_before
from headwater.control.workspace import Workspace
from headwater.errors import StoreFailed
from headwater.store import leases, tables

_KEPT = timedelta(minutes=1)
KEPT_FOR_DAYS = ("api_calls", "api_tallies", "api_receipts", "queue_entries")
"""No setting makes their time shorter than a soak, so they are left out of the store's size."""
_SIZES = {
    "sqlite": "SELECT tbl_name, sum(pgsize) FROM dbstat JOIN sqlite_master USING (name) GROUP BY 1",
    "postgresql": "SELECT relname, pg_total_relation_size(relid) FROM pg_stat_user_tables",
}


class Records:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.runs: dict[str, SeenRun] = {}
        self.lines: set[tuple[datetime, str]] = set()
        """The warnings and errors of replications and streams."""

    def gather(self) -> None:
        with suppress(StoreFailed):
            before = datetime.now(UTC) - _KEPT
            with self._workspace.store.reading() as store:
                self.runs |= dict(_runs(store))
                for log in (tables.replication_logs, tables.stream_logs):
                    query = select(log.c.time, log.c.message).where(log.c.level != "INFO")
                    self.lines |= {(at, f"{log.name}: {message}") for at, message in store.execute(query)}
            prune_before(self._workspace, before)

    def troubles(self) -> list[str]:
        """Of the services, as they stand."""
        with self._workspace.store.reading() as store:
            errors = [
                f"{table.name}: {error}"
                for table in (tables.replications, tables.streams)
                for error in store.scalars(select(table.c.error).where(table.c.error.is_not(None)))
            ]
            runs = select(tables.runs.c.id).where(tables.runs.c.queued_at < datetime.now(UTC) - _KEPT / 2)
            late = store.scalars(runs.join(tables.active_runs)).all()
        return errors + [f"{len(late)} runs are behind"] * bool(late)

    def owners(self) -> set[str]:
        """The names of the scratch folders of all that runs."""
        with self._workspace.store.reading() as store:
            services = leases.holders(store, tables.streams) | leases.holders(store, tables.replications)
            return services | set(store.scalars(select(tables.active_runs.c.run_id)))

    def sizes(self) -> tuple[int, int, int]:
        """The store's rows and bytes, and the bytes that these leave out."""
        with self._workspace.store.reading() as store:
            own = [table for table in tables.metadata.tables.values() if table.name not in KEPT_FOR_DAYS]
            rows = sum(store.scalar(select(func.count()).select_from(table)) or 0 for table in own)
            sizes = dict(store.execute(text(_SIZES[store.dialect.name])).all())
        kept = sum(sizes[name] for name in KEPT_FOR_DAYS)
        if store.dialect.name == "postgresql":
            return rows, sum(sizes.values()) - kept, kept
        files = self._workspace.settings.home.glob("headwater.db*")
        return rows, sum(file.stat().st_size for file in files) - kept, kept


def _runs(store: Connection) -> Iterator[tuple[str, SeenRun]]:
    wanted = "id name trigger business_time attempt status started_at finished_at error".split()
    for run in store.execute(select(*(tables.runs.c[name] for name in wanted))):
        due = run.business_time.timestamp() if run.trigger == "schedule" else None
        until = run.finished_at.timestamp() if run.finished_at else time.time()
        seen = SeenRun(run.name, due, run.attempt, run.status, run.started_at.timestamp(), until, run.error)
        yield run.id, seen
