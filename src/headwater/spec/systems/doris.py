"""Apache Doris and StarRocks, which was forked from it."""

from typing import Annotated, Any, Literal

from pydantic import Field

from headwater.spec.connections import CONNECTIONS, Port, ServerConnection, server_fields


class FrontendConnection(ServerConnection):
    """The frontend of a cluster, which has one port for SQL and another for loads.

    The user is `root` by default, and `options` are as for MySQL. Loads use HTTPS only with `tls: require` or
    `verify`, and every node must then speak it.
    """

    is_proven = False

    port: Port = 9030
    """Of a frontend's MySQL protocol."""
    http_port: Port = 8030
    """Of the same frontend's HTTP interface, which takes loads."""
    replicas: Annotated[int, Field(ge=1, le=100)] | None = None
    """Of the tables that Headwater creates. By default the cluster's own number, which needs three backends;
    set 1 on a single machine.
    """

    @classmethod
    def url_fields(cls, scheme: str, rest: str) -> dict[str, Any]:
        fields = server_fields(rest)
        options = fields.get("options", {})
        return fields | {name: options.pop(name) for name in ("http_port", "replicas") if name in options}

    def audience(self) -> str:
        return f"{super().audience()} {self.http_port}"


class DorisConnection(FrontendConnection):
    """Apache Doris."""

    schemes = ("doris",)

    type: Literal["doris"] = "doris"


class StarRocksConnection(FrontendConnection):
    """StarRocks."""

    schemes = ("starrocks",)

    type: Literal["starrocks"] = "starrocks"


CONNECTIONS.add(DorisConnection)
CONNECTIONS.add(StarRocksConnection)
