"""Which connector serves which type of connection."""

import re
import shlex
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeVar

from headwater.errors import BuildError
from headwater.spec.connections import CONNECTIONS, Connection

F = TypeVar("F", bound=Callable[[Any], object])
P = TypeVar("P")

# Imported when first used, since each brings a driver.
_BUILT_IN = {
    "postgresql": "headwater.connectors.postgres.connector",
    "mysql": "headwater.connectors.mysql.connector",
    "sqlite": "headwater.connectors.sqlite.connector",
    "duckdb": "headwater.connectors.duckdb.connector",
    "files": "headwater.connectors.files.connector",
    **dict.fromkeys(("sftp", "ftp", "s3"), "headwater.connectors.files.connector"),
    "http": "headwater.connectors.http.connector",
    "mongodb": "headwater.connectors.mongodb.connector",
    "kafka": "headwater.connectors.kafka.connector",
    "clickhouse": "headwater.connectors.clickhouse.connector",
    **dict.fromkeys(("doris", "starrocks"), "headwater.connectors.doris.connector"),
    "sqlserver": "headwater.connectors.sqlserver.connector",
    "oracle": "headwater.connectors.oracle.connector",
    "sqlalchemy": "headwater.connectors.generic.connector",
    "queue": "headwater.connectors.queues.connector",
    "finedb": "headwater.connectors.finedb.connector",
    "ssh": "headwater.connectors.ssh.connector",
    "flink": "headwater.connectors.flink.connector",
}
EXTRAS = {
    "flink": "py4j",
    "kafka": "confluent_kafka",
    "mongodb": "pymongo",
    "oracle": "oracledb",
    "s3": "botocore",
    "sqlserver": "pymssql",
}
"""Each with a module that it brings. A type of connection needs the extra of its name."""
_factories: dict[type[Connection], Callable[[Any], object]] = {}


def connector(model: type[Connection]) -> Callable[[F], F]:
    """Register a type of connection, and the class that makes a connector from one."""

    def register(factory: F) -> F:
        CONNECTIONS.add(model)
        _factories[model] = factory
        return factory

    return register


def registered_connector(model: type[Connection]) -> object:
    """Its class; None for a built-in one that has not been used yet."""
    return _factories.get(model)


def need_extra(extra: str) -> None:
    """Call this before importing a driver that the base install lacks."""
    if find_spec(module := EXTRAS[extra]) is None:
        raise BuildError(
            f"this needs the package {module}, of the extra [{extra}]", advice=f"; {how_to_add(extra)}"
        )


def how_to_add(extra: str) -> str:
    """By the extra's own packages, since on PyPI the name `headwater` is not this project's."""
    from importlib import metadata

    try:
        lines = [line.partition(";") for line in metadata.requires("headwater") or []]
    except metadata.PackageNotFoundError:
        return f"in the checkout, run pip install '.[{extra}]'"
    packages = [package.strip() for package, _, marker in lines if extra in re.findall(r"\w+", marker)]
    # An environment that uv has made has no pip.
    pip = [sys.executable, "-m", "pip", "install"]
    uv = ["uv", "pip", "install", "--python", sys.executable]
    return f"run {shlex.join([*(pip if find_spec('pip') else uv), *packages])}"


def connect(connection: Connection) -> object:
    """The connector of a connection. It opens nothing yet."""
    if connection.type in _BUILT_IN:
        import_module(_BUILT_IN[connection.type])
    return _factories[type(connection)](connection)


def require(connection: Connection, protocol: Callable[..., P], ability: str) -> P:
    """The connector of a connection, which must implement `protocol`."""
    found: Any = connect(connection)
    if not isinstance(found, protocol):  # type: ignore[arg-type]
        raise BuildError(
            f'connection "{connection.name}" is of type {connection.type}, which cannot {ability}'
        )
    return found  # type: ignore[no-any-return]
