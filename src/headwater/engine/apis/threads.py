"""The threads of one pool, and the calls that wait for them."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")


class Threads:
    """A job that is withdrawn leaves at once. An executor would hold it, body and all, until its turn."""

    def __init__(self, size: int) -> None:
        self._executor, self._free = ThreadPoolExecutor(size, "api"), size
        self._lock = threading.Lock()
        self._waiting: OrderedDict[Future[Any], Callable[[], Any]] = OrderedDict()

    def submit(self, work: Callable[..., T], *arguments: object) -> Future[T]:
        job: Future[T] = Future()
        with self._lock:
            self._waiting[job] = partial(work, *arguments)
            if is_free := self._free > 0:
                self._free -= 1
        if is_free:
            self._executor.submit(self._drain)
        return job

    def withdraw(self, job: Future[Any]) -> bool:
        """Says whether it was in time: the job will not run."""
        with self._lock:
            return self._waiting.pop(job, None) is not None

    def _drain(self) -> None:
        while self._run_next():
            pass

    def _run_next(self) -> bool:
        with self._lock:
            if not self._waiting:
                self._free += 1
                return False
            job, work = self._waiting.popitem(last=False)
        try:
            job.set_result(work())
        except BaseException as error:
            job.set_exception(error)
        return True
