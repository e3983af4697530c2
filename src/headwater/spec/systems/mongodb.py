"""MongoDB."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from headwater.errors import suggestion
from headwater.spec.base import For, Late, Model, SqlText, invalid
from headwater.spec.connections import CONNECTIONS
from headwater.spec.systems import mongodb_queries
from headwater.spec.systems.clusters import ClusterConnection
from headwater.spec.values import Value

_DOCUMENTS = For("documents")
# The driver's other options name files or proxies, or sign in with this machine's own credentials.
_OPTIONS = {
    *("appname", "authmechanism", "compressors", "connecttimeoutms", "directconnection", "journal"),
    *("loadbalanced", "maxidletimems", "maxstalenessseconds", "readpreference", "replicaset", "retryreads"),
    *("retrywrites", "serverselectiontimeoutms", "sockettimeoutms", "w"),
}
_MECHANISMS = ("SCRAM-SHA-256", "SCRAM-SHA-1", "PLAIN", "MONGODB-X509")
_URL_FIELDS = {"authsource": "auth_source", "tlscafile": "tls_ca", "tlscertificatekeyfile": "tls_cert"}


class MongoConnection(ClusterConnection):
    """MongoDB, by default on port 27017.

    Its `options` are `appName`, `authMechanism`, `compressors`, `connectTimeoutMS`, `directConnection`,
    `journal`, `loadBalanced`, `maxIdleTimeMS`, `maxStalenessSeconds`, `readPreference`, `replicaSet`,
    `retryReads`, `retryWrites`, `serverSelectionTimeoutMS`, `socketTimeoutMS`, and `w` other than 0.
    """

    holds = "documents"
    schemes = ("mongodb",)
    default_port = 27017

    type: Literal["mongodb"] = "mongodb"
    database: str | None = None
    """For collections that name none."""
    auth_source: str | None = None
    """The database that holds the user. By default `database`, and else `admin`."""
    srv: bool = False
    """Look the servers up in DNS under the one host, as `mongodb+srv://` does. This turns TLS on."""
    lock_timeout: Annotated[float, Field(ge=0)] = 60
    """Seconds to wait for another load into the same collection. A killed run's lock ends within 30; if it
    was in its transaction, when the server ends that, by default within 90.
    """
    cut_microseconds: bool = False
    """Cut timestamps to the milliseconds that a BSON date holds. Otherwise a finer one is a dirty row."""
    atomic: bool = True
    """Add rows in one transaction, where the server has them. Turn it off for loads too large for one."""

    @classmethod
    def url_fields(cls, scheme: str, rest: str) -> dict[str, Any]:
        fields, database, query = cls.url_parts(scheme, rest)
        options = {}
        is_lax = False
        for name, value in query.items():
            if name.lower() in _URL_FIELDS:
                fields[_URL_FIELDS[name.lower()]] = value
            elif name.lower() in ("tlsinsecure", "tlsallowinvalidcertificates"):
                is_lax |= value == "true"
            elif name.lower() == "ssl":
                fields["tls"] = value
            else:
                options[name] = value
        if "tls" in fields:
            fields["tls"] = {"true": "verify", "false": "off"}.get(fields["tls"], fields["tls"])
        if is_lax and fields.get("tls") != "off":
            fields["tls"] = "require"
        given = {"database": database, "options": options, "srv": scheme.endswith("+srv")}
        return fields | {name: value for name, value in given.items() if value}

    @property
    def addresses(self) -> list[str]:
        return self.hosts if self.srv else super().addresses

    @property
    def tls_mode(self) -> str:
        return "verify" if self.srv and not self.tls else super().tls_mode

    def audience(self) -> str:
        return json.dumps([super().audience(), self.srv])

    def instance(self) -> str:
        return f"{super().instance()} {self.database or ''}"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.srv and (len(self.hosts) > 1 or ":" in self.hosts[0]):
            raise invalid("srv takes one host, without a port", "hosts")
        for name, value in self.options.items():
            if name.lower() not in _OPTIONS:
                raise invalid(f'"{name}" is not an option here.{suggestion(name, _OPTIONS)}', "options", name)
            if name.lower() == "authmechanism" and value not in _MECHANISMS:
                raise invalid(f"authMechanism is one of {', '.join(_MECHANISMS)}", "options", name)
            if name.lower() == "w" and value.strip().strip("0") == "":
                raise invalid("w=0 would hide the writes that fail", "options", name)
        return self


CONNECTIONS.add(MongoConnection)


class MongoSource(Model):
    """Which documents to read."""

    filter: Annotated[str | None, SqlText] = None
    """A query in Extended JSON, such as `{"placed": {"$gte": {"$date": "2026-01-01T00:00:00Z"}}}`."""
    pipeline: Annotated[str | None, SqlText] = None
    """The stages of an aggregation, as a list; they follow the filter. Lineage takes its output for fields of
    the collection, and does not see into the stages.
    """
    with_id: Late[bool] = True
    """Whether `_id` is a column, and the primary key."""
    snapshot: Late[bool] = True
    """A replica set gives the documents of one moment, which by default it keeps for five minutes. For a
    longer read, raise its `minSnapshotHistoryWindowInSeconds` or turn this off.
    """

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name, text in self._queries().items():
            try:
                mongodb_queries.parse(text, is_pipeline=name == "pipeline")
            except ValueError as error:
                raise invalid(str(error), name) from None
        return self

    def _queries(self) -> dict[str, str]:
        return {name: text for name in ("filter", "pipeline") if (text := getattr(self, name))}

    def bound(self, values: Mapping[str, Value]) -> Self:
        """With the parameters in place."""
        return self.model_copy(
            update={
                name: mongodb_queries.bind(text, values, is_pipeline=name == "pipeline")
                for name, text in self._queries().items()
            }
        )

    @property
    def selection(self) -> str:
        """What tells these documents from others of the collection; empty for all."""
        return "".join(self._queries().values())


class MongoTarget(Model):
    """How rows become documents."""

    as_text: Late[list[str]] = Field(default_factory=list)
    """Columns to store as text. That keeps what BSON cannot: microseconds, infinite dates, and decimals of
    over 34 digits.
    """
    object_ids: Late[list[str]] = Field(default_factory=list)
    """Columns of 24 hex digits to store as ObjectId. A copy between collections needs none, and neither does
    `_id` where the target has only ObjectIds.
    """
    omit_nulls: Late[bool] = False
    """Leave a field out where its value is NULL."""


class MongoReading(Model):
    mongodb: Annotated[MongoSource | None, _DOCUMENTS] = None
    """Which documents to read."""


class MongoWriting(Model):
    mongodb: Annotated[MongoTarget | None, _DOCUMENTS] = None
    """How rows become documents."""
