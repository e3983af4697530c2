"""Signs in to an SSH host, once its key is known to be right."""

import io
import logging
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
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
_KNOWN_HOSTS = "~/.ssh/known_hosts"
_HOST_KEY_TYPES = {
    **{name: name for name in ("ssh-ed25519", *(f"ecdsa-sha2-nistp{bits}" for bits in (256, 384, 521)))},
    **dict.fromkeys(("rsa-sha2-512", "rsa-sha2-256", "ssh-rsa"), "ssh-rsa"),
}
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


class _Expected(paramiko.MissingHostKeyPolicy):
    """The library is told of no host, so it asks this about each."""

    def __init__(self, spec: SshConnection) -> None:
        self._spec = spec
        known = [] if spec.host_key else _known_keys(spec)
        self._fingerprints = (
            [spec.host_key] if spec.host_key else [fingerprint(key.asbytes()) for key in known]
        )
        types = {key.get_name() for key in known}
        # A host has a key of each type, and must show one that is known.
        self.unwanted = [name for name, kind in _HOST_KEY_TYPES.items() if types and kind not in types]

    def missing_host_key(self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey) -> None:
        if not self._fingerprints:
            raise ConnectionFailed(
                f"{label(self._spec)} is not known. It shows the {shown(key)}; if its administrator "
                "confirms that, give it as host_key"
            )
        if fingerprint(key.asbytes()) not in self._fingerprints:
            raise ConnectionFailed(
                f"{label(self._spec)} shows the {shown(key)}, which is not the one in "
                f"{'host_key' if self._spec.host_key else _KNOWN_HOSTS}. Nothing was sent to it. "
                "Ask its administrator whether this key is right"
            )


@contextmanager
def open_transport(spec: SshConnection) -> Iterator[paramiko.Transport]:
    key, password = _private_key(spec), spec.secrets().get("password")
    if key is None and password is None:
        raise ConnectionFailed(f'connection "{spec.name}" needs a password, a private_key or a key_file')
    with closing(paramiko.SSHClient()) as client:
        client.set_missing_host_key_policy(expected := _Expected(spec))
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
                    disabled_algorithms={"keys": expected.unwanted},
                )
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


def _known_keys(spec: SshConnection) -> list[paramiko.PKey]:
    """The library's own reader fails on a marked or damaged line, and keeps one key of each type."""
    file = Path(_KNOWN_HOSTS).expanduser()
    lines = file.read_text(errors="replace").splitlines() if file.is_file() else []
    entries = [words for line in lines if len(words := line.split()) > 2]
    revoked = {entry[3] for entry in entries if len(entry) > 3 and entry[0] == "@revoked"}
    name = spec.host.lower() if spec.port == 22 else f"[{spec.host.lower()}]:{spec.port}"
    keys = []
    for hosts, kind, key, *_ in entries:
        with suppress(paramiko.hostkeys.InvalidHostKey, paramiko.SSHException, ValueError, AssertionError):
            names = [name, *([paramiko.HostKeys.hash_host(name, hosts)] if hosts.startswith("|1|") else [])]
            if key not in revoked and set(names) & set(hosts.split(",")):
                found = paramiko.hostkeys.HostKeyEntry.from_line(f"{name} {kind} {key}")
                keys += [found.key] if found else []
    return keys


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
