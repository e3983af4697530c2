"""Oracle Database."""

import re
from typing import Any, Literal, Self

from pydantic import model_validator

from headwater.errors import suggestion
from headwater.spec.base import invalid
from headwater.spec.connections import CONNECTIONS, Port, ServerConnection, server_fields

_OPTIONS = ("connect_timeout",)


class OracleConnection(ServerConnection):
    """Oracle Database.

    Its URL is `oracle://user:password@host:1521?service_name=NAME`; as in SQLAlchemy, a path is a SID. Its
    only option is `connect_timeout`, by default 10 seconds.
    """

    schemes = ("oracle",)
    is_proven = False

    type: Literal["oracle"] = "oracle"
    letter_case: Literal["keep", "lower", "upper"] = "upper"
    """Of the names of the tables that a load creates, and of their columns. In capitals, SQL needs no quotes
    for them.
    """
    port: Port = 1521
    database: str | None = None
    """The name of the service."""
    sid: str | None = None
    """The name of the instance, for a database that is not reached by a service."""
    tls: Literal["off", "require", "verify"] | None = None
    """By default `verify` if there is a `tls_ca`, and else `off`. TLS has a port of its own, often 2484.
    `verify` needs a certificate that has `host` as a DNS name, and does not work through a `tunnel`.
    """
    thick: bool = False
    """Go through Oracle's client library, which you install. 11g and native network encryption need this. Set
    it on all Oracle connections or none.
    """
    empty_as_null: bool = False
    """Let empty text and binary become NULL, as Oracle stores them, except in a key. Otherwise a row that has
    any is dirty.
    """

    @classmethod
    def url_fields(cls, scheme: str, rest: str) -> dict[str, Any]:
        """As for SQLAlchemy, the path is a SID, and a service is given as `?service_name=`."""
        fields = server_fields(rest)
        options = fields.pop("options", {})
        if "database" in fields:
            fields["sid"] = fields.pop("database")
        if "service_name" in options:
            fields["database"] = options.pop("service_name")
        own = ("thick", "empty_as_null", "letter_case")
        fields |= {name: options.pop(name) for name in own if name in options}
        return fields | ({"options": options} if options else {})

    @property
    def service(self) -> str:
        return self.database or self.sid or ""

    def instance(self) -> str:
        # Each user has a schema of its own, so one name means another table to each.
        return f"{super().instance()} {self.sid or ''} {(self.user or '').upper()}"

    def local_fields(self) -> list[str]:
        # The client library reads this machine's wallets and settings.
        return super().local_fields() + ["thick"] * self.thick

    @model_validator(mode="after")
    def _within_the_driver(self) -> Self:
        if bool(self.database) == bool(self.sid):
            raise invalid("give either database, the name of the service, or sid", "database")
        for field in ("host", "database", "sid"):
            # They become part of a connect descriptor, which could name another host.
            if not re.fullmatch(r"[\w.:%$#-]*", getattr(self, field) or ""):
                raise invalid("expected a plain name", field)
        if self.thick and self.tls_mode not in (None, "off"):
            raise invalid("with thick, the client library's sqlnet.ora sets up encryption", "tls")
        if self.tunnel and self.tls_mode == "verify":
            raise invalid("the driver cannot check a certificate through a tunnel; use tls: require", "tls")
        for name, value in self.options.items():
            if name not in _OPTIONS:
                raise invalid(f'unknown option "{name}".{suggestion(name, _OPTIONS)}', "options", name)
            if not re.fullmatch(r"[0-9]{1,4}", value):
                raise invalid("expected a whole number of seconds", "options", name)
        return self


CONNECTIONS.add(OracleConnection)
