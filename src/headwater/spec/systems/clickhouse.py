"""ClickHouse."""

from typing import Any, Literal

from pydantic import field_validator

from headwater.spec.base import invalid
from headwater.spec.connections import CONNECTIONS, Port, ServerConnection, server_fields

_TLS_PORTS = (443, 8443)
# They travel beside the settings, and would change who signs in or what runs.
_NOT_SETTINGS = {"user", "query", "query_id", "database", "default_format", "compress", "decompress"}
_NOT_SETTINGS |= {"session_id", "session_check", "close_session", "readonly"}


class ClickHouseConnection(ServerConnection):
    """ClickHouse, by its HTTP interface.

    By default it signs in as `default`, to that user's own database. Its `options` are settings of
    ClickHouse, sent with each statement. A port speaks either HTTP or HTTPS, so `tls` is by default `verify`
    on 443 and 8443, and `off` elsewhere. In a URL, `clickhouse+https://`, `secure=true` and `protocol=https`
    mean `verify` and port 8443.
    """

    schemes = ("clickhouse",)

    type: Literal["clickhouse"] = "clickhouse"
    port: Port = 8123
    """Of the HTTP interface, never the native 9000. It must always lead to the same server, since a load
    takes many requests.
    """

    @classmethod
    def url_fields(cls, scheme: str, rest: str) -> dict[str, Any]:
        fields = server_fields(rest)
        # As other clients spell it. Sent on as a setting, it would be refused only after the password.
        options = fields.get("options", {})
        asked = {options.pop(name, "").lower() for name in ("secure", "protocol", "ssl")}
        is_secure = scheme.endswith("+https") or asked & {"true", "1", "https"}
        return ({"port": 8443, "tls": "verify"} if is_secure else {}) | fields

    def local_fields(self) -> list[str]:
        # Its options are settings of the server.
        return [name for name in super().local_fields() if name != "options"]

    @property
    def tls_mode(self) -> str:
        """A port speaks either HTTP or HTTPS, so there is nothing to negotiate."""
        mode = super().tls_mode
        if mode in (None, "prefer"):
            return "off" if self.port not in _TLS_PORTS else "require" if mode else "verify"
        return str(mode)

    @field_validator("options")
    @classmethod
    def _only_settings(cls, options: dict[str, str]) -> dict[str, str]:
        for name in _NOT_SETTINGS.intersection(options):
            raise invalid(f'options are settings of ClickHouse, and "{name}" cannot be one', name)
        return options


CONNECTIONS.add(ClickHouseConnection)
