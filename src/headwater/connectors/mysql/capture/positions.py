"""Positions in the binary log: a file and a byte in it, and the GTIDs before that where there are any."""

import re
import struct
from typing import Any
from uuid import UUID

from headwater.connectors.changes.model import Position
from headwater.connectors.mysql.client import Client
from headwater.errors import BuildError

_BYTE_BITS = 36
_MYSQL_GTIDS = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(:\d{1,18}(-\d{1,18})?)+"
_MARIADB_GTID = r"\d{1,10}-\d{1,10}-\d{1,20}"


class Gtids:
    """MySQL has ranges of numbers for each server. MariaDB has the last transaction of each domain."""

    def __init__(self, text: str) -> None:
        self._ranges: dict[bytes, list[list[int]]] = {}
        self._domains: dict[int, tuple[int, int]] = {}
        for part in filter(None, "".join(text.lower().split()).split(",")):
            if re.fullmatch(_MARIADB_GTID, part):
                self.advance(*map(int, part.split("-")))
            elif re.fullmatch(_MYSQL_GTIDS, part):
                server, *ranges = part.split(":")
                for ends in (span.split("-") for span in ranges):
                    self.add(UUID(server).bytes, int(ends[0]), int(ends[-1]))
            else:
                raise BuildError(f'"{part[:80]}" is not a set of GTIDs with no tags')

    def advance(self, domain: int, server: int, number: int) -> None:
        self._domains[domain] = server, number

    def add(self, server: bytes, first: int, last: int) -> None:
        ranges = self._ranges.setdefault(server, [])
        if ranges and ranges[-1][1] + 1 == first:
            ranges[-1][1] = last
            return
        merged: list[list[int]] = []
        for span in sorted([*ranges, [first, last]]):
            if merged and span[0] <= merged[-1][1] + 1:
                merged[-1][1] = max(merged[-1][1], span[1])
            else:
                merged.append(span)
        self._ranges[server] = merged

    def holds(self, other: "Gtids") -> bool:
        return all(
            any(low <= first and last <= high for low, high in self._ranges.get(server, ()))
            for server, ranges in other._ranges.items()
            for first, last in ranges
        ) and all(
            self._domains.get(domain, (0, 0))[1] >= last for domain, (_, last) in other._domains.items()
        )

    def packed(self) -> bytes:
        """For COM_BINLOG_DUMP_GTID."""
        return struct.pack("<Q", len(self._ranges)) + b"".join(
            server
            + struct.pack("<Q", len(ranges))
            + b"".join(struct.pack("<QQ", a, b + 1) for a, b in ranges)
            for server, ranges in self._ranges.items()
        )

    def __str__(self) -> str:
        servers = (
            ":".join([str(UUID(bytes=server)), *(f"{a}-{b}" if a < b else str(a) for a, b in ranges)])
            for server, ranges in sorted(self._ranges.items())
        )
        domains = (f"{domain}-{server}-{last}" for domain, (server, last) in sorted(self._domains.items()))
        return ",".join([*servers, *domains])


def place_of(file: str | None, byte: int) -> int:
    return int(file.rpartition(".")[2]) << _BYTE_BITS | byte if file else 0


def spell(position: Position | int) -> str:
    if isinstance(position, int):
        return "{:06}:{}".format(*divmod(position, 2**_BYTE_BITS))
    return str(position["gtids"] or f"{position['file']}:{position['byte']}")


def reached(position: Position, goal: Position) -> bool:
    if position["gtids"] is not None and goal["gtids"] is not None:
        return Gtids(position["gtids"]).holds(Gtids(goal["gtids"]))
    return place_of(position["file"], position["byte"]) >= place_of(goal["file"], goal["byte"])


def point(text: str, now: Position) -> Position:
    if found := re.fullmatch(r"\s*([^\s:]+\.\d{6,}):(\d{1,9}|[1-3]\d{9})\s*", text):
        return {**now, "file": found[1], "byte": int(found[2]), "gtids": None}
    if now["gtids"] is None or not re.match(rf"\s*({_MYSQL_GTIDS}|{_MARIADB_GTID})", text.lower()):
        gtids = "" if now["gtids"] is None else ", or the GTIDs that come before it"
        raise BuildError(
            "expected a time such as 2026-01-31T08:00+08:00, or a position in the binary log such as "
            f"{now['file']}:{now['byte']}{gtids}"
        )
    return {**now, "file": None, "byte": 0, "gtids": str(Gtids(text))}


def now(client: Client) -> Position:
    if client.is_mariadb:
        gtids, server = client.query("SELECT @@gtid_binlog_pos, @@server_id")[0]
    else:
        gtids, server = client.query("SELECT IF(@@gtid_mode = 'ON', @@gtid_executed, NULL), @@server_uuid")[0]
    for file, byte, *_ in status(client):
        return {"file": file, "byte": byte, "gtids": gtids and str(Gtids(gtids)), "server": server}
    raise BuildError(f"{client.label} keeps no binary log")


def status(client: Client) -> list[Any]:
    is_renamed = not (client.is_mariadb or client.server.is_mysql_before(8, 2))
    return client.query("SHOW BINARY LOG STATUS" if is_renamed else "SHOW MASTER STATUS")
