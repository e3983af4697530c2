"""Microsoft SQL Server."""

import re
from typing import Any, Literal, Self

from pydantic import model_validator

from headwater.errors import suggestion
from headwater.spec.base import invalid
from headwater.spec.connections import CONNECTIONS, Port, ServerConnection, server_fields

_OPTIONS = ("application_name", "connect_timeout")
_YES = ("yes", "true", "mandatory", "strict")


class SqlServerConnection(ServerConnection):
    r"""Microsoft SQL Server or Azure SQL.

    The user `DOMAIN\name` signs in with NTLM; with no user, it takes the Kerberos ticket of the account that
    runs Headwater. It takes no `tls_cert` or `tls_key`, and in a URL, ODBC's `Encrypt` and
    `TrustServerCertificate` become `tls`. Its `options` are `application_name`, and `connect_timeout`, by
    default 10 seconds.
    """

    schemes = ("mssql", "sqlserver")
    is_proven = False

    type: Literal["sqlserver"] = "sqlserver"
    port: Port = 1433
    """Reach a named instance by its port."""

    @classmethod
    def url_fields(cls, scheme: str, rest: str) -> dict[str, Any]:
        """A URL that was written for ODBC keeps its meaning."""
        fields = server_fields(rest)
        options = {name.lower(): value for name, value in fields.pop("options", {}).items()}
        encrypt, trust = (options.pop(name, "").lower() for name in ("encrypt", "trustservercertificate"))
        if encrypt in _YES:
            fields.setdefault("tls", "require" if trust in _YES and encrypt != "strict" else "verify")
        kept = {name: value for name, value in options.items() if name not in ("driver", "charset")}
        return fields | ({"options": kept} if kept else {})

    def local_fields(self) -> list[str]:
        # With no user, the driver signs in by the Kerberos ticket of the account that runs it.
        return [name for name in super().local_fields() if name != "options"] + ["user"] * (not self.user)

    @model_validator(mode="after")
    def _within_the_driver(self) -> Self:
        if not re.fullmatch(r"[\w.:%-]+", self.host):
            raise invalid("expected a host's name or address; reach a named instance by its port", "host")
        if self.tls_cert:
            raise invalid("SQL Server takes no certificate from a client", "tls_cert")
        for name, value in self.options.items():
            if name not in _OPTIONS:
                raise invalid(f'unknown option "{name}".{suggestion(name, _OPTIONS)}', "options", name)
            if name == "connect_timeout" and not re.fullmatch(r"[0-9]{1,4}", value):
                raise invalid("expected a whole number of seconds", "options", name)
        return self


CONNECTIONS.add(SqlServerConnection)
