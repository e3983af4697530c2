"""A connection's PEM files, in the forms that Java reads."""

from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
from cryptography.hazmat.primitives.serialization import pkcs12

from headwater.errors import BuildError

STORE_PASSWORD = "headwater"
"""Java reads no key store without one. It protects nothing: a store is kept as a secret."""


def _read(path: str) -> bytes:
    try:
        return Path(path).expanduser().read_bytes()
    except OSError as error:
        raise BuildError(f"cannot read {path}: {error.strerror}") from None


def _certificates(path: str) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(_read(path))
    except ValueError:
        raise BuildError(f"{path} holds no certificate in PEM") from None


def _key(path: str) -> PrivateKeyTypes:
    try:
        return serialization.load_pem_private_key(_read(path), None)
    except (ValueError, TypeError):
        raise BuildError(f"{path} holds no key in PEM without a passphrase") from None


def certificates_pem(path: str) -> str:
    return "".join(one.public_bytes(serialization.Encoding.PEM).decode() for one in _certificates(path))


def key_pem(path: str) -> str:
    """In PKCS #8."""
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return _key(path).private_bytes(*form, serialization.NoEncryption()).decode()


def trust_store(path: str) -> bytes:
    entries = [pkcs12.PKCS12Certificate(one, b"%d" % n) for n, one in enumerate(_certificates(path))]
    return pkcs12.serialize_java_truststore(entries, _encryption())


def key_store(certificate: str, key: str) -> bytes:
    own, *chain = _certificates(certificate)
    # PostgreSQL's driver looks for this name.
    return pkcs12.serialize_key_and_certificates(b"user", _key(key), own, chain, _encryption())  # type: ignore[arg-type]


def _encryption() -> serialization.KeySerializationEncryption:
    return (
        serialization.PrivateFormat.PKCS12.encryption_builder().kdf_rounds(1).build(STORE_PASSWORD.encode())
    )
