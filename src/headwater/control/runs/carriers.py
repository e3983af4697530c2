"""How an admitted run reaches a worker: on PostgreSQL through Procrastinate; on SQLite, it looks."""

import asyncio
import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Protocol

from sqlalchemy import Connection

from headwater.control.runs.duties import Complaints
from headwater.control.workspace import Workspace
from headwater.errors import StoreFailed
from headwater.store import run_queue

Take = Callable[[str], Future[None] | None]
"""Starts a run if the worker has room for it."""
_POLL_SECONDS = 0.2
_STALLED_SECONDS = 300


class Carrier(Protocol):
    def offer(self, store: Connection, run_ids: Sequence[str]) -> None:
        """In the transaction that admits them."""

    def wake(self) -> None:
        """After that, and when a run has ended."""

    def serve(self, take: Take, stopping: threading.Event) -> None: ...


def carrier_of(workspace: Workspace) -> Carrier:
    return ByProcrastinate(workspace) if workspace.settings.store else ByLooking(workspace)


class ByLooking:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._woken = workspace, threading.Event()

    def offer(self, store: Connection, run_ids: Sequence[str]) -> None:
        """Their state says it."""

    def wake(self) -> None:
        self._woken.set()

    def serve(self, take: Take, stopping: threading.Event) -> None:
        complaints = Complaints()
        while not stopping.is_set():
            self._woken.clear()
            with complaints.about("taking runs"), self._workspace.store.reading() as store:
                for run in run_queue.every(store, "admitted"):
                    take(run.run_id)
            self._woken.wait(_POLL_SECONDS)


class ByProcrastinate:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._is_installed = workspace, False

    def _install(self, store: Connection) -> None:
        from headwater.store import jobs

        jobs.install(store)

    def offer(self, store: Connection, run_ids: Sequence[str]) -> None:
        from headwater.store import jobs

        if not self._is_installed:
            self._install(store)
        jobs.defer(store, run_ids)
        self._is_installed = True

    def wake(self) -> None:
        """PostgreSQL notifies the workers."""

    def serve(self, take: Take, stopping: threading.Event) -> None:
        # Their reports of an outage are long, and ours says the same.
        for name in ("procrastinate", "psycopg.pool"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        complaints = Complaints()
        # Its worker ends at any fault of the database. The runs go on, since they are in threads of ours.
        while not stopping.is_set():
            with complaints.about("taking runs"):
                with self._workspace.store.dispatching() as store:
                    self._install(store)
                asyncio.run(self._work(take, stopping))
            stopping.wait(0.5)

    async def _work(self, take: Take, stopping: threading.Event) -> None:
        import procrastinate
        import psycopg

        from headwater.store import jobs

        connector = procrastinate.PsycopgConnector(
            kwargs=self._workspace.store.libpq, min_size=1, max_size=3, timeout=5
        )
        app = procrastinate.App(connector=connector)

        @app.task(name=jobs.TASK, queue=jobs.QUEUE)
        async def carry(run_id: str) -> None:
            if ended := take(run_id):
                await asyncio.shield(asyncio.wrap_future(ended))

        async def work() -> None:
            async with app.open_async():
                for job in await app.job_manager.get_stalled_jobs(seconds_since_heartbeat=_STALLED_SECONDS):
                    await app.job_manager.finish_job(job, procrastinate.jobs.Status.ABORTED, delete_job=True)
                await app.run_worker_async(
                    queues=[jobs.QUEUE],
                    concurrency=self._workspace.settings.parallel_runs,
                    delete_jobs="always",
                    # It can miss a notification that comes while it fetches.
                    fetch_job_polling_interval=2 * _POLL_SECONDS,
                    shutdown_graceful_timeout=0,
                    install_signal_handlers=False,
                )

        # A job that cannot be marked as done is cleared away later.
        asyncio.get_running_loop().set_exception_handler(lambda *_: None)
        working = asyncio.create_task(work())
        while not (working.done() or stopping.is_set()):
            await asyncio.wait([working], timeout=0.1)
        working.cancel()
        try:
            with suppress(asyncio.CancelledError):
                await working
        except (procrastinate.exceptions.ConnectorException, psycopg.Error) as error:
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise StoreFailed(f"cannot use the store {self._workspace.store.name}: {cause}") from None
