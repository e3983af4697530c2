"""Signs in to an FTP server, and carries commands and data."""

import ftplib
import socket
import ssl
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress

from headwater.connectors import network
from headwater.connectors.storage.servers import (
    CONNECT_SECONDS,
    SILENCE_SECONDS,
    Refusal,
    encoded,
    said,
)
from headwater.errors import BuildError, ConnectionFailed, quoted
from headwater.spec.systems.storage import FtpConnection

_BLOCK = 1 << 18
_GOODBYE_SECONDS = 2
# The library sees bytes, one to a character, so that no name is beyond it.
_BYTES = "latin-1"
_CLOSING = "421"


def label(spec: FtpConnection) -> str:
    return f"FTP at {spec.host}:{spec.known_port}"


@contextmanager
def open_ftp(spec: FtpConnection) -> Iterator["Ftp"]:
    with closing(Ftp(spec)) as ftp:
        try:
            ftp.sign_in()
        except (OSError, Refusal) as error:
            cause = said(getattr(error, "strerror", None) or error)
            if spec.tls == "explicit" and isinstance(error, TimeoutError) and ftp.is_connected:
                cause = "it sends no greeting; if it wants TLS from the start, set tls to implicit"
            elif spec.tls == "implicit" and "WRONG_VERSION_NUMBER" in cause:
                cause = "it does not start with TLS; set tls to explicit"
            raise network.unreachable(label(spec), cause) from None
        yield ftp


class Ftp:
    """Raises `Refusal`, which starts with the reply's code, and `ConnectionError` or `TimeoutError`."""

    def __init__(self, spec: FtpConnection) -> None:
        self._spec = spec
        self._tls = None if spec.tls == "off" else network.trusting(spec.tls_ca)
        self._replies = ftplib.FTP(encoding=_BYTES)
        self._control: socket.socket | None = None
        self._has_epsv = True
        self.features: set[str] = set()

    @property
    def is_connected(self) -> bool:
        return self._control is not None

    def close(self) -> None:
        if self._control:
            with suppress(OSError):
                self._control.settimeout(0)
                self._control.send(b"QUIT\r\n")
            # This wakes a thread that is still reading.
            with suppress(OSError):
                socket.socket.shutdown(self._control, socket.SHUT_RDWR)
        self._replies.close()

    def _use(self, control: socket.socket) -> None:
        if self._replies.file:
            self._replies.file.close()
        self._control = self._replies.sock = control
        self._replies.file = control.makefile("r", encoding=_BYTES)

    def _secure(self) -> None:
        assert self._tls
        assert self._control
        self._use(self._tls.wrap_socket(self._control, server_hostname=self._spec.host))

    def sign_in(self) -> None:
        spec = self._spec
        try:
            self._use(control := socket.create_connection((spec.host, spec.known_port), CONNECT_SECONDS))
        except ValueError:
            raise ConnectionError("cannot resolve host") from None
        control.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # It is silent during a transfer, and routers forget silent connections.
        control.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        if hasattr(socket, "TCP_KEEPIDLE"):
            control.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60)
        self._peer = control.getpeername()[0]
        if spec.tls == "implicit":
            self._secure()
        self._reply()
        if spec.tls == "explicit":
            try:
                self.ask("AUTH TLS")
            except Refusal:
                raise Refusal("it offers no TLS. To send the password in the clear, set tls to off") from None
            self._secure()
        assert self._control
        self._control.settimeout(SILENCE_SECONDS)
        self._give_password()
        if self._tls:
            self.ask("PBSZ 0")
            self.ask("PROT P")
        with suppress(Refusal):
            self.features = {line.split()[0].upper() for line in self.ask("FEAT").split("\n") if line.split()}
        if "UTF8" in self.features:
            with suppress(Refusal):
                self.ask(f"OPTS UTF8 {'ON' if spec.encoding == 'utf-8' else 'OFF'}")
        self.ask("TYPE I")

    def _give_password(self) -> None:
        user = self._spec.user
        password = self._spec.secrets().get("password", "anonymous@" * (user == "anonymous"))
        try:
            if self.ask("USER", user).startswith("3"):
                self.ask("PASS", password)
        except BuildError:
            raise ConnectionFailed("FTP cannot carry a character of the user or the password") from None
        except Refusal as error:
            reply = said(str(error).replace(password, "***") if password else error)
            raise ConnectionFailed(f'{label(self._spec)} refused user "{user}": {reply}') from None

    def _reply(self) -> str:
        with _failures():
            try:
                return self.decoded(self._replies.getresp().encode(_BYTES))
            except (ftplib.error_perm, ftplib.error_temp) as error:
                text = self.decoded(str(error).encode(_BYTES))
                raise (ConnectionError if text.startswith(_CLOSING) else Refusal)(text) from None

    def decoded(self, data: bytes) -> str:
        return data.decode(self._spec.encoding, "surrogateescape")

    def checked(self, argument: str) -> bytes:
        data = encoded(argument, self._spec.encoding)
        # 255 starts a Telnet command, which some servers take out of the name.
        if set(data) & set(b"\r\n\0\xff"):
            raise BuildError(f"FTP cannot carry the name {quoted(argument, 200)}", path=("path",))
        return data

    def ask(self, command: str, argument: str | None = None) -> str:
        assert self._control
        line = command.encode() + (b"" if argument is None else b" " + self.checked(argument))
        with _failures():
            self._control.sendall(line + b"\r\n")
        return self._reply()

    def _passive_port(self) -> int:
        with _failures():
            if self._has_epsv:
                with suppress(Refusal):
                    return ftplib.parse229(self.ask("EPSV"), (self._peer, 0))[1]
                self._has_epsv = False
            return ftplib.parse227(self.ask("PASV"))[1]

    @contextmanager
    def _data(self, command: str, path: str | None) -> Iterator[socket.socket]:
        """It goes to the server itself, whatever host the reply names."""
        port = self._passive_port()
        try:
            data = socket.create_connection((self._peer, port), CONNECT_SECONDS)
        except (OSError, OverflowError):
            raise ConnectionError(f"its data port {port} is shut; is a firewall on the way?") from None
        try:
            data.settimeout(SILENCE_SECONDS)
            data.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            is_open = self.ask(command, path).startswith("1")
            try:
                if self._tls and isinstance(self._control, ssl.SSLSocket):
                    # By the session, servers tell that both connections come from one client.
                    with _failures():
                        data = self._tls.wrap_socket(
                            data, server_hostname=self._spec.host, session=self._control.session
                        )
                yield data
            except Exception as error:
                data.close()
                if is_open and not isinstance(error, TimeoutError):
                    self._explain(error)
                raise
            if isinstance(data, ssl.SSLSocket):
                # Some servers never answer the end of TLS.
                data.settimeout(_GOODBYE_SECONDS)
                with suppress(OSError):
                    data.unwrap()
            with suppress(OSError):
                data.shutdown(socket.SHUT_WR)
            if is_open:
                self._reply()
        finally:
            data.close()

    def _explain(self, error: Exception) -> None:
        """The reply to a broken transfer must be read, and says why if the server broke it."""
        try:
            self._reply()
        except Refusal:
            if isinstance(error, ConnectionError):
                raise
        except OSError:
            pass

    def download(self, command: str, path: str | None, write: Callable[[bytes], object]) -> None:
        with self._data(command, path) as data:
            while True:
                with _failures():
                    block = data.recv(_BLOCK)
                if not block:
                    return
                write(block)

    def upload(self, path: str, blocks: Iterable[bytes]) -> None:
        with self._data("STOR", path) as data:
            for block in blocks:
                with _failures():
                    data.sendall(block)


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise
    except EOFError:
        raise ConnectionError("it hung up") from None
    except OSError as error:
        raise ConnectionError(error.strerror or str(error)) from None
    except (ftplib.Error, ValueError) as error:
        raise ConnectionError(f"invalid response {said(error)}") from None
