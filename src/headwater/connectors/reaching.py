"""What mail and HTTP have in common: a bound on the whole exchange, and faults of the network."""

import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.network import unreachable
from headwater.errors import HeadwaterError

CONNECT_SECONDS = 10
EXCHANGE_SECONDS = 30.0


class Refused(HeadwaterError):
    """Trying again would end the same way."""


class Unavailable(HeadwaterError):
    """It may succeed later."""

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait
        """For so many seconds, the service wants no request at all."""


@contextmanager
def bounded(
    peer: str, cancellation: Cancellation, seconds: float | None = None
) -> Iterator[Callable[[socket.socket], None]]:
    """Shuts the sockets that it is given when time is up. With a timeout on reads, a peer could drip on."""
    seconds = seconds or EXCHANGE_SECONDS
    watched: list[socket.socket] = []
    is_over = threading.Event()

    def shut() -> None:
        is_over.set()
        for end in watched:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def watch(end: socket.socket) -> None:
        # A copy, since TLS takes the descriptor away from the original.
        watched.append(end.dup())
        if is_over.is_set():
            shut()

    timer = threading.Timer(seconds, shut)
    timer.daemon = True
    timer.start()
    try:
        with cancellation.interrupting(shut):
            yield watch
    except HeadwaterError:
        cancellation.check()
        if is_over.is_set():
            raise Unavailable(f"{peer} did not answer within {seconds:g} seconds") from None
        raise
    finally:
        timer.cancel()
        for end in watched:
            end.close()


def network_fault(peer: str, error: BaseException) -> Refused | Unavailable:
    """Only a certificate that fails its check is for good."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, OSError):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        # The rest of it names the host, which may be a part of a secret.
        reason = cause.verify_message.partition(",")[0]
        return Refused(unreachable(peer, f"certificate verify failed: {reason}").message)
    if isinstance(cause, ssl.SSLError) and cause.reason in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
        return Refused(f"cannot connect to {peer}: it does not speak TLS on this port")
    if not isinstance(cause, OSError):
        return Unavailable(f"{peer} broke off, or answered in another protocol")
    return Unavailable(unreachable(peer, cause.strerror or str(cause)).message)
