"""What connections to servers have in common: the way there, and what to say when it is shut."""

import re
import socket
import ssl
from contextlib import AbstractContextManager, nullcontext

from headwater.errors import ConnectionFailed
from headwater.spec.connections import ServerConnection
from headwater.spec.systems.clusters import ClusterConnection
from headwater.spec.systems.flink import FlinkConnection

LOOPBACK = "127.0.0.1"
# The drivers give no codes for most of these. The first that matches is the advice.
_ADVICE = {
    "resolve host|translate host|name or service not known|name resolution|nodename nor": (
        "Check the spelling of host; this machine must be able to look it up."
    ),
    "connection refused": "Nothing listens there: check the port, and that the server is running.",
    "timed out|timeout expired|no route to host|network is unreachable": (
        "Nothing answered in time: check the host and port, and any firewall on the way."
    ),
    "does not match host|hostname mismatch|address mismatch": "Give as host a name that its certificate has.",
    "certificate verify failed": "Give as tls_ca the certificate of the authority that signed the server's.",
    "not support ssl|ssl is required but": "Turn TLS on in the server, or set tls to prefer.",
    "insecure transport|pg_hba.*no encryption": "The server may want TLS: set tls to require or verify.",
    "valid client certificate": "Give tls_cert and tls_key.",
    "pg_hba|is not allowed to connect": "The server does not admit this user from this machine's address.",
    "access denied .* to database|permission denied for database": "Grant the user access to the database.",
    "authentication failed|access denied|no password supplied": "Check the user and the password.",
    'database ".*" does not exist|unknown database': "Check the database's name and its letter case.",
    "too many (clients|connections)|connection slots": "The server has no connection to spare; try later.",
    "invalid response|packet sequence|protocol banner": "Another kind of server may be on this port.",
}


def unreachable(server: str, cause: str) -> ConnectionFailed:
    advice = next((text for sign, text in _ADVICE.items() if re.search(sign, cause, re.IGNORECASE)), None)
    said = f"{cause.rstrip('.')}. {advice}" if advice else cause
    return ConnectionFailed(f"cannot connect to {server}: {said}")


def reached(product: str, spec: ServerConnection, user: str, *, encrypted: bool) -> str:
    tls = "with verified TLS" if spec.tls_mode == "verify" else "with TLS"
    return f"{product} at {spec.place}, as {user}, {tls if encrypted else 'without TLS'}"


def trusting(tls_ca: str | None) -> ssl.SSLContext:
    """It checks a server's certificate by this authority, or else by those of this machine."""
    try:
        return ssl.create_default_context(cafile=tls_ca)
    except ssl.SSLError:
        raise ConnectionFailed(f"cannot use tls_ca {tls_ca}: it must be a certificate in PEM") from None
    except OSError as error:
        raise ConnectionFailed(f"cannot read tls_ca {tls_ca}: {error.strerror}") from None


def check_tls_files(spec: ServerConnection | ClusterConnection | FlinkConnection) -> None:
    """The drivers do not say which file is at fault, and one of them passes over a missing certificate."""
    if not (spec.tls_ca or spec.tls_cert):
        return
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if what := spec.tls_ca and f"tls_ca {spec.tls_ca}":
            context.load_verify_locations(spec.tls_ca)
        if spec.tls_cert:
            what = f"tls_cert {spec.tls_cert} with tls_key {spec.tls_key}"
            context.load_cert_chain(spec.tls_cert, spec.tls_key, password="")
    except ssl.SSLError:
        raise ConnectionFailed(
            f"cannot use {what}: each must be PEM with no passphrase, and a key must fit its certificate"
        ) from None
    except OSError as error:
        raise ConnectionFailed(f"cannot read {what}: {error.strerror}") from None


def tunnel_of(spec: ServerConnection) -> AbstractContextManager[int | None]:
    """A port on loopback that leads to the server, if it has a tunnel."""
    if spec.via is None:
        return nullcontext()
    from headwater.connectors.ssh.tunnel import open_tunnel

    return open_tunnel(spec.via, spec.host, spec.port)


def enter(tunnel: int) -> socket.socket:
    end = socket.create_connection((LOOPBACK, tunnel))
    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return end
