"""FineDataLink's digest signature: an HMAC over the request, with a timestamp and a nonce."""

import hashlib
import hmac
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from headwater.control.apis.calls import Call

SCHEME = "HMAC-SHA256"
WINDOW_SECONDS = 300
"""How far a caller's clock may be from ours."""
_PARTS = {"signature": rb"[A-Za-z0-9+/]{43}=", "nonce": rb"[!-~]{1,128}", "timestamp": rb"[0-9]{1,15}"}
# Not the escapes of & = / and the like, or one signature would fit two different calls.
_HARMLESS_ESCAPE = re.compile(rb"%(20|3[Aa]|[89A-Fa-f][0-9A-Fa-f])")


class Signature(NamedTuple):
    signature: bytes
    nonce: bytes
    timestamp: bytes
    """Milliseconds since 1970."""


def signature_in(authorization: bytes) -> Signature | None:
    scheme, _, rest = authorization.partition(b" ")
    pairs = (part.strip().partition(b"=") for part in rest.split(b",", len(_PARTS)))
    given = {name.lower().decode("latin-1"): value for name, _, value in pairs}
    if scheme.upper() != SCHEME.encode() or given.keys() != _PARTS.keys():
        return None
    return Signature(**given) if all(re.fullmatch(_PARTS[name], given[name]) for name in given) else None


def is_signed(call: Call, body: bytes, given: Signature, secrets: Iterable[bytes]) -> bool:
    return any(
        hmac.compare_digest(b64encode(hmac.digest(secret, text, "sha256")), given.signature)
        for text, secret in product(_texts(call, body, given), secrets)
    )


def _texts(call: Call, body: bytes, given: Signature) -> Iterator[bytes]:
    """A client's HTTP library may escape the path, or add a charset, after its program has signed."""
    path = (f"{call.target}?{call.query}" if call.query else call.target).encode("latin-1")
    paths = [path, _HARMLESS_ESCAPE.sub(lambda found: unquote_to_bytes(found[0]), path)]
    content_type = call.headers.get(b"content-type", b"") if call.method == "POST" else b""
    types = [content_type, content_type.partition(b";")[0].strip()]
    md5 = hashlib.md5(body, usedforsecurity=False)
    # Java's BigInteger, which such programs make hex with, drops leading zeros.
    digests = (
        [md5.hexdigest().encode(), md5.hexdigest().lstrip("0").encode(), md5.digest()] if body else [b""]
    )
    for own in dict.fromkeys(product(paths, types, map(b64encode, digests))):
        yield b"\n".join([call.method.encode(), given.nonce, given.timestamp, *own])
