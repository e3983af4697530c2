"""A JVM with Flink's planner in it, reached through py4j."""

import logging
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from headwater.connectors.flink.installation import library_jars, python_jar
from headwater.connectors.flink.processes import QUICK, last_words, start_jvm
from headwater.errors import HeadwaterError

_MOST_LOADERS = 8
_ENDING_SECONDS = 10


class Planner:
    """It starts at once, and its first use waits for it. Sessions share nothing but loaded classes."""

    def __init__(self, folder: Path | None = None) -> None:
        """It keeps its files in a folder of its own, under this one."""
        jars = [*library_jars(), python_jar()]
        from py4j.java_gateway import find_jar_path

        if folder:
            folder.mkdir(parents=True, exist_ok=True)
        self.folder = Path(tempfile.mkdtemp(prefix="planner-", dir=folder))
        words = [*QUICK, "-Xss16m", "-Xmx1g", "py4j.GatewayServer", "--enable-auth", "0"]
        self._process = start_jvm(
            "planner", self.folder, [*jars, Path(find_jar_path())], words, is_heard=True
        )
        self._gateway: Any = None
        self._unused: list[str] = []
        self._classes: dict[str, Any] = {}
        self._loaders: dict[tuple[tuple[Path, int], ...], Any] = {}

    @property
    def has_ended(self) -> bool:
        return self._process.has_ended

    def ends_soon(self) -> bool:
        """A JVM's connections break before its process is gone."""
        with suppress(subprocess.TimeoutExpired):
            self._process.process.wait(_ENDING_SECONDS)
        return self.has_ended

    @property
    def gateway(self) -> Any:
        if self._gateway is None:
            from py4j.java_gateway import GatewayParameters, JavaGateway

            # It logs the commands that fail, and those hold passwords.
            logging.getLogger("py4j").setLevel(logging.CRITICAL)
            said = self._process.process.stdout
            assert said
            port, token = said.readline().strip(), said.readline().strip()
            if not port.isdigit():
                raise HeadwaterError(f"Flink's planner did not start: {port.decode() or self.last_words()}")
            parameters = GatewayParameters(port=int(port), auth_token=token.decode())
            self._gateway = JavaGateway(gateway_parameters=parameters)
            # Calcite keeps state in its thread, and each connection is a thread. A finalizer that borrowed
            # ours from another thread would send the rest of the planning down a new one.
            self._gateway._gateway_client.garbage_collect_object = self._unused.append
            # Nobody reads the pipe from here on, and a full one would block.
            system = self.java("java.lang.System")
            system.setOut(system.err)
        return self._gateway

    def release_unused(self) -> None:
        """Lets the JVM free what earlier sessions have left."""
        while self._unused:
            client = self._gateway._gateway_client
            type(client).garbage_collect_object(client, self._unused.pop())

    def java(self, name: str) -> Any:
        """A class. Finding it by way of its packages would take a call for each."""
        if name not in self._classes:
            from py4j.java_gateway import JavaClass

            self._classes[name] = JavaClass(name, self.gateway._gateway_client)
        return self._classes[name]

    def list_of(self, items: Sequence[object]) -> Any:
        made = self.java("java.util.ArrayList")()
        for item in items:
            made.add(item)
        return made

    def loader(self, jars: Sequence[Path]) -> Any:
        """The same for the same jars, so that their classes stay loaded."""
        key = tuple((jar, jar.stat().st_mtime_ns) for jar in jars)
        if key not in self._loaders:
            if len(self._loaders) >= _MOST_LOADERS:
                self._loaders.clear()
            urls = self.gateway.new_array(self.java("java.net.URL"), len(jars))
            for n, jar in enumerate(jars):
                urls[n] = self.java("java.net.URL")(jar.as_uri())
            self._loaders[key] = self.java("java.net.URLClassLoader")(urls)
        return self._loaders[key]

    def last_words(self) -> str:
        return "it was killed" if self._process.was_killed else last_words("planner", self.folder)

    def kill(self) -> None:
        """From any thread."""
        self._process.kill()

    def close(self) -> None:
        if self._gateway is not None:
            self._gateway._gateway_client.is_connected = False
            self._gateway.close()
        self._process.close()
        shutil.rmtree(self.folder, ignore_errors=True)
