"""An HTTP connection to a database's server, with its TLS and tunnel.

It is built on `http.client`, whose socket a stop can shut, and which lets a body wait for `100 Continue`.
"""

import base64
import http.client
import select
import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from headwater.connectors import network
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.keep_alive import keep_alive
from headwater.errors import ConnectionFailed
from headwater.spec.connections import ServerConnection

CONNECT_SECONDS = 10
# Servers close a connection that has been idle for a few seconds, and a write cannot be sent twice.
_IDLE_SECONDS = 1


def tls_context(spec: ServerConnection) -> ssl.SSLContext | None:
    """None unless the connection demands TLS."""
    if spec.tls_mode not in ("require", "verify"):
        return None
    network.check_tls_files(spec)
    context = ssl.create_default_context(cafile=spec.tls_ca)
    if spec.tls_mode == "require":
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if spec.tls_cert:
        context.load_cert_chain(spec.tls_cert, spec.tls_key)
    return context


def basic_authorization(spec: ServerConnection, default_user: str) -> str:
    password = spec.password.get_secret_value() if spec.password else ""
    return "Basic " + base64.b64encode(f"{spec.user or default_user}:{password}".encode()).decode()


class HttpLine(http.client.HTTPConnection):
    def __init__(
        self, label: str, host: str, port: int, tls: ssl.SSLContext | None, tunnel: int | None
    ) -> None:
        super().__init__(host, port)
        self.label = label
        self._tls = tls
        self._way = (network.LOOPBACK, tunnel) if tunnel else (host, port)
        self._used = 0.0
        self._socket: socket.socket | None = None
        """Unlike `sock`, it stays while a reply that ends the connection is read."""
        self._timeout: float | None = None

    def another(self) -> "HttpLine":
        line = HttpLine(self.label, self.host, self.port, self._tls, None)
        line._way = self._way
        return line

    def connect(self) -> None:
        try:
            self.sock = self._socket = socket.create_connection(self._way, CONNECT_SECONDS)
            self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            keep_alive(self.sock)
            if self._tls:
                self.sock = self._socket = self._tls.wrap_socket(self.sock, server_hostname=self.host)
        except (OSError, UnicodeError) as error:
            raise network.unreachable(self.label, cause_of(error)) from None
        self.sock.settimeout(self._timeout)

    def shut(self) -> None:
        """Ends a wait in another thread."""
        if self._socket:
            with suppress(OSError):
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def has_spoken(self, seconds: float) -> bool:
        poll = select.poll()
        poll.register(self.sock, select.POLLIN)
        return bool(poll.poll(seconds * 1000))

    @contextmanager
    def exchange(self, cancellation: Cancellation, timeout: float | None = None) -> Iterator[None]:
        """One request and its reply."""
        if self.sock and (time.monotonic() - self._used > _IDLE_SECONDS or self.has_spoken(0)):
            self.close()
        self._timeout = timeout
        if self.sock:
            self.sock.settimeout(timeout)
        try:
            with cancellation.interrupting(self.shut):
                yield
        except BaseException as error:
            self.close()
            if isinstance(error, Exception):
                cancellation.check()
            if isinstance(error, OSError | http.client.HTTPException):
                raise ConnectionFailed(f"lost the connection to {self.label}: {cause_of(error)}") from None
            raise
        self._used = time.monotonic()


def cause_of(error: Exception) -> str:
    if isinstance(error, http.client.IncompleteRead | http.client.RemoteDisconnected):
        return "it was closed"
    if isinstance(error, http.client.HTTPException):
        return "invalid response"
    return getattr(error, "strerror", None) or str(error)


@contextmanager
def open_line(
    spec: ServerConnection, product: str, host: str, port: int, tls: ssl.SSLContext | None
) -> Iterator[HttpLine]:
    there = spec.model_copy(update={"host": host, "port": port})
    label = f"{product} at {there.place}"
    if not host.isprintable() or " " in host:
        raise network.unreachable(label, "could not resolve host")
    with network.tunnel_of(there) as tunnel, closing(HttpLine(label, host, port, tls, tunnel)) as line:
        yield line
