"""Starts JVMs and other programs so that none outlives this process, however it ends."""

import os
import re
import signal
import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import IO

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.installation import java

# The program takes the shell's place. What watches the pipe stays in its group, and ends all of that.
_TIED = 'exec 3<&0 </dev/null; (read _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-'
_OPENED = (
    "lang net io nio lang.reflect text time util util.concurrent util.concurrent.atomic util.concurrent.locks"
)
_MODULES = [
    *(f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in _OPENED.split()),
    "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
    "--add-exports=java.rmi/sun.rmi.registry=ALL-UNNAMED",
    "--add-exports=java.security.jgss/sun.security.krb5=ALL-UNNAMED",
]
QUICK = [
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-XX:-PrintWarnings",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
]
"""For a JVM that moves no rows: it starts in half the time."""
# Flink logs the whole environment when it starts Python, so it gets none that could hold a secret.
_INHERITED = ("PATH", "HOME", "USER", "LD_LIBRARY_PATH", "HADOOP_CONF_DIR", "KRB5_CONFIG")
JAVAS_NOTICE = re.compile(
    r"^WARNING: (A terminally deprecated method|System::setSecurityManager|Please consider reporting).*\n?",
    re.MULTILINE,
)
"""Java 17 prints it at each start of Flink."""
_LOGGING = """\
rootLogger.level = {level}
rootLogger.appenderRef.main.ref = main
appender.main.type = RollingFile
appender.main.name = main
appender.main.fileName = ${{sys:log.file}}
appender.main.filePattern = ${{sys:log.file}}.%i
appender.main.layout.type = PatternLayout
appender.main.layout.pattern = %d{{ISO8601}} %-5p %c{{1}} - %m%n
appender.main.policy.type = SizeBasedTriggeringPolicy
appender.main.policy.size = 20MB
appender.main.strategy.type = DefaultRolloverStrategy
appender.main.strategy.max = 1
"""


class Tied:
    """A program, with all that it starts."""

    def __init__(
        self,
        words: Sequence[object],
        folder: Path,
        output: IO[bytes] | int,
        errors: IO[bytes] | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self.process = subprocess.Popen(
            ["sh", "-c", _TIED, "sh", *map(str, words)],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=errors or output,
            cwd=folder,
            env=environment,
            start_new_session=True,
        )
        self._is_closed = False
        # Its owner may not look at it for minutes, and it would stay in the table of processes that long.
        threading.Thread(target=self.process.wait, daemon=True).start()

    @property
    def has_ended(self) -> bool:
        return self.process.poll() is not None

    @property
    def was_killed(self) -> bool:
        """A JVM handles the milder signals, and exits with 128 more than their number."""
        signals = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
        return any(self.process.returncode in (-own, 128 + own) for own in signals)

    def kill(self) -> None:
        # Its watcher keeps the group's number from being used again.
        if not self._is_closed:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        self._is_closed = True
        with self.process:
            pass


def run_to_end(words: Sequence[object], folder: Path, cancellation: Cancellation) -> str | None:
    """If it fails, what it said."""
    with tempfile.TemporaryFile() as output, closing(Tied(words, folder, output)) as program:
        with cancellation.interrupting(program.kill):
            status = program.process.wait()
        cancellation.check()
        output.seek(0)
        lines = [line.strip() for line in output.read().decode(errors="replace").splitlines() if line.strip()]
    said = next((line for line in lines if "error" in line.lower()), lines[-1] if lines else "it failed")
    return said[:400] if status else None


def start_jvm(
    name: str,
    folder: Path,
    class_path: Sequence[Path],
    words: Sequence[object],
    *,
    zone: str = "UTC",
    level: str = "WARN",
    is_heard: bool = False,
    variables: Mapping[str, str] = {},
) -> Tied:
    """It logs to `name.log` in the folder, and prints to `name.out`, or to a pipe if it `is_heard`."""
    (temporary := folder / "tmp").mkdir(parents=True, exist_ok=True, mode=0o700)
    (logging := folder / f"{name}.properties").write_text(_LOGGING.format(level=level))
    properties = {
        "log.file": folder / f"{name}.log",
        "log4j.configurationFile": logging.as_uri(),
        "log4j2.disableJmx": "true",
        "java.io.tmpdir": temporary,
        "file.encoding": "UTF-8",
        "user.timezone": zone,
        "user.language": "en",
    }
    command = [
        *(java(), "-XX:+IgnoreUnrecognizedVMOptions", "-XX:-UsePerfData", "-XX:+ExitOnOutOfMemoryError"),
        *_MODULES,
        *(f"-D{key}={value}" for key, value in properties.items()),
        *("-cp", os.pathsep.join(map(str, class_path)), *words),
    ]
    environment = {key: os.environ[key] for key in _INHERITED if key in os.environ}
    environment |= {"LC_ALL": "C.UTF-8", "TMPDIR": str(temporary), **variables}
    with (folder / f"{name}.out").open("ab") as output:
        return Tied(command, folder, subprocess.PIPE if is_heard else output, output, environment)


def last_words(name: str, folder: Path) -> str:
    """Of a JVM that has ended unasked."""
    from headwater.connectors.flink.faults import cause_in

    for file in (folder / f"{name}.out", folder / f"{name}.log"):
        with suppress(OSError):
            if text := JAVAS_NOTICE.sub("", file.read_text(errors="replace"))[-20_000:].strip():
                return cause_in(text)
    return "it said nothing"
