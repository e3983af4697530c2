"""The jars of the connectors that Headwater knows. Each is used only if it has its checksum."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.installation import cache_folder, cached
from headwater.connectors.flink.processes import run_to_end
from headwater.connectors.flink.setup import FlinkSetup
from headwater.errors import BuildError

_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy"
_MOST_BYTES = 200 << 20


class Jar(NamedTuple):
    coordinates: str
    sha256: str

    @property
    def name(self) -> str:
        _, artifact, version = self.coordinates.split(":")
        return f"{artifact}-{version}.jar"

    @property
    def path(self) -> str:
        """In a Maven repository."""
        group, artifact, version = self.coordinates.split(":")
        return f"{group.replace('.', '/')}/{artifact}/{version}/{self.name}"


_JDBC = (
    Jar(
        "org.apache.flink:flink-connector-jdbc-core:4.1.0-2.2",
        "f8357ab799095e6486315db4019edf63ced762bc8c2eaa63614c7b962755564b",
    ),
    # The connector fails without these two.
    Jar(
        "io.openlineage:openlineage-java:1.32.0",
        "d575b68bf72996e34d59013c9e877c19c0eea876fcccd49e246287048d09a54b",
    ),
    Jar(
        "io.openlineage:openlineage-sql-java:1.32.0",
        "39e9be8f94c64d975eeb2c407937897e9654b69c0f7de3ba4cd47c946e7cf37c",
    ),
)
JARS: dict[str, tuple[Jar, ...]] = {
    "kafka": (
        Jar(
            "org.apache.flink:flink-sql-connector-kafka:5.0.0-2.2",
            "5605c691d11a501382c383fecba37a7a552467da5ab7ba904ef5d6f3d62c5616",
        ),
    ),
    "postgresql": (
        *_JDBC,
        Jar(
            "org.apache.flink:flink-connector-jdbc-postgres:4.1.0-2.2",
            "ae6da5769d932123606f1b9e03d90d57cde9c1d0144df6ffa64a9701afb86d6b",
        ),
        Jar(
            "org.postgresql:postgresql:42.7.15",
            "9776fca62dfc84f312d5c1aff9791f6f3cf56d518a8eca4a3a8dca7a95ef8881",
        ),
    ),
    "mysql": (
        *_JDBC,
        Jar(
            "org.apache.flink:flink-connector-jdbc-mysql:4.1.0-2.2",
            "4d5cc7a60ac67f4f1f3eadc76ac7b9f591341bb01a3917b593cdd12305c44ecf",
        ),
        Jar(
            "com.mysql:mysql-connector-j:9.7.0",
            "0353648eaa1c91e0f4020c959abf756bc866ffd583df22ae6b6f6e0cbd43eb44",
        ),
    ),
}


def jars_for(
    systems: Iterable[str], setup: FlinkSetup, cancellation: Cancellation, tell: Callable[[str], None]
) -> list[Path]:
    """With all others in the folder `flink_jars`."""
    wanted = dict.fromkeys(jar for system in sorted(systems) for jar in JARS[system])
    if setup.jars is None:
        return [fetched(jar, setup, cancellation, tell) for jar in wanted]
    folder = Path(setup.jars).expanduser().absolute()
    if not folder.is_dir():
        raise BuildError(f"the setting flink_jars names {folder}, which is not a folder")
    for jar in wanted:
        if not (folder / jar.name).is_file():
            raise BuildError(
                f"{folder} lacks {jar.name}, which is {jar.coordinates} in Maven",
                advice="; headwater flink jars FOLDER fetches all, where there is a network",
            )
        if not _is_whole(folder / jar.name, jar):
            raise BuildError(
                f"{folder / jar.name} is damaged or is another file: its SHA-256 must be {jar.sha256}"
            )
    known = {jar.name for jars in JARS.values() for jar in jars}
    return [folder / jar.name for jar in wanted] + sorted(
        j for j in folder.glob("*.jar") if j.name not in known
    )


def fetched(jar: Jar, setup: FlinkSetup, cancellation: Cancellation, tell: Callable[[str], None]) -> Path:
    if _is_whole(path := cached("jars") / jar.name, jar):
        return path
    with cache_folder("jars", cancellation) as folder, tempfile.TemporaryDirectory(dir=folder) as spare:
        if not _is_whole(path, jar):
            tell(f"fetching {jar.name}")
            file = Path(spare, jar.name)
            if failure := _fetch(jar, file, setup, cancellation):
                raise BuildError(
                    f"cannot fetch {jar.coordinates}: {failure}. "
                    f"Or put {jar.name} in a folder, and name that in the setting flink_jars"
                )
            file.replace(path)
    return path


def _fetch(jar: Jar, file: Path, setup: FlinkSetup, cancellation: Cancellation) -> str | None:
    """Why it failed."""
    if setup.repository:
        failure = _download(f"{setup.repository.rstrip('/')}/{jar.path}", file, cancellation)
    elif maven := shutil.which("mvn"):
        words = [
            maven,
            "-q",
            "-B",
            _COPY,
            f"-Dartifact={jar.coordinates}",
            f"-DoutputDirectory={file.parent}",
        ]
        failure = run_to_end(words, file.parent, cancellation)
    else:
        failure = "install Maven, or give the URL of a Maven repository in the setting maven_repository"
    return failure or (None if _is_whole(file, jar) else f"what came does not have the SHA-256 {jar.sha256}")


def _download(url: str, file: Path, cancellation: Cancellation) -> str | None:
    import httpx

    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=30) as reply, file.open("wb") as output:
            if not reply.is_success:
                return f"maven_repository answered {reply.status_code}"
            for chunk in reply.iter_bytes():
                cancellation.check()
                if output.write(chunk) and output.tell() > _MOST_BYTES:
                    break
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return f"maven_repository could not be reached ({type(error).__name__})"
    return None


def _is_whole(path: Path, jar: Jar) -> bool:
    return path.is_file() and _digest(path, (status := path.stat()).st_size, status.st_mtime_ns) == jar.sha256


@cache
def _digest(path: Path, *_: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
