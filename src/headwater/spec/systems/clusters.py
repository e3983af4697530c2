"""What connections have in common when several servers stand behind one."""

import json
import re
from typing import Annotated, Any, ClassVar, Literal, Self
from urllib.parse import parse_qsl, unquote

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from headwater.spec.base import LocalPath, invalid
from headwater.spec.connections import Connection

_HOST = re.compile(r"(?P<name>\w[\w.-]*|\[[0-9A-Fa-f:.]+\])(:(?P<port>\d{1,5}))?", re.ASCII)
# The password runs to the last @, so that no part of it spills into what messages show.
_URL = re.compile(
    r"((?P<user>[^:/]*)(:(?P<password>.*))?@)?(?P<hosts>[^/?@]*)(/(?P<path>[^?@]*))?(\?(?P<query>[^@]*))?",
    re.DOTALL,
)


def _host(text: str) -> str:
    found = _HOST.fullmatch(text.strip())
    # MongoDB's driver takes a name that ends in .sock for a local socket.
    if not found or found["name"].lower().endswith(".sock") or not 0 < int(found["port"] or 1) < 65536:
        raise invalid("expected host or host:port, one for each server")
    return found[0]


class ClusterConnection(Connection):
    default_port: ClassVar[int]

    hosts: list[Annotated[str, AfterValidator(_host)]] = Field(default=["localhost"], min_length=1)
    """Some of its servers, each as `host` or `host:port`. They name the others, whose addresses must be
    reachable too. Lineage and checkpoints go by the first, unless there is a `namespace`.
    """
    user: str | None = None
    """Who signs in."""
    password: SecretStr | None = None
    """That user's."""
    options: dict[str, str] = Field(default_factory=dict)
    """Settings for the driver, as in the query string of a URL. They cannot hold a secret."""
    tls: Literal["off", "require", "verify"] | None = None
    """`require` takes any certificate. By default `verify` if a certificate is given, and else `off`."""
    tls_ca: LocalPath | None = None
    """A PEM file with the authority that signed the servers' certificates."""
    tls_cert: LocalPath | None = None
    """A PEM file with the client's certificate."""
    tls_key: LocalPath | None = None
    """A PEM file with its key."""

    @classmethod
    def url_parts(cls, scheme: str, rest: str) -> tuple[dict[str, Any], str, dict[str, str]]:
        """The fields that a URL gives, its path, and the rest of its query."""
        if not (found := _URL.fullmatch(rest)):
            raise invalid(f"expected a URL of the form {scheme}://user:password@host:port,host:port", "url")
        fields: dict[str, Any] = {name: unquote(found[name]) for name in ("user", "password") if found[name]}
        if found["hosts"]:
            fields["hosts"] = found["hosts"].split(",")
        options = dict(parse_qsl(found["query"] or ""))
        own = cls.model_fields.keys() - Connection.model_fields.keys() - {"hosts", "options"}
        fields |= {name: options.pop(name) for name in own if name in options}
        return fields, unquote(found["path"] or ""), options

    @property
    def addresses(self) -> list[str]:
        return [host if re.search(r":\d+$", host) else f"{host}:{self.default_port}" for host in self.hosts]

    @property
    def place(self) -> str:
        """For messages."""
        return ",".join(self.addresses)

    @property
    def tls_mode(self) -> str:
        return self.tls or ("verify" if self.tls_ca or self.tls_cert else "off")

    @property
    def addresses_in_lineage(self) -> list[str]:
        return [f"{self.type}://{address}" for address in self.addresses]

    def audience(self) -> str:
        return json.dumps([self.type, sorted(self.addresses), self.user])

    def instance(self) -> str:
        return f"{self.type} {self.lineage_namespace}"

    @model_validator(mode="after")
    def _one_meaning(self) -> Self:
        if self.tls_ca and self.tls_mode != "verify":
            raise invalid(f"tls: {self.tls} checks no certificate, so it takes no tls_ca", "tls_ca")
        if self.tls_key and not self.tls_cert:
            raise invalid("tls_key goes with tls_cert", "tls_key")
        if self.tls_cert and self.tls == "off":
            raise invalid("tls_cert needs tls: require or verify", "tls_cert")
        if self.password and not self.user:
            raise invalid("a password needs a user", "password")
        return self

    @field_validator("options")
    @classmethod
    def _no_secrets(cls, options: dict[str, str]) -> dict[str, str]:
        for name in options:
            if re.search(r"passw(or)?d|passphrase|secret|key\.pem|jaas|bearer\.config", name, re.IGNORECASE):
                raise invalid(f'options are stored unencrypted, so "{name}" cannot be one', name)
        return options
