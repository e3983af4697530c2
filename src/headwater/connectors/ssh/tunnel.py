"""Leads a port on loopback to a server behind an SSH host."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

import paramiko

from headwater.connectors import network
from headwater.connectors.ssh.client import TIMEOUT, label, open_transport
from headwater.errors import ConnectionFailed
from headwater.spec.connections import SshConnection

_PIECE = 1 << 18
_BROKEN = (OSError, EOFError, paramiko.SSHException)


@contextmanager
def open_tunnel(via: SshConnection, host: str, port: int) -> Iterator[int]:
    """It takes any number of connections, since a query is cancelled over a second one."""
    with open_transport(via) as transport, socket.create_server((network.LOOPBACK, 0)) as listener:

        def open_channel() -> paramiko.Channel:
            return transport.open_channel(
                "direct-tcpip", (host, port), (network.LOOPBACK, 0), timeout=TIMEOUT
            )

        # The first is opened here, where its failure can be told.
        try:
            first = open_channel()
        except _BROKEN as error:
            raise _no_way(via, f"{host}:{port}", error) from None
        _start(_serve, listener, first, open_channel)
        try:
            yield listener.getsockname()[1]
        finally:
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)


def _no_way(via: SshConnection, address: str, error: Exception) -> ConnectionFailed:
    if getattr(error, "code", None) == paramiko.common.OPEN_FAILED_ADMINISTRATIVELY_PROHIBITED:
        return ConnectionFailed(
            f"{label(via)} allows no tunnel to {address}; see its AllowTcpForwarding and PermitOpen"
        )
    return ConnectionFailed(
        f"{label(via)} cannot reach {address}. Give the host and port as they are seen from there"
    )


def _serve(
    listener: socket.socket, first: paramiko.Channel | None, open_channel: Callable[[], paramiko.Channel]
) -> None:
    with suppress(OSError):
        while True:
            _start(_relay, listener.accept()[0], first, open_channel)
            first = None


def _relay(
    near: socket.socket, far: paramiko.Channel | None, open_channel: Callable[[], paramiko.Channel]
) -> None:
    with near, suppress(*_BROKEN), closing(far or open_channel()) as channel:
        near.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        _start(_pump, near, channel)
        _pump(channel, near)


def _pump(source: socket.socket | paramiko.Channel, sink: socket.socket | paramiko.Channel) -> None:
    with suppress(*_BROKEN):
        while piece := source.recv(_PIECE):
            sink.sendall(piece)
    # The other end must learn that this one is gone, or it would wait for ever.
    with suppress(*_BROKEN):
        if isinstance(sink, socket.socket):
            sink.shutdown(socket.SHUT_RDWR)
        else:
            sink.close()


def _start(work: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=work, args=arguments, name="tunnel", daemon=True).start()
