"""Writes a table with COPY FROM STDIN, in one transaction that also holds its DDL.

Its lock, settings and temporary tables end with that transaction, since a pooler may then give the session to
someone else.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from headwater.connectors import statements
from headwater.connectors.postgres import catalog
from headwater.connectors.postgres.client import (
    BINARY_HEADER,
    BINARY_TRAILER,
    TRANSFER_SETTINGS,
    Client,
    Payload,
    open_client,
)
from headwater.connectors.postgres.tables import creation
from headwater.connectors.postgres.types import BinaryCopy, native_type
from headwater.connectors.protocols import Load, Refused, Session, WireBatch
from headwater.errors import HeadwaterError
from headwater.spec.endpoints import KEYED_MODES, Target
from headwater.sql.dialects import POSTGRES
from headwater.sql.tables import Column, Table

if TYPE_CHECKING:
    import pyarrow as pa

# The transaction is idle for as long as the source takes.
_SETTINGS = f"{TRANSFER_SETTINGS}; SET idle_in_transaction_session_timeout = 0".replace("SET", "SET LOCAL")
_STAGE = "pg_temp._headwater_stage"
_KEYS = "pg_temp._headwater_keys"
_CASCADES = """
SELECT conrelid::regclass::text FROM pg_constraint
WHERE contype = 'f' AND confdeltype IN ('c', 'n', 'd') AND conrelid <> %(oid)s
  AND confrelid IN (SELECT %(oid)s::oid UNION SELECT relid FROM pg_partition_tree(%(oid)s::oid))
  AND conrelid NOT IN (SELECT relid FROM pg_partition_tree(%(oid)s::oid))
UNION ALL
SELECT relname::text FROM pg_inherits JOIN pg_class ON oid = inhrelid
WHERE inhparent = %(oid)s AND NOT relispartition
"""
_TRIGGERS = """
SELECT 1 FROM pg_trigger WHERE NOT tgisinternal
  AND tgrelid IN (SELECT %(oid)s::oid UNION SELECT relid FROM pg_partition_tree(%(oid)s::oid))
"""
_OWN_FOREIGN_KEYS = """
SELECT confdeltype IN ('c', 'n', 'd') FROM pg_constraint
WHERE contype = 'f' AND conrelid = %s AND confrelid = conrelid
"""


class PostgresWriter:
    def __init__(self, client: Client, target: Target, session: Session) -> None:
        self._client = client
        self.session = session
        self._found: catalog.Described | None = None
        self._truncate = target.truncate
        name = statements.table_name(target)
        statements.check_name(name[-1], POSTGRES)
        # Without the lock, two replaces at once would each leave their rows.
        lock = _lock(catalog.locate(client, name, to_write=True).relation)
        client.execute(f"BEGIN ISOLATION LEVEL READ COMMITTED; {_SETTINGS}; {lock}")
        self._located = catalog.locate(client, name, to_write=True)
        self.dataset = self._located.dataset
        self.existing = self._located.found.table if self._located.found else None
        self._state_relation = POSTGRES.quote(self._located.schema, statements.STATE_TABLE)
        has_state = partial(_exists, client, self._state_relation)
        self._state = statements.StateTable(
            self._state_relation, self._located.name, POSTGRES, client.query, client.execute, has_state
        )

    @property
    def relation(self) -> str:
        return self._located.relation

    def design(self, source: Table) -> Table:
        self._design = statements.designed(source, POSTGRES, native_type)
        return self._design

    def checkpoint(self, name: str) -> str | None:
        if not _exists(self._client, self._state_relation):
            # Committed apart, or the loads of other tables would wait for this one.
            # The copy belongs to no pool, which would keep its session open.
            with open_client(self._client.spec.model_copy(), self._client.cancellation) as other:
                make_state_table(other, self._state_relation)
        return self._state.read(name) if self.existing else None

    def prepare(self, load: Load) -> None:
        self._open()

    def _open(self) -> catalog.Described:
        if self._found is None:
            self._found = self._located.found or self._create()
        return self._found

    def begin(self, load: Load) -> None:
        client, relation, found = self._client, self._located.relation, self._open()
        self._state.begin(load, is_new=not self.existing)
        self._load, self._oid = load, found.oid
        self._names = POSTGRES.quote_all([column.name for column in load.columns])
        self._types = [found.types[found.table.names.index(column.name)] for column in load.columns]
        self._on_conflict = found.table.is_unique(load.key) and not found.deferrable_keys
        self._key_types = [
            base.name
            for base, column in zip(self._types, load.columns, strict=True)
            if column.name in load.key
        ]
        self._own_cascades = [cascades for (cascades,) in client.query(_OWN_FOREIGN_KEYS, [found.oid])]
        # A child may come batches before its parent, and only one statement can take both.
        self._at_commit = load.mode not in KEYED_MODES and self.refers_to_itself()
        if load.mode == "replace" and self.existing:
            statements.refuse_cascade(relation, client.query(_CASCADES, {"oid": found.oid}))
            if load.where and any(self._own_cascades):
                raise statements.own_cascade(relation)
            if self._truncate:
                client.execute(f"TRUNCATE {relation}")
            else:
                statements.delete_replaced(relation, load, client.execute)
        if self._at_commit:
            client.execute(f"CREATE TEMP TABLE {_STAGE} (LIKE {relation} INCLUDING ALL) ON COMMIT DROP")
        elif load.mode in KEYED_MODES:
            self._make_stage(_STAGE, self._names)
            client.execute("SET LOCAL jit = off")
        if load.deletes:
            key = POSTGRES.quote_all([column.name for column in load.key_columns])
            self._make_stage(_KEYS, key)
        client.execute("SAVEPOINT batch")

    def _make_stage(self, stage: str, names: str) -> None:
        query = f"SELECT {names} FROM {self._located.relation}"
        self._client.execute(f"CREATE TEMP TABLE {stage} ON COMMIT DROP AS {query} WITH NO DATA")

    def refers_to_itself(self) -> bool:
        return bool(self._own_cascades)

    def _create(self) -> catalog.Described:
        relation = self._located.relation
        for statement in creation(relation, self._design):
            self._client.execute(statement)
        found = catalog.locate(self._client, (self._located.schema, self._located.name)).found
        assert found is not None
        return found

    def screen(self, values: pa.Array, column: Column) -> Mapping[int, str]:
        from headwater.connectors.postgres.encoding import altered

        return altered(values, column)

    def encode(self, rows: pa.RecordBatch) -> Any:
        from headwater.connectors.postgres.encoding import encode

        return encode(rows, self._load.columns, [base.name for base in self._types])

    def wire_format(self) -> object | None:
        # Rows that come unseen may repeat a key or lack one, and the server must then refuse them.
        load = self._load
        guarded = self._on_conflict and not any(c.nullable for c in load.columns if c.name in load.key)
        formats = tuple(base.wire for base in self._types)
        return None if None in formats or (load.mode in KEYED_MODES and not guarded) else BinaryCopy(formats)

    def write_wire(self, batches: Iterable[WireBatch]) -> int:
        return self.write(_payload(batches))

    def decode(self, batch: WireBatch) -> pa.RecordBatch:
        from headwater.connectors.postgres.encoding import decode_csv

        bare = ", ".join(
            f"c{n} {statements.native_name(column)}" for n, column in enumerate(self._load.columns)
        )
        self._client.execute(f"CREATE TEMP TABLE _headwater_refused ({bare}, position serial)")
        names = ", ".join(f"c{n}" for n in range(len(self._load.columns)))
        try:
            self._copy(f"pg_temp._headwater_refused ({names})", _payload([batch]))
        except Refused as refusal:
            raise statements.as_failure(refusal, f"{self._client.label} cannot hold a value") from None
        sql = (
            f"COPY (SELECT {names} FROM pg_temp._headwater_refused ORDER BY position) TO STDOUT (FORMAT csv)"
        )
        lines = b"".join(rows.data for rows in self._client.copy_out(sql, batch.rows))
        self._client.execute("DROP TABLE pg_temp._headwater_refused")
        return decode_csv(lines, self._load.columns)

    def write(self, payload: Any) -> int:
        staged = self._at_commit or self._load.mode in KEYED_MODES
        try:
            destination = f"{_STAGE if staged else self._located.relation} ({self._names})"
            written = self._copy(destination, payload, "RELEASE batch; SAVEPOINT batch; ")
            if self._load.mode in KEYED_MODES:
                written = self._merge()
                self._client.execute(f"TRUNCATE {_STAGE}")
        except Refused:
            self._client.execute("ROLLBACK TO batch")
            raise
        return written

    def delete(self, keys: pa.RecordBatch) -> int:
        from headwater.connectors.postgres.encoding import encode

        run, match = self._client.execute, statements.same_key(self._load.key, POSTGRES)
        try:
            payload = encode(keys, self._load.key_columns, self._key_types)
            self._copy(_KEYS, payload, "RELEASE batch; SAVEPOINT batch; ")
            run(f"ANALYZE {_KEYS}")
            deleted = run(
                f"DELETE FROM {self._located.relation} AS t USING {_KEYS} AS s WHERE {match}", rows=True
            )
            run(f"TRUNCATE {_KEYS}")
        except Refused:
            run("ROLLBACK TO batch")
            raise
        return deleted

    def _copy(self, destination: str, payload: Payload, first: str = "") -> int:
        return copy_rows(self._client, destination, payload, self._oid, first)

    def _insert(self, match: str = "") -> str:
        return statements.insert_from(
            self._located.relation, _STAGE, self._load, POSTGRES, match, " OVERRIDING SYSTEM VALUE"
        )

    def _merge(self) -> int:
        load, run = self._load, self._client.execute
        updated = [POSTGRES.quote(name) for name in statements.updated_names(load)]
        if self._on_conflict:
            assignments = ", ".join(f"{name} = excluded.{name}" for name in updated)
            action = f"UPDATE SET {assignments}" if updated else "NOTHING"
            return run(
                f"{self._insert()} ON CONFLICT ({POSTGRES.quote_all(list(load.key))}) DO {action}", rows=True
            )
        run(f"ANALYZE {_STAGE}")
        update = statements.update_from(self._located.relation, _STAGE, load, POSTGRES)
        changed = run(update, rows=True) if updated else 0
        return changed + run(self._insert(statements.same_key(load.key, POSTGRES)), rows=True)

    def finish(self, checkpoints: Mapping[str, str]) -> None:
        if self._at_commit:
            self._client.execute(self._insert())
            self._at_commit = False
        self._state.write(checkpoints)

    def count_matching(self) -> int:
        return statements.count_matching(self._located.relation, self._load, self._client.query)

    def commit(self, checkpoints: Mapping[str, str]) -> None:
        self.finish(checkpoints)
        self._client.execute("COMMIT")


def _payload(batches: Iterable[WireBatch]) -> Payload:
    return Payload("binary", chain(batches, [(BINARY_TRAILER, 0)]))


def copy_rows(client: Client, destination: str, payload: Payload, oid: int | None, first: str = "") -> int:
    """`oid` is that of the table that the rows are for, and `first` statements to send ahead."""
    sent = 0

    def pieces() -> Iterator[Any]:
        nonlocal sent
        yield BINARY_HEADER if payload.format == "binary" else b""
        for data, rows in payload.pieces:
            client.cancellation.check()
            sent += rows
            yield data

    taken = client.copy_in(f"{first}COPY {destination} FROM STDIN (FORMAT {payload.format})", pieces())
    # A trigger may divert rows, as in partitioning by inheritance; nothing else may.
    if taken != sent and not client.query(_TRIGGERS, {"oid": oid}):
        raise HeadwaterError(f"{client.label} took {taken:,} of {sent:,} rows")
    return taken


def _lock(relation: str) -> str:
    digest = hashlib.sha256(f"headwater {relation.casefold()}".encode()).digest()
    return f"SELECT pg_advisory_xact_lock({int.from_bytes(digest[:8], signed=True)})"


def _exists(client: Client, relation: str) -> bool:
    return client.query("SELECT to_regclass(%s)", [relation])[0][0] is not None


def make_state_table(client: Client, relation: str) -> None:
    if not _exists(client, relation):
        client.execute(f"BEGIN; {_lock(relation)}")
        client.execute(statements.create_state_table(relation))
        client.execute("COMMIT")
