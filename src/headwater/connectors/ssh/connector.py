from contextlib import AbstractContextManager

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.programs.model import Process
from headwater.connectors.registry import connector
from headwater.connectors.ssh.client import label, open_transport, shown
from headwater.connectors.ssh.process import start_process
from headwater.spec.connections import SshConnection


@connector(SshConnection)
class Ssh:
    def __init__(self, spec: SshConnection) -> None:
        self._spec = spec

    def test(self, cancellation: Cancellation) -> str:
        with open_transport(self._spec) as transport:
            key = transport.get_remote_server_key()
        return f"{label(self._spec)}, as {self._spec.user}, with the {shown(key)}"

    def start(self, command: str) -> AbstractContextManager[Process]:
        return start_process(self._spec, command)
