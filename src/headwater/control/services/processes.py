"""The process of a service.

Its worker writes one line of JSON to it, which may hold secrets. When its input closes, the worker is gone
or going, and so it goes.
"""

import json
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from headwater.connectors.cancellation import Cancellation
from headwater.control.services.holding import ServiceLease
from headwater.control.settings import settings_from
from headwater.control.workspace import open_workspace
from headwater.errors import HeadwaterError

L = TypeVar("L", bound=ServiceLease)


def serve_as_child(kind: type[L], serve: Callable[[L, Cancellation], None]) -> None:
    if not (line := sys.stdin.readline()):
        return
    stop, given = Cancellation(), json.loads(line)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.cancel())

    def listen() -> None:
        sys.stdin.read()
        stop.cancel()

    threading.Thread(target=listen, daemon=True).start()
    with suppress(HeadwaterError), open_workspace(settings_from(given["settings"])) as workspace:
        lease = kind(workspace, given["id"], given["holder"])
        try:
            serve(lease, stop)
        finally:
            with workspace.store.writing() as store:
                lease.give_up(store)
    os._exit(0)
