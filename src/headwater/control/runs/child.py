"""The process of one queued run. Its settings come on standard input, since they may hold secrets."""

import json
import os
import signal
import sys
from pathlib import Path

from headwater.control.runs.queueing import request_of
from headwater.control.runs.running import run_task
from headwater.control.settings import Settings
from headwater.control.workspace import Workspace, open_workspace
from headwater.errors import HeadwaterError
from headwater.store import run_queue, runs
from headwater.store.records import Status


def carry_out(workspace: Workspace, run_id: str) -> None:
    with workspace.store.writing() as store:
        claimed = run_queue.take_over(store, run_id, os.getpid())
    if claimed is None:
        return
    try:
        request = request_of(workspace, run_id, claimed)
        # A global parameter may have changed or gone since the run was asked for.
        request.new_record(Status.RUNNING)
    except HeadwaterError as error:
        with workspace.store.writing() as store:
            runs.abandon(store, run_id, Status.BUILD_FAIL, error.message.removesuffix(error.advice))
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    run_task(workspace, request)


if __name__ == "__main__":
    given = json.load(sys.stdin)
    with open_workspace(Settings(**given | {"home": Path(given["home"])})) as opened:
        carry_out(opened, sys.argv[1])
