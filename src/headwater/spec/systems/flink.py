"""Flink."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator

from headwater.spec.base import invalid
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
