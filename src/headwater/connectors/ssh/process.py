"""A command on an SSH host."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import paramiko

from headwater.connectors.programs.model import Process
from headwater.connectors.ssh.client import TIMEOUT, label, open_transport
from headwater.errors import ConnectionFailed
from headwater.spec.connections import SshConnection


@contextmanager
def start_process(spec: SshConnection, command: str) -> Iterator[Process]:
    with open_transport(spec) as transport:
        try:
            channel = transport.open_session(timeout=TIMEOUT)
            channel.set_combine_stderr(True)
            channel.exec_command(command)
        except (paramiko.SSHException, OSError, EOFError) as error:
            raise ConnectionFailed(f"{label(spec)} would not run a command: {error}") from None
        with closing(channel):
            yield _Remote(channel)


class _Remote:
    """A lost connection reads as the end of the output."""

    def __init__(self, channel: paramiko.Channel) -> None:
        self._channel = channel

    def send(self, data: bytes) -> None:
        self._channel.settimeout(TIMEOUT)
        with suppress(OSError, EOFError):
            self._channel.sendall(data)
            return
        self._channel.close()

    def hang_up(self) -> None:
        with suppress(OSError, EOFError):
            self._channel.shutdown_write()

    def receive(self, seconds: float) -> bytes | None:
        self._channel.settimeout(seconds)
        try:
            return self._channel.recv(1 << 16)
        except TimeoutError:
            return None

    @property
    def has_exited(self) -> bool:
        return self._channel.exit_status_ready()
