"""`kind: connection`: a database or a folder."""

import re
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl, unquote

from pydantic import Field, SecretStr, ValidationInfo, field_validator

from headwater.errors import suggestion
from headwater.spec.base import LocalPath, Resource, invalid
from headwater.spec.registry import Family

Port = Annotated[int, Field(ge=1, le=65535)]


class Connection(Resource):
    """An outside system."""

    kind: Literal["connection"] = "connection"
    type: str
    namespace: str | None = None
    """Names the instance in lineage and in checkpoints, in place of its address."""

    def instance(self) -> str:
        """What tells the data behind this connection from that behind others, whatever its name."""
        fields = dict(self)
        address = self.namespace or " ".join(
            str(fields[name]) for name in ("host", "port", "path", "root") if name in fields
        )
        return f"{self.type} {address} {fields.get('database') or ''}"


class ServerConnection(Connection):
    host: str = "localhost"
    port: Port
    database: str | None = None
    user: str | None = None
    password: SecretStr | None = None
    options: dict[str, str] = Field(default_factory=dict)
    """Settings for the driver, as in the query string of a URL."""

    @field_validator("options")
    @classmethod
    def _no_secrets(cls, options: dict[str, str]) -> dict[str, str]:
        for name in options:
            if re.search("passw(or)?d|secret", name, re.IGNORECASE):
                raise invalid(f'options are stored unencrypted, so "{name}" cannot be one', name)
        return options


class PostgresConnection(ServerConnection):
    type: Literal["postgresql"] = "postgresql"
    port: Port = 5432


class MySqlConnection(ServerConnection):
    """MySQL or MariaDB."""

    type: Literal["mysql"] = "mysql"
    port: Port = 3306


class EmbeddedConnection(Connection):
    path: LocalPath
    lock_timeout: Annotated[float, Field(ge=0)] = 60
    """Seconds to wait for another process to let go of the file."""


class SqliteConnection(EmbeddedConnection):
    type: Literal["sqlite"] = "sqlite"


class DuckDbConnection(EmbeddedConnection):
    type: Literal["duckdb"] = "duckdb"


class FilesConnection(Connection):
    """A local folder. Nothing outside it can be reached."""

    type: Literal["files"] = "files"
    root: LocalPath


CONNECTIONS: Family[Connection] = Family(
    "connection",
    "type",
    PostgresConnection,
    MySqlConnection,
    SqliteConnection,
    DuckDbConnection,
    FilesConnection,
)

_SCHEMES = {
    "postgresql": "postgresql",
    "postgres": "postgresql",
    "mysql": "mysql",
    "mariadb": "mysql",
    "sqlite": "sqlite",
    "duckdb": "duckdb",
}
_URL = re.compile(r"(?P<scheme>\w+)(\+\w+)?://(?P<rest>.*)", re.DOTALL)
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


def fields_of_url(url: str) -> dict[str, Any]:
    """The fields of the connection that a URL in SQLAlchemy's spelling stands for."""
    match = _URL.fullmatch(url.strip())
    if not match:
        raise invalid("expected a URL such as postgresql://user:password@host/database", "url")
    scheme, rest = match["scheme"].lower(), match["rest"]
    if scheme not in _SCHEMES:
        raise invalid(f'unknown URL scheme "{scheme}".{suggestion(scheme, _SCHEMES)}', "url")
    if scheme in ("sqlite", "duckdb"):
        path, _, query = rest[1:].partition("?")
        if not rest.startswith("/") or path in ("", ":memory:"):
            raise invalid(f"expected {scheme}:///relative/file or {scheme}:////absolute/file", "url")
        return {**dict(parse_qsl(query)), "type": scheme, "path": path}
    return {"type": _SCHEMES[scheme], **_server_fields(rest)}


def _server_fields(rest: str) -> dict[str, Any]:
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
    fields |= {name: options.pop(name) for name in ("user", "password", "host", "port") if name in options}
    return fields | ({"options": options} if options else {})


def validate_connection(data: Any, info: ValidationInfo) -> Connection:
    """Validate a connection given by fields, by `url`, or by both; the fields then win."""
    if isinstance(data, dict) and "url" in data:
        given = {name: value for name, value in data.items() if name != "url"}
        data = fields_of_url(str(data["url"])) | given
    return CONNECTIONS.validate(data, info)
