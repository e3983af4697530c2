"""Reads a slot, and hands over its changes in whole transactions where they fit."""

import time
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from headwater.connectors.changes.model import Changes, Entry, Note, Position
from headwater.connectors.changes.sources import StreamState, Undecodable
from headwater.connectors.postgres.capture import pgoutput
from headwater.connectors.postgres.capture.following import PostgresFollowing
from headwater.connectors.postgres.capture.pgoutput import Messages, Relation
from headwater.connectors.postgres.capture.walsender import WalSender

_STATUS_SECONDS = 0.5


class PostgresStream:
    def __init__(self, sender: WalSender, following: PostgresFollowing, lsn: int, confirmed: int) -> None:
        self._sender, self._following = sender, following
        self._lsn, self._confirmed, self._told = lsn, confirmed, confirmed
        self._wanted: frozenset[str] = frozenset(following.state.tables)
        self._relations: dict[int, Relation] = {}
        self._unread: list[bytes] = []
        self._transaction = np.zeros((3, 1), np.int64)
        """The place, id and time of the last one that began."""
        self._rows = 0
        self._described: tuple[int, int] | None = None
        """How many rows had come before the last relation, and its oid."""
        self._told_at = 0.0
        self.is_between_transactions = True
        self.settled: Position | None = None

    @property
    def position(self) -> Position:
        return {"lsn": self._lsn}

    @property
    def state(self) -> StreamState:
        return self._following.state

    def follow(self, tables: Collection[str], *, hurry: bool = False) -> None:
        if hurry or self._wanted != frozenset(tables):
            self._following.hurry()
        self._wanted = frozenset(tables)

    def confirm(self, position: Position) -> None:
        self._confirmed = max(self._confirmed, position["lsn"])

    def tell(self, *, wants_reply: bool = True) -> None:
        # A server that shuts down waits until all is confirmed, unless it was last told no such position.
        confirmed = self._confirmed if self._confirmed > self._told else 0
        self._sender.tell(self._lsn, confirmed, wants_reply=wants_reply)
        self._told, self._told_at = self._confirmed, time.monotonic()

    def read(self) -> Sequence[Entry]:
        following, entries = self._following, []
        if following.look is None and following.is_due:
            following.start_looking(self._wanted)
            self._told_at = 0
        if not self._is_past_look():
            if time.monotonic() > self._told_at + (
                _STATUS_SECONDS / 10 if following.look else _STATUS_SECONDS
            ):
                self.tell()
            self._unread += self._sender.gather()
            entries = self._decoded() if self._unread else []
        if self._is_past_look():
            found, settled = following.finish_looking(self._lsn)
            entries += found
            self.settled = self.settled if settled is None else {"lsn": settled}
        return entries

    def _is_past_look(self) -> bool:
        look = self._following.look
        return look is not None and self.is_between_transactions and self._lsn >= look.ended

    def _decoded(self) -> list[Entry]:
        messages = Messages(self._unread)
        begins, commits = (np.flatnonzero(messages.tags == tag) for tag in (pgoutput.BEGIN, pgoutput.COMMIT))
        count = len(self._unread)
        if len(commits):
            count = begins[-1] if len(begins) and begins[-1] > commits[-1] else count
            self._lsn, self.is_between_transactions = messages.end_of_commit(commits[-1]), True
        elif len(begins):
            self.is_between_transactions = False
        tags, begins = messages.tags[:count], begins[begins < count]
        del self._unread[:count]
        last = commits[-1] if len(commits) else 0
        if self.is_between_transactions and len(alive := np.flatnonzero(tags[last:] == pgoutput.KEEPALIVE)):
            self._lsn = max(self._lsn, messages.end_of_log(last + alive[-1]))
        transactions = np.hstack([self._transaction, messages.begins(begins)])
        self._transaction = transactions[:, -1:]
        return list(self._entries(messages, tags, transactions[:, np.cumsum(tags == pgoutput.BEGIN)]))

    def _entries(self, messages: Messages, tags: Any, marks: Any) -> Iterator[Entry]:
        """`marks` has the place, id and time of each message's transaction."""
        is_row = np.isin(tags, [pgoutput.INSERT, pgoutput.UPDATE, pgoutput.DELETE])
        start = 0
        for number in np.flatnonzero((tags == pgoutput.RELATION) | (tags == pgoutput.TRUNCATE)).tolist():
            relation = messages.relation(number) if tags[number] == pgoutput.RELATION else None
            if relation is None or self._relations.setdefault(relation.oid, relation) != relation:
                yield from self._changes(messages, start + np.flatnonzero(is_row[start:number]), marks)
                start = number
            if relation:
                self._relations[relation.oid] = relation
                # A partition is described right after its table.
                rows = self._rows + int(np.count_nonzero(is_row[:number]))
                if self._described and self._described[0] == rows and self._described[1] != relation.oid:
                    self._following.meet_partition(self._described[1], relation.oid)
                self._described = rows, relation.oid
                continue
            self._described = None
            place, transaction, _ = marks[:, number].tolist()
            for table in filter(None, map(self._following.tables_by_oid.get, messages.truncated(number))):
                yield Note(table, "truncated", place=place, transaction=transaction)
        yield from self._changes(messages, start + np.flatnonzero(is_row[start:]), marks)
        self._rows += int(np.count_nonzero(is_row))

    def _changes(self, messages: Messages, numbers: Any, marks: Any) -> Iterator[Entry]:
        oids = messages.oids(numbers)
        for oid in np.unique(oids).tolist():
            if (table := self._following.tables_by_oid.get(oid)) is None:
                continue
            if oid not in self._relations:
                raise Undecodable(f"PostgreSQL sent rows of {table} without its columns")
            own = numbers[oids == oid]
            shape, notes = self._following.meet(table, self._relations[oid])
            yield from (note._replace(place=int(marks[0, own[0]])) for note in notes)
            rows, operations, origins, unchanged = messages.rows(own, shape)
            places, transactions, times = marks[:, origins]
            yield Changes(table, shape, rows, operations, places, transactions, times, unchanged)
