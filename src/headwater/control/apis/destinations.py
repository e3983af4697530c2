"""Where received rows go, and how each place commits them together with their call's receipt."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.protocols import REPLACED
from headwater.engine.apis.pools import Pool
from headwater.engine.apis.writing import WRITTEN_TYPES, Rows, open_table
from headwater.errors import BuildError, FieldPath, StoreFailed
from headwater.spec.apis.receiving import Receive
from headwater.spec.connections import Connection
from headwater.spec.systems.queues import QUEUE_NAME, QueueConnection
from headwater.sql.tables import split_table_name
from headwater.store.apis import queues, receipts
from headwater.store.apis.receipts import Receipt
from headwater.store.database import Store, clock
from headwater.store.formats import fields_in, versioned

_TARGET = ("receive", "target")


class Destination(Protocol):
    def put(self, rows: Rows, receipt: Receipt | None, cancellation: Cancellation) -> Receipt | None:
        """Commits the rows; unless the receipt's key has an earlier one, which is given."""


def faults_of_target(receive: Receive, connection: Connection) -> Iterator[tuple[FieldPath, str]]:
    target = receive.target
    if isinstance(connection, QueueConnection):
        if not QUEUE_NAME.fullmatch(target.table):
            yield (*_TARGET, "table"), "a queue's name has at most 128 letters, digits, _ and -"
        if target.mode != "append" or target.key:
            message = "a queue only appends; give the mode and the key to the task that reads it"
            yield (*_TARGET, "key" if target.mode == "append" else "mode"), message
    elif connection.type not in WRITTEN_TYPES:
        message = (
            f'connection "{connection.name}" is of type {connection.type}, in which an API cannot store each '
            "call exactly once; receive into a connection of type queue, and have a task copy from there"
        )
        yield (*_TARGET, "connection"), message
    else:
        try:
            split_table_name(target.table)
        except BuildError as error:
            yield (*_TARGET, "table"), error.message


def destination_of(store: Store, api_id: str, receive: Receive, pool: Pool) -> Destination:
    # Its connection may have changed since it was published.
    for path, message in faults_of_target(receive, connection := pool.connection):
        raise BuildError(message, path=path)
    if isinstance(connection, QueueConnection):
        assert connection.queues
        return _Queue(store, connection.queues.id, receive.target.table)
    return _Table(store, f"receipt of {api_id}", receive, pool)


@dataclass(frozen=True)
class _Queue:
    store: Store
    connection_id: str
    name: str

    def put(self, rows: Rows, receipt: Receipt | None, cancellation: Cancellation) -> Receipt | None:
        entry = queues.pack(rows.fields, rows.columns, rows.count)
        with self.store.writing() as store:
            if receipt and (earlier := receipts.keep(store, receipt, clock(store))):
                return earlier
            if rows.count:
                queues.add(store, self.connection_id, self.name, entry)
            cancellation.check()
        return None


@dataclass(frozen=True)
class _Table:
    """A checkpoint holds the receipt of the last commit, and the store all that came before.

    Whoever overwrites it first sees it into the store, under the table's lock. So wherever a process dies,
    the receipt of each commit is in one of the two.
    """

    store: Store
    checkpoint: str
    receive: Receive
    pool: Pool

    def put(self, rows: Rows, receipt: Receipt | None, cancellation: Cancellation) -> Receipt | None:
        with (
            self.pool.writing.lent() as connection,
            open_table(self.receive, connection, cancellation) as table,
        ):
            if receipt and (earlier := self._settled(table.checkpoint(self.checkpoint), receipt.key)):
                return earlier
            table.commit(rows, {self.checkpoint: _packed(receipt)} if receipt else {})
        if receipt:
            # So that a retry finds it even if the API has another table by then.
            with suppress(StoreFailed):
                self._keep(receipt)
        return None

    def _settled(self, checkpoint: str | None, key: str) -> Receipt | None:
        """The receipt that a key has, once that of the last commit is in the store."""
        last = None if checkpoint is None or checkpoint == REPLACED else _unpacked(checkpoint)
        with self.store.reading() as store:
            earlier = receipts.find(store, key, now := clock(store))
            if last is None or last.until <= now or receipts.find(store, last.key, now):
                return earlier
        self._keep(last)
        return last if last.key == key else earlier

    def _keep(self, receipt: Receipt) -> None:
        with self.store.writing() as store:
            receipts.keep(store, receipt, clock(store))


def _packed(receipt: Receipt) -> str:
    return json.dumps(versioned(**receipt._asdict() | {"until": receipt.until.isoformat()}))


def _unpacked(checkpoint: str) -> Receipt:
    fields = fields_in(json.loads(checkpoint))
    return Receipt(until=datetime.fromisoformat(fields.pop("until")), **fields)
