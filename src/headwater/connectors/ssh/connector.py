from headwater.connectors.cancellation import Cancellation
from headwater.connectors.registry import connector
from headwater.connectors.ssh.client import label, open_transport, shown
from headwater.spec.connections import SshConnection


@connector(SshConnection)
class Ssh:
    def __init__(self, spec: SshConnection) -> None:
        self._spec = spec

    def test(self, cancellation: Cancellation) -> str:
        with open_transport(self._spec) as transport:
            key = transport.get_remote_server_key()
        return f"{label(self._spec)}, as {self._spec.user}, with the {shown(key)}"
