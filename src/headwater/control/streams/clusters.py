"""A cluster that several streams share, and the jars for a site with no network."""

import shutil
import socket
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.jars import JARS, fetched
from headwater.connectors.flink.local_cluster import LocalCluster, Size
from headwater.connectors.network import LOOPBACK
from headwater.control.settings import Settings
from headwater.errors import HeadwaterError

Tell = Callable[[str], None]


def keep_cluster(
    settings: Settings, port: int, task_managers: int, slots: int, ready: Tell, tell: Tell
) -> None:
    """Until it is interrupted, or its JobManager ends."""
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        raise HeadwaterError(
            f"cannot listen on port {port}: {error.strerror}; choose another --port"
        ) from None
    size = Size(settings.flink_memory_mb, slots, task_managers)
    with (
        tempfile.TemporaryDirectory(prefix="headwater-flink-") as folder,
        closing(LocalCluster(Path(folder, "cluster"), size, port=port)) as cluster,
    ):
        ready(f"flink://{cluster.ready(Cancellation(), with_slots=True).place}")
        while True:
            time.sleep(0.5)
            cluster.look_after(tell)
            for _, line in cluster.news():
                tell(line)


def gather_jars(settings: Settings, folder: Path, tell: Tell) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    wanted = dict.fromkeys(jar for jars in JARS.values() for jar in jars)
    return [Path(shutil.copy(fetched(jar, settings.flink, Cancellation(), tell), folder)) for jar in wanted]
