"""Signs in to an SSH host, once its key is known to be right."""

import io
import logging
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from headwater.connectors import network
from headwater.errors import ConnectionFailed
from headwater.spec.connections import SshConnection, fingerprint

TIMEOUT = 10
_KEEPALIVE = 30
_MAX_KEY_BYTES = 1 << 16
_KEY_CLASSES: dict[type, type[paramiko.PKey]] = {
    ed25519.Ed25519PrivateKey: paramiko.Ed25519Key,
    ec.EllipticCurvePrivateKey: paramiko.ECDSAKey,
    rsa.RSAPrivateKey: paramiko.RSAKey,
}
# Its own thread would print each failure, with a traceback, beside the error that is raised.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


def label(spec: SshConnection) -> str:
    return f"SSH at {spec.host}:{spec.port}"


def shown(key: paramiko.PKey) -> str:
    return f"{key.get_name()} key {fingerprint(key.asbytes())}"


class _Pinned(paramiko.MissingHostKeyPolicy):
    def __init__(self, spec: SshConnection) -> None:
        self._spec = spec

    def missing_host_key(self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey) -> None:
        if self._spec.host_key is None:
            raise ConnectionFailed(
                f"{label(self._spec)} is not known. It shows the {shown(key)}; if its administrator "
                "confirms that, give it as host_key"
            )
        if self._spec.host_key != fingerprint(key.asbytes()):
            raise _impostor(self._spec, key, "host_key")


def _impostor(spec: SshConnection, key: paramiko.PKey, source: str) -> ConnectionFailed:
    return ConnectionFailed(
        f"{label(spec)} shows the {shown(key)}, which is not the one in {source}. Nothing was sent to it. "
        "Ask its administrator whether this key is right"
    )


@contextmanager
def open_transport(spec: SshConnection) -> Iterator[paramiko.Transport]:
    key, password = _private_key(spec), spec.secrets().get("password")
    if key is None and password is None:
        raise ConnectionFailed(f'connection "{spec.name}" needs a password, a private_key or a key_file')
    with closing(paramiko.SSHClient()) as client:
        client.set_missing_host_key_policy(_Pinned(spec))
        if spec.host_key is None:
            _load_known_hosts(client)
        try:
            with closing(socket.create_connection((spec.host, spec.port), TIMEOUT)) as line:
                line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                # It signs in with what the connection holds, never with the keys of whoever runs Headwater.
                client.connect(
                    spec.host,
                    spec.port,
                    spec.user,
                    password,
                    key,
                    sock=line.dup(),
                    allow_agent=False,
                    look_for_keys=False,
                    banner_timeout=TIMEOUT,
                )
        except paramiko.BadHostKeyException as error:
            raise _impostor(spec, error.key, "~/.ssh/known_hosts") from None
        except paramiko.AuthenticationException:
            offered = " and ".join(["key"] * bool(key) + ["password"] * (password is not None))
            raise ConnectionFailed(f'{label(spec)} refused the {offered} of user "{spec.user}"') from None
        except (paramiko.SSHException, OSError, EOFError, ValueError) as error:
            cause = getattr(error, "strerror", None) or str(error) or "it hung up"
            raise network.unreachable(label(spec), cause) from None
        transport = client.get_transport()
        assert transport is not None
        transport.set_keepalive(_KEEPALIVE)
        yield transport


def _load_known_hosts(client: paramiko.SSHClient) -> None:
    file = Path("~/.ssh/known_hosts").expanduser()
    lines = file.read_text(errors="replace").splitlines() if file.is_file() else []
    entries = [line.split() for line in lines]
    revoked = {entry[3] for entry in entries if len(entry) > 3 and entry[0] == "@revoked"}
    # The library's own reader fails on a line with a marker, and on a damaged one.
    for entry in entries:
        if len(entry) > 2 and entry[0][0] not in "#@" and entry[2] not in revoked:
            try:
                found = paramiko.hostkeys.HostKeyEntry.from_line(" ".join(entry))
            except (paramiko.hostkeys.InvalidHostKey, paramiko.SSHException, ValueError):
                continue
            if found is None:
                continue
            for host in found.hostnames:
                client.get_host_keys().add(host, entry[1], found.key)


def _private_key(spec: SshConnection) -> paramiko.PKey | None:
    secrets = {name: value.encode() for name, value in spec.secrets().items()}
    text, what = secrets.get("private_key"), f'the private_key of connection "{spec.name}"'
    if spec.key_file:
        try:
            with Path(what := spec.key_file).open("rb") as file:
                text = file.read(_MAX_KEY_BYTES)
        except OSError as error:
            raise ConnectionFailed(f"cannot read key_file {what}: {error.strerror}") from None
    if text is None:
        return None
    load: Any = (
        serialization.load_ssh_private_key if b"OPENSSH" in text else serialization.load_pem_private_key
    )
    try:
        key = load(text.strip() + b"\n", secrets.get("passphrase") or None)
        kind = next(ours for theirs, ours in _KEY_CLASSES.items() if isinstance(key, theirs))
    except (ValueError, TypeError, UnsupportedAlgorithm, StopIteration):
        raise ConnectionFailed(
            f"cannot use {what}: it must be a private Ed25519, ECDSA or RSA key in OpenSSH's format or PEM, "
            "with the right passphrase if it has one"
        ) from None
    plain = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
    )
    return kind.from_private_key(io.StringIO(plain.decode()))
