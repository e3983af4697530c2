"""Which topic, database table or path a table's connector options point to, under OpenLineage's naming."""

import re
from collections.abc import Iterable, Mapping

from headwater.lineage.model import TableDataset

# No other option is kept, so none that holds a credential can reach any output.
_SERVERS = (
    "properties.bootstrap.servers",
    "url",
    "jdbc-url",
    "uri",
    "hosts",
    "hostname",
    "host",
    "fenodes",
    "service-url",
    "zookeeper.quorum",
    "endpoint",
)
_DATABASES = ("database-name", "database", "catalog-database")
_OBJECTS = (
    "topic",
    "topics",
    "topic-pattern",
    "table-name",
    "table.identifier",
    "table",
    "catalog-table",
    "index",
    "collection",
    "stream",
    "stream.arn",
)
_LOCATING = frozenset({"connector", "path", "port", "schema-name", *_SERVERS, *_DATABASES, *_OBJECTS})
_SCHEMES = {"postgresql": "postgres", "sqlserver": "mssql", "mariadb": "mysql", "s3a": "s3", "s3n": "s3"}
_PORTS = {"kafka": 9092, "mssql": 1433, "mysql": 3306, "oracle": 1521, "postgres": 5432}
_ADDRESS = re.compile(r"(?:jdbc:)?(?:(?P<scheme>[\w+:-]+?)://)?(?P<host>[^/?;]*)(?P<path>/[^?;]*)?")
_ORACLE = re.compile(r"jdbc:oracle:\w+:.*@(?://)?(?P<host>[^:/]+(?::\d+)?)[:/]")


def locating(options: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The options that say where the data is, under their current names."""
    # Before Flink 1.11 the keys were `connector.type`, `connector.topic` and so on.
    renamed = (
        ("connector" if key == "connector.type" else key.removeprefix("connector."), value)
        for key, value in ((key.lower(), value) for key, value in options)
    )
    return {key: value for key, value in renamed if key in _LOCATING}


def without_credentials(address: str) -> str:
    """A path or URL with no user, password or query."""
    if "://" not in address:
        return address
    scheme, _, rest = address.partition("://")
    # A password may hold any of the marks that end a host, so the last @ before a parameter decides.
    signed = re.match(r"[^/:@]*:(?!\d+(?:[/?;,]|$)).*@|[^/?;]*@(?!\w+\.(?:dfs|blob)\.)", rest)
    return f"{scheme}://{re.split('[?;]', rest[signed.end() if signed else 0 :])[0]}"


def datasets_of(table: str, options: Mapping[str, str]) -> list[TableDataset]:
    """One for each topic. A connector that stores nothing, such as `datagen`, has none."""

    def first(keys: Iterable[str]) -> str:
        return next((options[key] for key in keys if options.get(key)), "")

    if not (connector := options.get("connector", "").lower()):
        return []
    if path := options.get("path"):
        return [TableDataset(table, connector, *_file(path))]
    if not (name := first(_OBJECTS)):
        return []
    system = re.sub(r"^upsert-|-cdc$|-[\d.]+$", "", connector)
    scheme, host, database = _server(first(_SERVERS))
    system = scheme if connector == "jdbc" and scheme else _SCHEMES.get(system, system)
    if host and not re.search(r":\d+$|\$\{", host) and (port := options.get("port") or _PORTS.get(system)):
        host = f"{host}:{port}"
    namespace = f"{system}://{host}" if host else system
    if "topic" in options or "topics" in options:
        return [TableDataset(table, connector, namespace, topic.strip()) for topic in name.split(";")]
    schema = options.get("schema-name") or ("public" if system == "postgres" and "." not in name else "")
    database = (
        "" if system == "mysql" and "." in name and connector == "jdbc" else first(_DATABASES) or database
    )
    return [TableDataset(table, connector, namespace, ".".join(filter(None, (database, schema, name))))]


def _file(path: str) -> tuple[str, str]:
    scheme, found, rest = without_credentials(path).partition("://")
    if not found or scheme == "file":
        return "file", rest if found else path.removeprefix("file:")
    host, _, name = rest.partition("/")
    scheme = _SCHEMES.get(scheme, scheme)
    return f"{scheme}://{host}", f"/{name}" if scheme == "hdfs" else name or "/"


def _server(address: str) -> tuple[str, str, str]:
    """The kind of system, its first host, and the database that an address names."""
    if oracle := _ORACLE.match(address):
        return "oracle", oracle["host"], ""
    parts = _ADDRESS.match(without_credentials(address) if "://" in address else address.rpartition("@")[2])
    if not parts:
        return "", "", ""
    scheme = (parts["scheme"] or "").split(":")[0].lower()
    named = re.search(r";databaseName=([^;]+)", address, re.IGNORECASE)
    database = named[1] if named else (parts["path"] or "").strip("/")
    return _SCHEMES.get(scheme, scheme), parts["host"].split(",")[0].strip(), database
