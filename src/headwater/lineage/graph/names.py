"""Which table a dataset is."""

import hashlib
import re
from collections.abc import Iterable
from typing import NamedTuple

FILE = "file"
APIS, APPS = SERVICE = "headwater://api", "headwater://app"
"""The instances whose tables are APIs and apps. So `api/orders` is an end of a full name."""
_SCHEMES = {"postgresql": "postgres", "sqlserver": "mssql", "mariadb": "mysql", "s3a": "s3", "s3n": "s3"}
_PORTS = {"kafka": 9092, "mongodb": 27017, "mssql": 1433, "mysql": 3306, "oracle": 1521, "postgres": 5432}
_SERVER = re.compile(r"(?P<scheme>[\w+.-]+)://(?P<host>[^/]*?)(?::(?P<port>\d{1,5}))?/?")
_LOOPBACK = ("127.0.0.1", "::1", "[::1]")
_LONGEST_STEM = 200


class Claim(NamedTuple):
    """What one connection says of the instance that it reaches."""

    instance: str
    addresses: tuple[str, ...]
    aliases: tuple[str, ...]
    place: str = ""
    """A digest, which changes if the names that it is given come to mean other tables."""


class Instances:
    """Gives each instance one name, of all that connections and other tools have for it."""

    def __init__(self, claims: Iterable[Claim] = ()) -> None:
        stated: dict[str, set[str]] = {}
        implied: dict[str, set[str]] = {}
        for claim in claims:
            own = normal(claim.instance)
            for found, names in ((stated, claim.aliases), (implied, claim.addresses)):
                for name in {*map(normal, names)} - {own}:
                    found.setdefault(name, set()).add(own)
        # Two namespaces on one address were given to tell them apart, so the address means neither.
        self._means = {name: min(owners) for name, owners in implied.items() if len(owners) == 1}
        self._means |= {name: min(owners) for name, owners in stated.items()}

    def __call__(self, namespace: str) -> str:
        way = [normal(namespace)]
        while (following := self._means.get(way[-1])) is not None:
            if following in way:
                return min(way[way.index(following) :])
            way.append(following)
        return way[-1]

    def moved_in(self, other: "Instances") -> set[str]:
        """The instances here that would lose some table there."""
        return {self(name) for name in {*self._means, *other._means} if self(name) != other(name)}


def normal(namespace: str) -> str:
    """One spelling of an address. What is no address stays as it is."""
    if not (found := _SERVER.fullmatch(namespace.partition(",")[0] if "://" in namespace else namespace)):
        return namespace
    scheme, host = found["scheme"].lower(), found["host"].lower()
    scheme, host = _SCHEMES.get(scheme, scheme), "localhost" if host in _LOOPBACK else host
    if scheme == FILE and host in ("", "localhost") and not found["port"]:
        return FILE
    port = found["port"] or _PORTS.get(scheme)
    return f"{scheme}://{host}:{port}" if port else f"{scheme}://{host}"


def key_of(*parts: str) -> str:
    """The same in every store, whatever came first."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def full_name(instance: str, name: str) -> str:
    return name if instance in (FILE, "") else f"{instance}/{name.removeprefix('/')}"


def stem_of(name: str) -> str:
    """What all the names that `fits` a table share with it."""
    return re.split("[./]", name)[-1].casefold()[:_LONGEST_STEM]


def fits(wanted: str, whole: str) -> bool:
    """Whether it is the full name, or an end of it that starts after a dot or a slash."""
    return whole == wanted or whole.endswith((f".{wanted}", f"/{wanted}"))
