"""The driver's client, with waits that can be stopped and errors in our words."""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import pymongo
from bson.errors import BSONError
from pymongo import MongoClient
from pymongo.collection import Collection
from pymongo.errors import ConfigurationError, ConnectionFailure, OperationFailure, PyMongoError

from headwater.connectors import network
from headwater.connectors.background import started
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.protocols import DatasetName
from headwater.connectors.spool import spool
from headwater.errors import BuildError, ConnectionFailed, HeadwaterError
from headwater.spec.endpoints import Endpoint
from headwater.spec.systems.mongodb import MongoConnection
from headwater.sql.tables import split_table_name

T = TypeVar("T")
Document = dict[str, Any]
Documents = Collection[Any]
OWN_PREFIX = "_headwater"
_AUTHENTICATION_FAILED = 18
_SNAPSHOT_TOO_OLD = 239


@dataclass(frozen=True)
class Client:
    spec: MongoConnection
    driver: MongoClient[Any]
    cancellation: Cancellation
    hello: Document

    @property
    def is_router(self) -> bool:
        return self.hello.get("msg") == "isdbgrid"

    @property
    def has_transactions(self) -> bool:
        return "setName" in self.hello or self.is_router

    def database_name(self, given: str | None) -> str:
        if not (name := given or self.spec.database):
            raise BuildError(
                f'connection "{self.spec.name}" names no database; add one, or write database.collection',
                path=("table",),
            )
        return name

    def collection(self, endpoint: Endpoint) -> Documents:
        *database, name = split_table_name(endpoint.table or "")
        return self.driver[self.database_name(next(iter(database), None))][name]

    def dataset(self, collection: Documents) -> DatasetName:
        return DatasetName(self.spec.lineage_namespace, collection.full_name)

    def collection_names(self, database: str) -> list[str]:
        names = self.driver[database].list_collection_names(authorizedCollections=True)
        return sorted(name for name in names if not name.startswith((OWN_PREFIX, "system.")))

    def awaited(self, work: Callable[[], T]) -> T:
        return _awaited(work, self.cancellation.check)


def listing(collection: Documents) -> Document | None:
    """Its type, options and UUID, if it exists."""
    found = collection.database.list_collections(filter={"name": collection.name})
    return next((dict(entry) for entry in found), None)


def _awaited(work: Callable[[], T], check: Callable[[], None]) -> T:
    """No call of the driver can be interrupted, so it is left to its thread once `check` raises."""
    result = started(work, "mongodb")
    while not wait([result], 0.05).done:
        check()
    return result.result()


@contextmanager
def errors(spec: MongoConnection) -> Iterator[None]:
    try:
        yield
    except OperationFailure as error:
        said = str((error.details or {}).get("errmsg") or error)
        if error.code == _AUTHENTICATION_FAILED:
            source = spec.auth_source or spec.database or "admin"
            raise ConnectionFailed(
                f"cannot connect to MongoDB at {spec.place}: authentication failed. Check the user and "
                f'the password, and that auth_source, now "{source}", is the database that holds the user.'
            ) from None
        if error.code == _SNAPSHOT_TOO_OLD:
            said = (
                "the read took longer than the server keeps a snapshot; raise its "
                "minSnapshotHistoryWindowInSeconds, or set mongodb.snapshot to false"
            )
        # A refusal repeats the whole command.
        said = re.sub(r"(to execute command . [^,]*),.*", r"\1 }", said)
        raise HeadwaterError(f"MongoDB: {said}") from None
    except (ConnectionFailure, ConfigurationError) as error:
        raise _unreachable(spec, error) from None
    except (PyMongoError, BSONError) as error:
        raise HeadwaterError(f"MongoDB: {error}") from None


def _unreachable(spec: MongoConnection, error: Exception) -> ConnectionFailed:
    cause = re.split(r" \(configured timeouts|, Timeout: ", str(error))[0]
    if cause.endswith("connection closed") and spec.tls_mode == "off":
        cause += ". The server may want TLS: set tls to require or verify"
    return network.unreachable(f"MongoDB at {spec.place}", cause)


def _settings(spec: MongoConnection, folder: Path) -> Document:
    settings: Document = {"appname": "headwater", "connecttimeoutms": 10_000}
    settings |= {name.lower(): value for name, value in spec.options.items()}
    settings |= {"tls": spec.tls_mode != "off", "datetime_conversion": "DATETIME_AUTO"}
    if spec.tls_mode == "require":
        settings["tlsInsecure"] = True
    if spec.tls_ca:
        settings["tlsCAFile"] = spec.tls_ca
    if spec.tls_cert:
        # The driver wants both in one file.
        parts = (Path(path).read_bytes() for path in (spec.tls_key, spec.tls_cert) if path)
        (folder / "client.pem").write_bytes(b"\n".join(parts))
        settings["tlsCertificateKeyFile"] = str(folder / "client.pem")
    if spec.user:
        settings["username"] = spec.user
    if spec.password:
        settings["password"] = spec.password.get_secret_value()
    if spec.auth_source:
        settings["authSource"] = spec.auth_source
    return settings


def _driver(spec: MongoConnection, folder: Path) -> MongoClient[Any]:
    network.check_tls_files(spec)
    # As the default for authSource, the database yields to what a DNS record says.
    database = spec.database if spec.database and re.fullmatch(r"[\w-]+", spec.database) else ""
    url = f"mongodb{'+srv' if spec.srv else ''}://{spec.place}/{database}"
    try:
        return MongoClient(url, **_settings(spec, folder))
    except (ValueError, TypeError) as error:
        raise BuildError(f'connection "{spec.name}": {error}') from None


@contextmanager
def open_client(spec: MongoConnection, cancellation: Cancellation) -> Iterator[Client]:
    def check() -> None:
        cancellation.check()
        # The driver would try for half a minute.
        faults = [server.error for server in driver.topology_description.server_descriptions().values()]
        if faults and all(faults) and faults[0]:
            raise _unreachable(spec, faults[0])

    with errors(spec), spool() as folder:
        driver = _driver(spec, folder)
        try:
            hello = _awaited(
                lambda: driver.admin.command("hello", read_preference=driver.read_preference), check
            )
            yield Client(spec, driver, cancellation, hello)
        finally:
            with suppress(PyMongoError), pymongo.timeout(2):
                driver.close()
