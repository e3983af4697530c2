"""TLS to a cluster's REST API, for our own client and for the planner's."""

import ssl
from pathlib import Path

from headwater.connectors import network
from headwater.errors import BuildError
from headwater.spec.systems.flink import FlinkConnection

# By itself, Flink offers only TLS 1.2 with RSA, which a proxy before the cluster may not have.
_PROTOCOLS = "TLSv1.3,TLSv1.2"
_CIPHERS = [
    f"TLS_{exchange}AES_{size}"
    for exchange in ("", "ECDHE_ECDSA_WITH_", "ECDHE_RSA_WITH_")
    for size in ("128_GCM_SHA256", "256_GCM_SHA384")
]


def tls_context(spec: FlinkConnection) -> ssl.SSLContext:
    if not spec.has_tls:
        # Loading this machine's authorities would take longer than most calls.
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    network.check_tls_files(spec)
    context = network.trusting(spec.tls_ca)
    if spec.tls_cert:
        context.load_cert_chain(spec.tls_cert, spec.tls_key)
    return context


def tls_settings(spec: FlinkConnection, folder: Path) -> dict[str, str]:
    """In Flink's words. They name stores that it puts into a private folder."""
    if not spec.has_tls:
        return {}
    from headwater.connectors.flink import certificates

    if (authorities := spec.tls_ca or ssl.get_default_verify_paths().cafile) is None:
        raise BuildError(f'this machine has no file of authorities, so connection "{spec.name}" needs tls_ca')
    stores = {"truststore": certificates.trust_store(authorities)}
    own = {"enabled": "true"}
    if spec.tls_cert:
        stores["keystore"] = certificates.key_store(spec.tls_cert, spec.tls_key or spec.tls_cert)
        own |= {"authentication-enabled": "true", "key-password": certificates.STORE_PASSWORD}
    for name, data in stores.items():
        (file := folder / f"{name}.p12").write_bytes(data)
        own |= {name: str(file), f"{name}-password": certificates.STORE_PASSWORD, f"{name}-type": "PKCS12"}
    settings = {f"security.ssl.rest.{name}": value for name, value in own.items()}
    return settings | {"security.ssl.protocol": _PROTOCOLS, "security.ssl.algorithms": ",".join(_CIPHERS)}
