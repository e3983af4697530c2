"""Folders on other machines: SFTP, FTP and S3."""

import codecs
import json
import re
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self
from urllib.parse import unquote

from pydantic import AfterValidator, SecretStr, model_validator

from headwater.spec.base import LocalPath, invalid
from headwater.spec.connections import CONNECTIONS, Connection, Port, SshConnection

_IMPLICIT_TLS_PORT = 990
# As in the URL of a database, the password runs to the last @, so that no part of it is ever shown.
_ADDRESS = re.compile(
    r"(?P<authority>((?P<user>[^:/]*)(:(?P<password>.*))?@)?"
    r"(\[(?P<ipv6>[^\]]+)\]|(?P<host>[^/:?@]+))(:(?P<port>\d+))?)(?P<path>/.*)?",
    re.DOTALL,
)


def _encoding(value: str) -> str:
    try:
        if "/a.".encode(value) == b"/a.":
            return codecs.lookup(value).name
    except (LookupError, ValueError):
        pass
    raise invalid(f'names cannot be in "{value}"; try utf-8, gb18030, big5 or cp1252')


def _root(value: str) -> str:
    if re.search(r"[\0\r\n]", value):
        raise invalid("a root cannot hold a line break or the NUL character")
    return value


def _prefix(value: str) -> str:
    if (prefix := _root(value).strip("/")) and {"", ".", ".."} & set(prefix.split("/")):
        raise invalid("expected the start of the keys, such as exports/daily")
    return prefix


def _bucket(value: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,254}", value):
        raise invalid("expected the name of a bucket alone; a folder in it goes in root")
    return value


def _region(value: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9-]{1,63}", value):
        raise invalid("expected a region such as eu-west-1")
    return value


def _endpoint(value: str) -> str:
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/[\w./-]*)?", value):
        raise invalid("expected an address such as https://s3.example.com:9000, with no keys in it")
    return value.rstrip("/")


Encoding = Annotated[str, AfterValidator(_encoding)]
Root = Annotated[str, AfterValidator(_root)]


class _Url(NamedTuple):
    address: re.Match[str]
    query: str

    @property
    def path(self) -> str:
        return self.address["path"] or ""

    def fields(self, **names: str) -> dict[str, Any]:
        """`names` gives the field for each part of the address. A + stays, since keys hold it."""
        parts = self.address.groupdict() | {"host": self.address["host"] or self.address["ipv6"]}
        options = (option.partition("=") for option in self.query[1:].split("&") if option)
        given = {field: unquote(parts[part]) for part, field in names.items() if parts[part]}
        return given | {name: unquote(value) for name, _, value in options}

    def server_fields(self) -> dict[str, Any]:
        root = re.sub(r"^/~(/|$)", "", unquote(self.path))
        return {"root": root or "."} | self.fields(user="user", password="password", host="host", port="port")


class RemoteFolder(Connection):
    holds = "files"
    _example: ClassVar[str]

    @classmethod
    def _url(cls, rest: str) -> _Url:
        """A ? starts the options only if `name=` follows it. Any other is a part of a pattern."""
        query = re.search(rf"\?({'|'.join(cls.model_fields)})=.*|\?\w+=[^@]*$", rest, re.DOTALL)
        if not (address := _ADDRESS.fullmatch(rest[: query.start()] if query else rest)):
            raise invalid(f"expected a URL such as {cls._example}", "url")
        # Read the wrong way, it would send the password to a host that is a part of the path.
        if re.search(r"^\d+/|@.*/", address["password"] or "", re.DOTALL):
            raise invalid(
                "the host is unclear: write any other @ as %40, and a / in the password as %2F", "url"
            )
        return _Url(address, query[0] if query else "")

    @classmethod
    def split_place(cls, url: str) -> tuple[str, str | None]:
        """The root ends before the file's name, or before the first part with a pattern."""
        scheme, _, rest = url.partition("://")
        parsed = cls._url(rest)
        parts = re.sub(r"^/~$", "/~/", parsed.path).split("/")
        fixed = next((n for n, part in enumerate(parts) if re.search("[*?]", unquote(part))), len(parts) - 1)
        root = "".join(f"{part}/" for part in parts[:fixed])
        path = unquote("/".join(parts[fixed:]))
        return f"{scheme}://{parsed.address['authority']}{root}{parsed.query}", path or None


class SftpConnection(RemoteFolder, SshConnection):
    """A folder on an SSH host."""

    schemes = ("sftp",)
    _example = "sftp://user:password@host/folder/orders.csv"

    type: Literal["sftp"] = "sftp"  # type: ignore[assignment]
    root: Root = "."
    """Nothing outside this folder can be reached. It is absolute, or from the user's home."""
    encoding: Encoding = "utf-8"
    """Of the names of files, such as `gb18030`."""

    @classmethod
    def url_fields(cls, scheme: str, rest: str) -> dict[str, Any]:
        return cls._url(rest).server_fields()

    def instance(self) -> str:
        # Each user may be shut into a folder of their own.
        return super().instance() + ("" if self.namespace else self.user)


class FtpConnection(RemoteFolder):
    """A folder on an FTP or FTPS server. Transfers are passive, and go to the server's own address whatever
    it names.
    """

    schemes = ("ftp", "ftps")
    _example = "ftps://user:password@host/folder/orders.csv"

    type: Literal["ftp"] = "ftp"
    host: str
    """Its name or address."""
    port: Port | None = None
    """By default 21, or 990 with implicit TLS."""
    user: str = "anonymous"
    """Who signs in."""
    password: SecretStr | None = None
    """That user's."""
    tls: Literal["explicit", "implicit", "off"] = "explicit"
    """With TLS, the data is encrypted too, and the server's certificate is always checked. There is no
    falling back.
    """
    tls_ca: LocalPath | None = None
    """A PEM file with the authority that signed it, if the system does not know that."""
    root: Root = "."
    """Nothing outside this folder can be reached. It is absolute, or from the user's home."""
    encoding: Encoding = "utf-8"
    """Of the names of files."""

    @classmethod
    def url_fields(cls, scheme: str, rest: str) -> dict[str, Any]:
        fields = cls._url(rest).server_fields()
        secure = "implicit" if fields.get("port") == str(_IMPLICIT_TLS_PORT) else "explicit"
        return {"tls": secure if scheme.startswith("ftps") else "off"} | fields

    @property
    def known_port(self) -> int:
        return self.port or (_IMPLICIT_TLS_PORT if self.tls == "implicit" else 21)

    def audience(self) -> str:
        return json.dumps([self.type, self.host, self.known_port, self.user, self.tls == "off"])

    def instance(self) -> str:
        return f"{self.type} {self.namespace or f'{self.host} {self.known_port} {self.root} {self.user}'}"

    @model_validator(mode="after")
    def _tls_has_a_use(self) -> Self:
        if self.tls_ca and self.tls == "off":
            raise invalid("tls: off checks no certificate, so it takes no tls_ca", "tls_ca")
        return self


class S3Connection(RemoteFolder):
    """A bucket of Amazon S3, or of a service that speaks its protocol."""

    schemes = ("s3",)
    _example = "s3://bucket/folder/orders.parquet?endpoint=https://host"

    type: Literal["s3"] = "s3"
    endpoint: Annotated[str, AfterValidator(_endpoint)] | None = None
    """The address of the service. By default Amazon's."""
    region: Annotated[str, AfterValidator(_region)] | None = None
    """By default `us-east-1`."""
    bucket: Annotated[str, AfterValidator(_bucket)]
    """Its name."""
    root: Annotated[str, AfterValidator(_prefix)] = ""
    """The start of the keys that can be reached. By default the whole bucket."""
    credentials: Literal["keys", "machine", "anonymous"] = "keys"
    """`machine` takes the variables, profile or role of Headwater's machine, and so the permission
    `local`.
    """
    access_key: str | None = None
    """For `keys`. They must also allow listing the bucket."""
    secret_key: SecretStr | None = None
    """For `keys`."""
    session_token: SecretStr | None = None
    """For `keys` that are temporary."""
    addressing: Literal["auto", "path", "virtual"] = "auto"
    """Whether the bucket's name goes in the path or in the host's name."""
    conditional_writes: bool = True
    """The service refuses a write if another writer came first. Turn it off for one that cannot; of two
    writers at the same moment, one's rows can then be lost.
    """
    tls_ca: LocalPath | None = None
    """A PEM file with the authority that signed the service's certificate."""

    @classmethod
    def url_fields(cls, scheme: str, rest: str) -> dict[str, Any]:
        url = cls._url(rest)
        if url.address["port"]:
            raise invalid(f"the bucket comes first, and the server is an option: {cls._example}", "url")
        fields = url.fields(user="access_key", password="secret_key", host="bucket", path="root")
        return {"credentials": "keys" if "access_key" in fields else "machine"} | fields

    def audience(self) -> str:
        return json.dumps([self.type, self.endpoint, self.bucket, self.access_key])

    def instance(self) -> str:
        return f"{self.type} {self.namespace or self.endpoint or ''} {self.bucket} {self.root}"

    def local_fields(self) -> list[str]:
        return super().local_fields() + ["credentials"] * (self.credentials == "machine")

    def needed_secrets(self) -> list[str]:
        return ["secret_key"] * (self.credentials == "keys")

    @model_validator(mode="after")
    def _one_way_in(self) -> Self:
        if self.credentials == "keys" and not self.access_key:
            raise invalid("give access_key and secret_key, or set credentials to machine or anonymous")
        for name in ("access_key", "secret_key", "session_token"):
            if self.credentials != "keys" and getattr(self, name):
                raise invalid(f"credentials: {self.credentials} takes no {name}", name)
        return self


for _model in (SftpConnection, FtpConnection, S3Connection):
    CONNECTIONS.add(_model)
