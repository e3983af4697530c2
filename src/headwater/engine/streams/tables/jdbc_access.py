"""A database's connection in the words of its JDBC driver. `Connecting.java` unpacks them."""

import base64
import json
import re
from dataclasses import dataclass, field
from urllib.parse import quote

from headwater.connectors.flink import certificates
from headwater.errors import BuildError
from headwater.spec.connections import MySqlConnection, PostgresConnection, ServerConnection

_POSTGRES = {
    # The server then reads a text as the type of its column, such as a uuid or an enum.
    "stringtype": "unspecified",
    # After five runs of a statement, the driver would spell values by itself.
    "binaryTransfer": "false",
    "reWriteBatchedInserts": "true",
    "tcpKeepAlive": "true",
    "ApplicationName": "headwater",
}
_POSTGRES_OPTIONS = {
    "application_name": "ApplicationName",
    "channel_binding": "channelBinding",
    "connect_timeout": "connectTimeout",
    "options": "options",
    "sslmode": "sslmode",
}
_TUNING = re.compile("keepalives.*|tcp_user_timeout|target_session_attrs|charset|local_infile")
"""Options that Java does without."""
_MYSQL = {
    # The text protocol rounds FLOAT.
    "useServerPrepStmts": "true",
    "rewriteBatchedStatements": "true",
    "tinyInt1isBit": "false",
    "yearIsDateType": "false",
    "characterEncoding": "UTF-8",
    "allowPublicKeyRetrieval": "true",
    "netTimeoutForStreamingResults": "86400",
    "openTelemetry": "DISABLED",
}
_MYSQL_TLS = {"off": "DISABLED", "prefer": "PREFERRED", "require": "REQUIRED", "verify": "VERIFY_IDENTITY"}
_STRICT = (
    "SET sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES', 'NO_AUTO_VALUE_ON_ZERO')"
)


@dataclass(repr=False)
class _Access:
    driver: str
    properties: dict[str, str]
    session: list[str]
    files: list[dict[str, str]] = field(default_factory=list)

    def add_file(self, name: str, suffix: str, content: bytes) -> None:
        self.files.append({"property": name, "suffix": suffix, "content": base64.b64encode(content).decode()})


def check_reachable(spec: ServerConnection) -> None:
    if spec.tunnel:
        raise BuildError(f'connection "{spec.name}" goes through a tunnel, which Flink cannot use')
    if not re.fullmatch(r"[\w.:-]+", spec.host):
        raise BuildError(
            f'connection "{spec.name}" needs one host with a port for Flink, not a socket or a list'
        )


def jdbc_options(
    spec: PostgresConnection | MySqlConnection, user: str, database: str, *, has_instants: bool
) -> dict[str, str]:
    """The password is a secret as a whole."""
    access = _postgres(spec) if isinstance(spec, PostgresConnection) else _mysql(spec, has_instants)
    password = spec.password.get_secret_value() if spec.password else ""
    properties = access.properties | {"user": user, "password": password}
    host = f"[{spec.host}]" if ":" in spec.host else spec.host
    return {
        "url": f"jdbc:headwater:{spec.type}://{host}:{spec.port}/{quote(database, '')}",
        "username": user,
        "password": json.dumps(vars(access) | {"properties": properties}),
    }


def _postgres(spec: PostgresConnection) -> _Access:
    session = ["SET TimeZone = 'UTC'; SET IntervalStyle = 'postgres'; SET extra_float_digits = 3"]
    session += ["SET default_transaction_read_only = on"] * spec.is_read_only
    access, options = _Access("org.postgresql.Driver", dict(_POSTGRES), session), spec.libpq_options()
    authority, certificate, key = (options.pop(name, None) for name in ("sslrootcert", "sslcert", "sslkey"))
    if certificate:
        access.add_file("sslkey", ".p12", certificates.key_store(certificate, key or certificate))
        access.properties["sslpassword"] = certificates.STORE_PASSWORD
    is_usual = authority == "system" or (spec.tls_mode == "verify" and not (spec.tls_ca or certificate))
    if is_usual:
        access.properties["sslfactory"] = "org.postgresql.ssl.DefaultJavaSSLFactory"
    elif authority:
        access.add_file("sslrootcert", ".crt", certificates.certificates_pem(authority).encode())
    for name, value in options.items():
        if name in _POSTGRES_OPTIONS:
            access.properties[_POSTGRES_OPTIONS[name]] = value
        else:
            _pass_over(spec, name)
    return access


def _mysql(spec: MySqlConnection, has_instants: bool) -> _Access:
    # Only with instants, because the zone also decides what a table's own DEFAULT NOW() means.
    session = [_STRICT, *["SET time_zone = '+00:00'"] * has_instants]
    session += ["SET SESSION TRANSACTION READ ONLY"] * spec.is_read_only
    options = dict(spec.options)
    is_off = options.pop("ssl_disabled", "").lower() in ("1", "true", "yes", "on")
    own = {
        "sslMode": _MYSQL_TLS[spec.tls_mode or ("off" if is_off else "prefer")],
        "connectTimeout": str(round(float(options.pop("connect_timeout", 10)) * 1000)),
    }
    for name in options:
        _pass_over(spec, name)
    access = _Access("com.mysql.cj.jdbc.Driver", _MYSQL | own, session)
    stores = {"trust": certificates.trust_store(spec.tls_ca)} if spec.tls_ca else {}
    if spec.tls_cert and spec.tls_key:
        stores["client"] = certificates.key_store(spec.tls_cert, spec.tls_key)
    for role, store in stores.items():
        access.add_file(f"{role}CertificateKeyStoreUrl", ".p12", store)
        access.properties[f"{role}CertificateKeyStoreType"] = "PKCS12"
        access.properties[f"{role}CertificateKeyStorePassword"] = certificates.STORE_PASSWORD
    return access


def _pass_over(spec: ServerConnection, option: str) -> None:
    if not _TUNING.fullmatch(option):
        hint = "; use the tls fields" if option.startswith("ssl") else ""
        raise BuildError(
            f'connection "{spec.name}" has the option "{option}", which Flink cannot follow{hint}'
        )
