"""HTTP services."""

import json
import re
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from headwater.spec.base import For, LocalPath, Model, invalid
from headwater.spec.connections import CONNECTIONS, Connection
from headwater.spec.hosts import ANY_HOST, is_inward
from headwater.spec.options.requests import HeaderName, Headers, HttpSource, HttpTarget

C = TypeVar("C", bound=Connection)
# The password runs to the last @ before the path, so that no part of it is taken for the host.
_URL = re.compile(
    r"((?P<user>[^:/?#]*)(:(?P<password>[^/?#]*))?@)?(?P<host>[^/?#@]*)(?P<path>/[^?#]*)?"
    r"(\?(?P<query>[^#]*))?(#.*)?",
    re.DOTALL,
)
_SIGN_IN = {
    "none": (),
    "basic": ("user", "password"),
    "key": ("key",),
    "bearer": ("token",),
    "oauth2": ("token_url", "client_id", "client_secret"),
}
_SECRETS = ("password", "key", "token", "client_secret")


def _address(text: str) -> str:
    try:
        parts = urlsplit(text := text.strip())
        is_whole = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole or not text.isprintable() or " " in parts.netloc or "\\" in text:
        raise invalid("expected an address such as https://api.example.com/v2; in a password, / is %2F")
    if "@" in parts.netloc or "?" in text or "#" in text:
        raise invalid("this address is stored unencrypted, so it takes no password and no query")
    return text


Address = Annotated[str, AfterValidator(_address)]


class HttpConnection(Connection):
    """A web service."""

    holds = "http"
    schemes = ("http", "https")

    type: Literal["http"] = "http"
    base_url: Address
    """Such as `https://api.example.com/v2`. The paths of sources and targets are below it, and cannot leave
    it.
    """
    auth: Literal["none", "basic", "key", "bearer", "oauth2"] = "none"
    """How it signs in. `oauth2` is by client credentials; a token is replaced before it runs out, and after a
    401.
    """
    user: str | None = None
    """For `basic`."""
    password: SecretStr | None = None
    """For `basic`."""
    key: SecretStr | None = None
    """For `key`."""
    key_name: HeaderName = "X-API-Key"
    """The header or query parameter that carries the key."""
    key_in: Literal["header", "query"] = "header"
    """Which of the two that is."""
    token: SecretStr | None = None
    """For `bearer`."""
    token_url: Address | None = None
    """For `oauth2`: where tokens are issued."""
    client_id: str | None = None
    """For `oauth2`."""
    client_secret: SecretStr | None = None
    """For `oauth2`."""
    client_auth: Literal["basic", "body"] = "basic"
    """How the client's id and secret are sent to `token_url`."""
    token_fields: dict[str, str] = Field(default_factory=dict)
    """More fields of the request for a token, such as `scope` or `audience`."""
    headers: Headers = Field(default_factory=dict)
    """Sent with every request. They are stored unencrypted, so `Authorization` and `Cookie` are refused."""
    secret_query: SecretStr | None = None
    """A query string for every request, such as the signature of a link."""
    test_path: str = ""
    """What a test of the connection asks for. Choose a path that needs the sign-in."""
    timeout: Annotated[float, Field(gt=0, le=86_400)] = 300
    """Seconds for one request, with all of its reply."""
    retries: Annotated[int, Field(ge=0, le=20)] = 5
    """How often a request is tried again after a passing fault."""
    max_reply_mb: Annotated[int, Field(ge=1)] = 1024
    """The most megabytes in one reply, after decompression."""
    tls_ca: LocalPath | None = None
    """The certificate of the authority that signed the server's, if this machine does not know it.
    Certificates are always checked.
    """

    _hosts: str = ANY_HOST

    @classmethod
    def url_fields(cls, scheme: str, rest: str) -> dict[str, Any]:
        if not (parts := _URL.fullmatch(rest)):
            raise invalid("expected a URL such as https://api.example.com/v2", "url")
        fields = {"base_url": f"{scheme}://{parts['host']}{parts['path'] or ''}"}
        if parts["user"] is not None:
            fields |= {"auth": "basic", **{n: unquote(parts[n] or "") for n in ("user", "password")}}
        return fields | ({"secret_query": parts["query"]} if parts["query"] else {})

    @classmethod
    def split_place(cls, url: str) -> tuple[str, str | None]:
        """The query stays with the connection, as a secret: it may hold a key."""
        scheme, _, rest = url.partition("://")
        if not (parts := _URL.fullmatch(rest)):
            return url, None
        path = (parts["path"] or "")[1:]
        # Letters of other scripts are spelt out, since the path names the table.
        path = re.sub("(%[89a-fA-F][0-9a-fA-F])+", lambda found: _readable(found[0]), path)
        query = f"?{parts['query']}" if parts["query"] else ""
        return f"{scheme}://{rest[: parts.end('host')]}{query}", path or "/"

    @model_validator(mode="after")
    def _check_sign_in(self) -> Self:
        for auth, names in _SIGN_IN.items():
            for name in names:
                is_given = getattr(self, name) is not None
                if is_given and auth != self.auth:
                    raise invalid(f"{name} goes with auth: {auth}", name)
                if not is_given and auth == self.auth and name not in _SECRETS:
                    raise invalid(f"auth: {auth} needs {name}", "auth")
        return self

    def needed_secrets(self) -> list[str]:
        # Some services take their key as the user, with no password.
        return [name for name in _SIGN_IN[self.auth] if name in _SECRETS and name != "password"]

    def audience(self) -> str:
        # One host may serve many tenants, each below a path of its own.
        way = [self.key_name, self.key_in] if self.auth == "key" else []
        return json.dumps(
            [self.type, self.base_url.rstrip("/"), self.auth, self.user, self.token_url, self.client_id, *way]
        )

    def instance(self) -> str:
        return f"{self.type} {self.namespace or self.base_url.rstrip('/')}"

    def inward_fields(self) -> list[str]:
        urls = {"base_url": self.base_url, "token_url": self.token_url}
        return [name for name, url in urls.items() if url and is_inward(urlsplit(url).hostname or "")]

    def local_fields(self) -> list[str]:
        return super().local_fields() + self.inward_fields()

    @property
    def hosts(self) -> str:
        """Those that it may call, as the setting `http_hosts` spells them."""
        return self._hosts


def confined(connection: C, hosts: str) -> C:
    """A copy that calls only these hosts, if it is of type http."""
    if isinstance(connection, HttpConnection):
        connection = connection.model_copy()
        connection._hosts = hosts
    return connection


def _readable(escapes: str) -> str:
    try:
        return unquote(escapes, errors="strict")
    except UnicodeDecodeError:
        return escapes


CONNECTIONS.add(HttpConnection)


class HttpReading(Model):
    http: Annotated[HttpSource | None, For("http")] = None
    """The request, its pages, and how to ask only for what is new."""


class HttpWriting(Model):
    http: Annotated[HttpTarget | None, For("http")] = None
    """How the rows are sent."""
