"""A Kafka broker that is its own controller. Its jars come through Maven."""

import shutil
import socket
import subprocess
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from scripts.packages import CACHE
from scripts.servers import PASSWORD, USER, free_port
from scripts.services.processes import serving

VERSION = "4.1.2"
PREFIX = CACHE / f"kafka-{VERSION}"
_FORMATTED = PREFIX / f"formatted-{zlib.crc32(f'{USER}:{PASSWORD}'.encode())}"
"""An empty broker's files, kept because making them takes a JVM of its own."""
_POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>headwater</groupId><artifactId>broker</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
"""
_JAVA = [
    *("java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"),
    *("-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"),
    *("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", f"{PREFIX}/jars/*"),
]
_SETTINGS = """
process.roles=broker,controller
node.id=1
log.dirs=data
controller.listener.names=CONTROLLER
inter.broker.listener.name=OPEN
listener.security.protocol.map=CONTROLLER:PLAINTEXT,OPEN:PLAINTEXT,SIGNED:SASL_PLAINTEXT,SECURE:SASL_SSL
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
ssl.keystore.type=PEM
connection.failed.authentication.delay.ms=0
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
log.index.size.max.bytes=65536
log.cleaner.backoff.ms=100
log.cleaner.dedupe.buffer.size=2000000
broker.heartbeat.interval.ms=200
broker.session.timeout.ms=60000
controller.quorum.append.linger.ms=0
"""


@dataclass(frozen=True)
class Server:
    port: int
    """Wants no password."""
    sasl_port: int
    tls_port: int | None
    """Wants a password too."""

    @property
    def url(self) -> str:
        return f"kafka://127.0.0.1:{self.port}"


def install() -> None:
    if (PREFIX / "jars").exists():
        return
    print("Installing from Maven: Kafka", flush=True)
    PREFIX.mkdir(parents=True, exist_ok=True)
    (PREFIX / "pom.xml").write_text(_POM)
    goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
    subprocess.run(["mvn", "-q", "-B", goal, "-DoutputDirectory=fetched"], cwd=PREFIX, check=True)
    (PREFIX / "fetched").rename(PREFIX / "jars")


def _format(home: Path) -> None:
    scram = f"SCRAM-SHA-512=[name={USER},password={PASSWORD}]"
    words = ["format", "-t", "aGVhZHdhdGVyLXRlc3RzIQ", "-c", "server.properties", "--add-scram", scram]
    done = subprocess.run(
        [*_JAVA, "kafka.tools.StorageTool", *words], cwd=home, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(f"Kafka's storage was not formatted:\n{done.stdout}{done.stderr}")
    with tempfile.TemporaryDirectory(dir=PREFIX) as spare, suppress(OSError):
        # Another process may have come first.
        Path(shutil.move(home / "data", spare)).rename(_FORMATTED)


@contextmanager
def running(*, key_and_certificate: str | None = None) -> Iterator[Server]:
    """With the text of a key in PKCS #8 and of its certificate, it also has a port for TLS."""
    if not (PREFIX / "jars").exists():
        raise RuntimeError("Kafka is not installed: run `make test`, which installs it")
    server = Server(free_port(), free_port(), free_port() if key_and_certificate else None)
    controller = free_port()
    ports = {"OPEN": server.port, "SIGNED": server.sasl_port, "SECURE": server.tls_port}
    listeners = ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items() if port)
    module = "org.apache.kafka.common.security"
    settings = [
        f"controller.quorum.voters=1@127.0.0.1:{controller}",
        f"listeners={listeners},CONTROLLER://127.0.0.1:{controller}",
        f"advertised.listeners={listeners}",
    ]
    for name in ("signed", "secure"):
        settings += [
            f"listener.name.{name}.plain.sasl.jaas.config="
            f'{module}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";',
            f"listener.name.{name}.scram-sha-512.sasl.jaas.config={module}.scram.ScramLoginModule required;",
        ]

    def is_ready() -> bool:
        # It opens its ports last.
        socket.create_connection(("127.0.0.1", server.port), timeout=1).close()
        return True

    with tempfile.TemporaryDirectory(prefix="headwater-kafka-") as folder:
        home = Path(folder)
        if key_and_certificate:
            (home / "key.pem").write_text(key_and_certificate)
            settings.append("ssl.keystore.location=key.pem")
        (home / "server.properties").write_text(_SETTINGS + "\n".join(settings))
        if not _FORMATTED.exists():
            _format(home)
        shutil.copytree(_FORMATTED, home / "data")
        with serving([*_JAVA, "kafka.Kafka", "server.properties"], home, is_ready):
            yield server
