"""`kind: connection`: a database, a folder or an SSH host."""

import base64
import hashlib
import json
import re
from typing import Annotated, Any, ClassVar, Literal, Self
from urllib.parse import parse_qsl, unquote

from pydantic import AfterValidator, Field, SecretStr, ValidationInfo, field_validator, model_validator
from pydantic_core import PydanticCustomError

from headwater.errors import suggestion
from headwater.spec.base import LocalPath, Name, Reference, Resource, invalid
from headwater.spec.registry import Family

Port = Annotated[int, Field(ge=1, le=65535)]
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1", re.IGNORECASE)

# Other options name files and sockets, or send the password to another address.
_PLAIN_OPTIONS = {
    *("application_name", "connect_timeout", "options", "sslmode", "target_session_attrs", "channel_binding"),
    *("keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "tcp_user_timeout"),
    *("charset", "ssl_disabled", "ssl_verify_cert", "ssl_verify_identity"),
}


def _alias(text: str) -> str:
    if not (text := text.strip()) or len(text) > 1000 or not text.isprintable():
        raise invalid("expected a namespace such as postgres://host:5432")
    if re.search(r"://[^/]*:[^/]*@", text):
        raise invalid("a namespace has no user or password")
    return text


class Connection(Resource):
    """An outside system."""

    holds: ClassVar[str] = "tables"
    """`tables`, `files`, `http`, `documents`, `topics` or `queues`: it decides what its endpoints take."""
    schemes: ClassVar[tuple[str, ...]] = ()
    """Of the URLs that can stand for it."""
    is_proven: ClassVar[bool] = True
    """If not, its connector was written from manuals and has never met a server."""

    kind: Literal["connection"] = "connection"
    type: str
    namespace: str | None = None
    """Names the instance in lineage and in checkpoints, in place of its address. Set it from the start if the
    address may change.
    """
    aliases: Annotated[list[Annotated[str, AfterValidator(_alias)]], Field(max_length=100)] = Field(
        default_factory=list
    )
    """What else the instance is called in lineage, such as `postgres://10.0.0.5:5432`."""
    max_runs: Annotated[int, Field(ge=1, le=10_000)] | None = None
    """How many runs may use it at once. Further ones wait in the queue."""

    _is_shared: bool = False
    _is_read_only: bool = False

    @classmethod
    def url_fields(cls, scheme: str, rest: str) -> dict[str, Any]:
        """What `scheme://rest` stands for. The scheme may name a driver after a `+`."""
        return server_fields(rest)

    @classmethod
    def split_place(cls, url: str) -> tuple[str, str | None]:
        """A URL that was given to `headwater copy`, as that of a connection and the path below it, if any."""
        return url, None

    def shared(self) -> Self:
        """A copy that signs in with its own fields alone, never with the keys of whoever runs it."""
        found = self.model_copy()
        found._is_shared = True
        return found

    @property
    def is_shared(self) -> bool:
        return self._is_shared

    def read_only(self) -> Self:
        """A copy for someone who may only read through it."""
        found = self.model_copy()
        found._is_read_only = True
        return found

    @property
    def is_read_only(self) -> bool:
        return self._is_read_only

    def audience(self) -> str:
        fields = dict(self)
        way = [fields["tunnel"]] if fields.get("tunnel") else []
        return json.dumps([*(fields.get(name) for name in ("type", "host", "port", "user")), *way])

    def spelt(self, name: str) -> str:
        """What a new table or column of this name is called here."""
        return name

    @property
    def addresses_in_lineage(self) -> list[str]:
        """What OpenLineage calls the instance where it has no `namespace`; the first is what runs do."""
        return []

    @property
    def lineage_namespace(self) -> str:
        return self.namespace or next(iter(self.addresses_in_lineage), "")

    def instance(self) -> str:
        """What tells the data behind this connection from that behind others, whatever its name."""
        fields = dict(self)
        if isinstance(self, ServerConnection):
            fields["host"] = self.known_host
        address = self.namespace or " ".join(
            str(fields[name]) for name in ("host", "port", "path", "root") if name in fields
        )
        return f"{self.type} {address} {fields.get('database') or ''}"


class DatabaseConnection(Connection):
    letter_case: Literal["keep", "lower", "upper"] = "keep"
    """Of the names of the tables that a load creates, and of their columns. Tables that exist, and your own
    SQL, are left as they are.
    """

    def spelt(self, name: str) -> str:
        return {"keep": name, "lower": name.lower(), "upper": name.upper()}[self.letter_case]


def fingerprint(public_key: bytes) -> str:
    """As OpenSSH prints it."""
    return "SHA256:" + base64.b64encode(hashlib.sha256(public_key).digest()).decode().rstrip("=")


def _host_key(text: str) -> str:
    if not (found := re.search(r"SHA256:[A-Za-z0-9+/]{43}(?![A-Za-z0-9+/])", text)):
        raise invalid("expected a fingerprint such as SHA256:…, which ssh-keygen -l prints")
    return found[0]


class SshConnection(Connection):
    """A host for tunnels and programs. It signs in with a password or a key, and uses no agent and no
    `~/.ssh/config`.
    """

    type: Literal["ssh"] = "ssh"
    host: str
    """Its name or address."""
    port: Port = 22
    """Of its SSH server."""
    user: str
    """Who signs in."""
    password: SecretStr | None = None
    """That user's."""
    private_key: SecretStr | None = None
    """The text of an Ed25519, ECDSA or RSA key."""
    key_file: LocalPath | None = None
    """In place of that: its file."""
    passphrase: SecretStr | None = None
    """The key's, if it has one."""
    host_key: Annotated[str, AfterValidator(_host_key)] | None = None
    """The fingerprint that the host must show. Without one, it must be among the plain or hashed names in
    `~/.ssh/known_hosts`.
    """

    @model_validator(mode="after")
    def _one_key(self) -> Self:
        if self.private_key and self.key_file:
            raise invalid("give private_key or key_file, not both", "key_file")
        return self


class ServerConnection(DatabaseConnection):
    host: str = "localhost"
    """Its name or address; with a `tunnel`, as the SSH host sees it."""
    port: Port
    """Where it listens."""
    database: str | None = None
    """The one to work in."""
    user: str | None = None
    """Who signs in."""
    password: SecretStr | None = None
    """That user's."""
    options: dict[str, str] = Field(default_factory=dict)
    """Settings for the driver, as in the query string of a URL. They cannot hold a secret."""
    tls: Literal["off", "prefer", "require", "verify"] | None = None
    """Never; if the server offers it; always, with any certificate; or always, with a certificate for `host`
    from `tls_ca` or an authority that the system trusts. By default `verify` if there is a `tls_ca`,
    `require` if there is a `tls_cert`, and else `prefer`.
    """
    tls_ca: LocalPath | None = None
    """A PEM file with the authority that signed the server's certificate."""
    tls_cert: LocalPath | None = None
    """A PEM file with the client's certificate."""
    tls_key: LocalPath | None = None
    """A PEM file with its key, which has no passphrase."""
    tunnel: Name | None = None
    """The SSH connection that it is reached through."""
    _via: SshConnection | None = None

    def references(self) -> list[Reference]:
        return [Reference("connection", self.tunnel, ("tunnel",))] if self.tunnel else []

    def local_fields(self) -> list[str]:
        # libpq takes a path, a list with one, or no host at all for a local socket.
        is_socket = not re.fullmatch(r"[\w.:%-]+", self.host)
        has_others = not _PLAIN_OPTIONS.issuperset(self.options)
        return super().local_fields() + ["host"] * is_socket + ["options"] * has_others

    def through(self, via: SshConnection) -> Self:
        """A copy that knows what its `tunnel` names."""
        found = self.model_copy()
        found._via = via
        return found

    @property
    def via(self) -> SshConnection | None:
        assert self._via or not self.tunnel, "its tunnel was not looked up"
        return self._via

    @property
    def known_host(self) -> str:
        """Through a tunnel, `localhost` is the SSH host."""
        return self.via.host if self.via and _LOOPBACK.fullmatch(self.host) else self.host

    @property
    def addresses_in_lineage(self) -> list[str]:
        scheme = {"postgresql": "postgres", "sqlserver": "mssql"}.get(self.type, self.type)
        return [f"{scheme}://{self.known_host}:{self.port}"]

    @property
    def place(self) -> str:
        """For messages."""
        return f"{self.host}:{self.port}" + (f" through {self.via.host}" if self.via else "")

    @property
    def tls_mode(self) -> str | None:
        """None leaves it to `options` and the driver."""
        return self.tls or ("verify" if self.tls_ca else "require" if self.tls_cert else None)

    @model_validator(mode="after")
    def _one_meaning(self) -> Self:
        if self.tls_ca and self.tls_mode != "verify":
            raise invalid(f"tls: {self.tls} checks no certificate, so it takes no tls_ca", "tls_ca")
        if bool(self.tls_cert) != bool(self.tls_key):
            raise invalid("tls_cert and tls_key go together", "tls_cert" if self.tls_cert else "tls_key")
        if self.tls_cert and self.tls in ("off", "prefer"):
            raise invalid("tls_cert needs tls: require or verify", "tls_cert")
        for name in self.options:
            if self.tls_mode and re.match("ssl(_|mode$|rootcert$|cert$|key$)", name):
                raise invalid(f'the option "{name}" would contend with the tls fields', "options", name)
            if self.tunnel and name in ("unix_socket", "hostaddr"):
                raise invalid(f'the option "{name}" would bypass the tunnel', "options", name)
        return self

    @field_validator("options")
    @classmethod
    def _no_secrets(cls, options: dict[str, str]) -> dict[str, str]:
        for name in options:
            if re.search("passw(or)?d|secret", name, re.IGNORECASE):
                raise invalid(f'options are stored unencrypted, so "{name}" cannot be one', name)
        return options


class PostgresConnection(ServerConnection):
    """PostgreSQL. Its `options` are libpq's, such as `connect_timeout`."""

    schemes = ("postgresql", "postgres")

    type: Literal["postgresql"] = "postgresql"
    port: Port = 5432

    def libpq_options(self) -> dict[str, str]:
        """`options` and the fields about TLS, in libpq's words."""
        mode = {"off": "disable", "verify": "verify-full"}.get(self.tls_mode or "", self.tls_mode)
        tls = {"sslmode": mode, "sslcert": self.tls_cert, "sslkey": self.tls_key}
        if self.tls_mode == "verify":
            import ssl

            # The OpenSSL that comes with the driver does not know where this system keeps its authorities.
            tls["sslrootcert"] = self.tls_ca or ssl.get_default_verify_paths().cafile or "system"
        return self.options | {name: value for name, value in tls.items() if value}


class MySqlConnection(ServerConnection):
    """MySQL or MariaDB.

    Its `options` are `ssl_ca`, `ssl_cert`, `ssl_key`, `ssl_verify_cert`, `ssl_verify_identity`,
    `ssl_disabled`, `unix_socket`, `local_infile` and `connect_timeout`. `charset` is accepted and ignored:
    the connection is always utf8mb4.
    """

    schemes = ("mysql", "mariadb")

    type: Literal["mysql"] = "mysql"
    port: Port = 3306


class EmbeddedConnection(DatabaseConnection):
    path: LocalPath
    """The database's file. A missing one is created for writing."""
    lock_timeout: Annotated[float, Field(ge=0)] = 60
    """Seconds to wait for another process to let go of the file."""

    @property
    def addresses_in_lineage(self) -> list[str]:
        return [f"{self.type}://{self.path}"]

    @classmethod
    def url_fields(cls, scheme: str, rest: str) -> dict[str, Any]:
        path, _, query = rest[1:].partition("?")
        if not rest.startswith("/") or path in ("", ":memory:"):
            raise invalid(f"expected {scheme}:///relative/file or {scheme}:////absolute/file", "url")
        return {**dict(parse_qsl(query)), "path": path}


class SqliteConnection(EmbeddedConnection):
    """A SQLite file."""

    schemes = ("sqlite",)

    type: Literal["sqlite"] = "sqlite"


class DuckDbConnection(EmbeddedConnection):
    """A DuckDB file."""

    schemes = ("duckdb",)

    type: Literal["duckdb"] = "duckdb"


class FilesConnection(Connection):
    """A local folder. Nothing outside it can be reached."""

    holds = "files"

    type: Literal["files"] = "files"
    root: LocalPath
    """A folder on Headwater's machine, which must exist."""


CONNECTIONS: Family[Connection] = Family(
    "connection",
    "type",
    PostgresConnection,
    MySqlConnection,
    SqliteConnection,
    DuckDbConnection,
    FilesConnection,
    SshConnection,
)

_URL = re.compile(r"(?P<scheme>\w+(\+\w+)*)://(?P<rest>.*)", re.DOTALL)
# The password runs to the last @, so that one typed with a bare @, /, # or ? never spills into the
# host or database, which do appear in messages.
_SERVER = re.compile(
    r"((?P<user>[^:/]*)(:(?P<password>.*))?@)?"
    r"(\[(?P<ipv6>[^\]]+)\]|(?P<host>[^/:?]*))(:(?P<port>\d+))?"
    r"(/(?P<database>[^?]*))?(\?(?P<query>.*))?",
    re.DOTALL,
)
_QUERY_WITH_AT = re.compile(r"(?P<address>[^?]*/[^?@]*)\?(?P<query>\w+=[^/]*@[^/]*)")


def is_url(text: str) -> bool:
    return "://" in text


def _parsed(url: str) -> tuple[type[Connection], str, str]:
    match = _URL.fullmatch(url.strip())
    if not match:
        raise invalid("expected a URL such as postgresql://user:password@host/database", "url")
    scheme = match["scheme"].lower()
    models = {name: model for model in CONNECTIONS for name in model.schemes}
    if (system := scheme.partition("+")[0]) not in models:
        raise invalid(f'unknown URL scheme "{system}".{suggestion(system, models)}', "url")
    return models[system], scheme, match["rest"]


def fields_of_url(url: str) -> dict[str, Any]:
    """The fields of the connection that a URL in SQLAlchemy's spelling stands for."""
    model, scheme, rest = _parsed(url)
    return {"type": model.model_fields["type"].default, **model.url_fields(scheme, rest)}


def split_place(url: str) -> tuple[str, str | None]:
    """A URL that is not valid stays whole, for `fields_of_url` to say why."""
    try:
        return _parsed(url)[0].split_place(url.strip())
    except PydanticCustomError:
        return url, None


def server_fields(rest: str) -> dict[str, Any]:
    late_at = _QUERY_WITH_AT.fullmatch(rest)
    match = _SERVER.fullmatch(late_at["address"] if late_at else rest)
    if not match:
        raise invalid("expected a URL of the form scheme://user:password@host:port/database", "url")
    fields: dict[str, Any] = {
        name: unquote(match[name]) for name in ("user", "password", "host", "port", "database") if match[name]
    }
    if match["ipv6"]:
        fields["host"] = match["ipv6"]
    options = dict(parse_qsl((late_at or match)["query"] or ""))
    own = ("user", "password", "host", "port", "tls", "tls_ca", "tls_cert", "tls_key")
    fields |= {name: options.pop(name) for name in own if name in options}
    return fields | ({"options": options} if options else {})


def validate_connection(data: Any, info: ValidationInfo) -> Connection:
    """Validate a connection given by fields, by `url`, or by both; the fields then win."""
    if isinstance(data, dict) and "url" in data:
        given = {name: value for name, value in data.items() if name != "url"}
        data = fields_of_url(str(data["url"])) | given
    return CONNECTIONS.validate(data, info)
