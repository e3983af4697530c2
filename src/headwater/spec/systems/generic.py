"""Any database that SQLAlchemy has a dialect for."""

import json
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, SecretStr, TypeAdapter, ValidationInfo, field_validator

from headwater.spec.base import LocalPath, invalid
from headwater.spec.connections import CONNECTIONS, DatabaseConnection, Port, server_fields

_SECRET = re.compile(r"passw(or)?d|pwd|passphrase|secret|token|(api|private|access)_?key$", re.IGNORECASE)
_SECRET_INSIDE = re.compile(r"(pwd|password)\s*=", re.IGNORECASE)


def _dialect(text: str) -> str:
    if not re.fullmatch(r"\w+(\+\w+)?", text):
        raise invalid("expected a dialect, perhaps with its driver, such as postgresql+psycopg")
    return text.lower()


class GenericConnection(DatabaseConnection):
    """Any database that has a SQLAlchemy dialect."""

    schemes = ("sqlalchemy",)

    type: Literal["sqlalchemy"] = "sqlalchemy"
    dialect: Annotated[str, AfterValidator(_dialect)]
    """What a SQLAlchemy URL starts with, such as `db2+ibm_db`. Its package must be installed. Drivers for
    asyncio are refused.
    """
    host: str | None = None
    """As in that URL."""
    port: Port | None = None
    """As in that URL."""
    database: str | None = None
    """As in that URL."""
    user: str | None = None
    """Who signs in."""
    password: SecretStr | None = None
    """That user's."""
    options: dict[str, str] = Field(default_factory=dict)
    """The query string of that URL, where the driver's TLS is set too. It cannot hold a secret."""

    @classmethod
    def url_fields(cls, scheme: str, rest: str) -> dict[str, Any]:
        dialect = scheme.partition("+")[2]
        if not dialect:
            raise invalid("name the dialect too, as in sqlalchemy+postgresql+psycopg://host/database", "url")
        return {"dialect": dialect, **server_fields(rest)}

    @property
    def backend(self) -> str:
        return self.dialect.partition("+")[0]

    @property
    def place(self) -> str:
        """For messages."""
        return f"{self.host}{f':{self.port}' if self.port else ''}" if self.host else self.database or ""

    def local_fields(self) -> list[str]:
        # Nothing is known of what a dialect and its options can reach.
        return ["dialect"]

    def audience(self) -> str:
        # To some drivers the database or an option is the address.
        return json.dumps([super().audience(), self.dialect, self.database, sorted(self.options.items())])

    def instance(self) -> str:
        address = self.namespace or f"{self.backend} {self.host} {self.port} {sorted(self.options.items())}"
        return f"{self.type} {address} {self.database or ''}"

    @field_validator("database")
    @classmethod
    def _whole_path(cls, database: str, info: ValidationInfo) -> str:
        if info.data.get("dialect", "").partition("+")[0] not in ("sqlite", "duckdb"):
            return database
        return TypeAdapter(LocalPath).validate_python(database, context=info.context)

    @field_validator("options")
    @classmethod
    def _no_secrets(cls, options: dict[str, str]) -> dict[str, str]:
        for name, value in options.items():
            if _SECRET.search(name) or _SECRET_INSIDE.search(value):
                raise invalid(f'options are stored unencrypted, so "{name}" cannot hold a secret', name)
        return options


CONNECTIONS.add(GenericConnection)
