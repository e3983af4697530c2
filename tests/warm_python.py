"""A Python that has its imports behind it, and forks for each command. Starting takes most of a short one's time."""

import ctypes
import gc
import json
import os
import runpy
import socket
import subprocess
import sys
import threading
import time
from importlib import import_module
from pathlib import Path

# No connector is among them, so one that a command forgets to import is still missed.
IMPORTED = {
    "command": """headwater.cli.app headwater.control.workspace headwater.control.runs.running headwater.store.database
    headwater.spec.yaml_files httpx numpy psycopg pyarrow.compute pyarrow.csv pymysql rich.progress
    sqlalchemy.dialects.sqlite sqlalchemy.dialects.postgresql sqlglot""",
    "server": "headwater.cli.app headwater.server.app sqlalchemy.dialects.sqlite uvicorn",
}
_SET_CHILD_SUBREAPER = 36


class WarmPython:
    def __init__(self, flavour):
        self._line, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._process = subprocess.Popen([sys.executable, "-P", __file__, flavour], stdin=theirs)
        self._turn = threading.Lock()

    def fork(self, arguments, environment, outputs):
        """As `python -m headwater`. It is orphaned at once, and so becomes a child of this process."""
        with self._turn:
            ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1)
            try:
                socket.send_fds(
                    self._line, [json.dumps([arguments, environment, str(Path.cwd())]).encode()], outputs
                )
                return int(self._line.recv(100))
            finally:
                ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 0)

    def close(self):
        self._line.close()
        self._process.wait()


class Forked(subprocess.Popen):
    def __init__(self, warm, arguments, **options):
        self._warm = warm
        super().__init__(arguments, **options)

    def _execute_child(self, arguments, *rest):
        environment, pipes = rest[5], rest[9:15]
        self.pid, self._child_created = self._warm.fork(arguments, environment, pipes[3::2]), True
        self._close_pipe_fds(*pipes)


def serve(flavour):
    os.environ.update(OPENBLAS_NUM_THREADS="1", ARROW_DEFAULT_MEMORY_POOL="jemalloc")
    for name in IMPORTED[flavour].split():
        import_module(name)
    if flavour == "server":
        import_module("headwater.server.routes").operation_routes()
        import_module("headwater.control.overview").list_schemas(None, None)
    gc.freeze()
    line = socket.socket(fileno=os.dup(0))
    while True:
        asked, outputs, _, _ = socket.recv_fds(line, 1 << 20, 2)
        if not asked:
            return None
        told, telling = os.pipe()
        if not (parent := os.fork()):
            if child := os.fork():
                os.write(telling, b"%d" % child)
                os._exit(0)
            line.close()
            return become(*json.loads(asked), outputs)
        os.waitpid(parent, 0)
        line.send(os.read(told, 100))
        for handle in (told, telling, *outputs):
            os.close(handle)


def become(arguments, environment, here, outputs):
    for number, handle in enumerate([os.open(os.devnull, os.O_RDONLY), *outputs]):
        os.dup2(handle, number)
        os.close(handle)
    os.chdir(here)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    sys.argv[1:] = arguments
    sys.path.insert(0, here)
    # The streams were made for what the numbers stood for before.
    sys.stdin, sys.stdout = os.fdopen(0, closefd=False), os.fdopen(1, "w", closefd=False)
    sys.stderr = os.fdopen(2, "w", 1, errors="backslashreplace", closefd=False)
    runpy.run_module("headwater", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    serve(sys.argv[1])
