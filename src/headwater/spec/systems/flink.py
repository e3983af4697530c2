"""Flink."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, model_validator

from headwater.spec.base import LocalPath, invalid
from headwater.spec.connections import CONNECTIONS, Connection, Port, server_fields


def _host(text: str) -> str:
    if not re.fullmatch(r"[\w.-]+|[0-9A-Fa-f:.]+", text, re.ASCII):
        raise invalid("expected the name or address of a host, without a scheme or a port")
    return text


def _folder(text: str) -> str:
    if not re.match(r"/|[a-z][a-z0-9+]*://[^@]*$", text):
        raise invalid("expected an absolute path, or an address such as s3://bucket/flink with no password")
    return text.rstrip("/") or "/"


class FlinkConnection(Connection):
    """A session cluster of Flink 2.2."""

    holds = "jobs"
    schemes = ("flink",)

    type: Literal["flink"] = "flink"
    host: Annotated[str, AfterValidator(_host)] = "localhost"
    """Of its REST API."""
    port: Port = 8081
    """Of its REST API."""
    folder: Annotated[str, AfterValidator(_folder)] | None = None
    """For checkpoints and savepoints: a path or an address that all its hosts reach. Dirty rows and dataflows
    need a path that Headwater reaches too.
    """
    python: str = "python3"
    """For Python functions: the interpreter on its TaskManagers that has `apache-flink`."""
    tls: Literal["off", "verify"] | None = None
    """By default `verify` if a certificate is given, and else `off`."""
    tls_ca: LocalPath | None = None
    """The certificate of the authority that signed the cluster's, if this machine does not know it."""
    tls_cert: LocalPath | None = None
    """The certificate to show, if the cluster wants one."""
    tls_key: LocalPath | None = None
    """The key of `tls_cert`, unless that file holds it too."""

    @model_validator(mode="after")
    def _one_meaning(self) -> Self:
        for name in ("tls_ca", "tls_cert"):
            if self.tls == "off" and getattr(self, name):
                raise invalid(f"tls: off takes no {name}", name)
        if self.tls_key and not self.tls_cert:
            raise invalid("tls_key goes with tls_cert", "tls_key")
        return self

    @property
    def has_tls(self) -> bool:
        return bool(self.tls == "verify" or self.tls_ca or self.tls_cert)

    @classmethod
    def url_fields(cls, scheme: str, rest: str) -> dict[str, Any]:
        fields = server_fields(rest)
        options = fields.pop("options", {})
        return {**options, **fields}

    def local_fields(self) -> list[str]:
        # Jobs are code, and the cluster may be on this machine; so may its folder.
        return ["host"]

    @property
    def place(self) -> str:
        """For messages."""
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


CONNECTIONS.add(FlinkConnection)
