"""Writes a table with LOAD DATA LOCAL, in one transaction. DDL commits, so it stays outside."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from headwater.connectors import statements
from headwater.connectors.mysql import catalog, settings
from headwater.connectors.mysql.client import Client
from headwater.connectors.mysql.sending import Sender
from headwater.connectors.mysql.staging import Stage, same_key
from headwater.connectors.mysql.tables import creation, has_state_table, make_state_table, need_transactions
from headwater.connectors.mysql.types import Designer, is_plain
from headwater.connectors.protocols import Load, Refused, Session, TabText, WireBatch
from headwater.errors import Cancelled, HeadwaterError
from headwater.spec.endpoints import KEYED_MODES, Target
from headwater.sql.dialects import MYSQL
from headwater.sql.tables import Column, Table
from headwater.sql.types import Kind

if TYPE_CHECKING:
    import pyarrow as pa

_UNKNOWN_ESCAPE = re.compile(rb"\\[fv]")
_CHILDREN = """
SELECT DISTINCT constraint_schema, table_name FROM information_schema.referential_constraints
WHERE unique_constraint_schema = %s AND referenced_table_name = %s
"""
_CASCADES = """
SELECT table_name FROM information_schema.referential_constraints
WHERE unique_constraint_schema = %s AND referenced_table_name = %s AND delete_rule IN ('CASCADE', 'SET NULL')
  AND NOT (constraint_schema = unique_constraint_schema AND table_name = referenced_table_name)
"""
_OWN_FOREIGN_KEYS = """
SELECT delete_rule IN ('CASCADE', 'SET NULL') FROM information_schema.referential_constraints
WHERE unique_constraint_schema = %s AND referenced_table_name = %s
  AND constraint_schema = unique_constraint_schema AND table_name = referenced_table_name
"""


class MySqlWriter:
    def __init__(self, client: Client, target: Target, session: Session, cleanup: ExitStack) -> None:
        self._client = client
        self.session = session
        self._prepared = self._published = False
        self._cleanup = cleanup
        name = statements.table_name(target)
        statements.check_name(name[-1], MYSQL)
        client.execute(settings.WRITING)
        digest = hashlib.sha256(
            catalog.locate(client, name, to_write=True).relation.casefold().encode()
        ).hexdigest()[:24]
        while client.query(f"SELECT GET_LOCK('headwater {digest}', 3600)") != [(1,)]:
            client.cancellation.sleep(0.1)
        self._located = located = catalog.locate(client, name, to_write=True)
        self.dataset, self.existing = located.dataset, located.table
        need_transactions(located)
        # A new table gets its name when it is complete. What a killed run left under this one is dropped.
        self._relation = (
            located.relation if located.table else MYSQL.quote(located.database, f"_headwater_new_{digest}")
        )
        self._stages: dict[str, Stage] = {}
        state = MYSQL.quote(located.database, statements.STATE_TABLE)
        has_state = partial(has_state_table, client, located.database)
        self._state = statements.StateTable(
            state, located.name, MYSQL, client.query, client.execute, has_state
        )
        self._sender = Sender(client)

    @property
    def relation(self) -> str:
        return self._located.relation

    def design(self, source: Table) -> Table:
        self._design = statements.designed(
            source, MYSQL, Designer(source, self._client.server.exact_collation)
        )
        return self._design

    def checkpoint(self, name: str) -> str | None:
        make_state_table(self._client, self._located.database)
        return self._state.read(name) if self.existing else None

    def prepare(self, load: Load) -> None:
        self._set_session(load)
        if not self.existing:
            # Users' statements know the table by its own name. A killed run would leave it there, empty,
            # so the checkpoints of an earlier table of that name go first.
            self._state.begin(load, is_new=True)
            self._client.execute(f"DROP TABLE IF EXISTS {self._relation}")
            self._relation = self._located.relation
            self._create()
        self._start(load)
        self._prepared = True

    def _start(self, load: Load) -> None:
        staged = {"rows": load.columns, "keys": load.key_columns if load.deletes else []}
        for name, columns in staged.items():
            if columns and load.mode in KEYED_MODES:
                relation = MYSQL.quote(self._located.database, f"_headwater_{name}")
                self._stages[name] = Stage(self._client, relation, self._relation, columns)
        self._client.execute("START TRANSACTION")

    def _set_session(self, load: Load) -> None:
        self._client.execute(settings.WRITING)
        if any(column.type.kind is Kind.TIMESTAMPTZ for column in load.columns):
            # Only then, because it also decides what the table's own DEFAULT NOW() means.
            self._client.execute(settings.IN_UTC)

    def begin(self, load: Load) -> None:
        client, located = self._client, self._located
        self._load = load
        # Also after `prepare`, since users' statements may have changed the settings.
        self._set_session(load)
        if not self._prepared:
            if not self.existing:
                client.execute(f"DROP TABLE IF EXISTS {self._relation}")
                self._create()
            self._start(load)
        self._state.begin(load, is_new=not self.existing)
        if self.existing and load.mode == "replace":
            statements.refuse_cascade(
                located.relation, client.query(_CASCADES, (located.database, located.name))
            )
            if load.where and any(self._own_cascades()):
                raise statements.own_cascade(located.relation)
            # Rows that refer to each other could be deleted only in the right order.
            address = (located.database, located.name)
            unchecked = not load.where and client.query(_CHILDREN, address) == [address]
            if unchecked:
                client.execute("SET @headwater_checks = @@foreign_key_checks, foreign_key_checks = 0")
            statements.delete_replaced(self._relation, load, client.execute)
            if unchecked:
                client.execute("SET foreign_key_checks = @headwater_checks")

    def _own_cascades(self) -> list[int]:
        address = (self._located.database, self._located.name)
        return [cascades for (cascades,) in self._client.query(_OWN_FOREIGN_KEYS, address)]

    def refers_to_itself(self) -> bool:
        return bool(self._own_cascades())

    def _create(self) -> None:
        create = creation(self._client, self._relation, self._design)
        # After any other failure there is no table, or one that someone else has made meanwhile.
        with suppress(Cancelled):
            self._client.execute(create)
        self._cleanup.callback(self._drop_unpublished)
        self._client.cancellation.check()

    def _drop_unpublished(self) -> None:
        if self._published:
            return
        # While our lock is held, since the next writer uses the same name; and even after a cancel.
        with suppress(HeadwaterError):
            client = self._client.uncancelled()
            client.execute("ROLLBACK")
            client.execute(f"DROP TABLE IF EXISTS {self._relation}")

    def screen(self, values: pa.Array, column: Column) -> Mapping[int, str]:
        from headwater.connectors.mysql import encoding

        return encoding.altered(values, column, mariadb=self._client.is_mariadb)

    def encode(self, rows: pa.RecordBatch) -> Any:
        into = self._stages["rows"].relation if self._stages else self._relation
        return self._sender.encode(into, rows, self._load.columns)

    def wire_format(self) -> object | None:
        load = self._load
        natives = [statements.native_name(column) for column in load.columns]
        # A NULL for an AUTO_INCREMENT column would get a number, with no warning.
        plain = all(map(is_plain, natives)) and not any(
            c.has_default and not c.nullable for c in load.columns
        )
        usable = self._sender.is_bulk and plain and load.mode not in KEYED_MODES
        return TabText(tuple(column.type for column in load.columns)) if usable else None

    def write_wire(self, batches: Iterable[WireBatch]) -> int:
        return self.write(map(_readable, batches))

    def decode(self, batch: WireBatch) -> pa.RecordBatch:
        import pyarrow as pa

        from headwater.connectors.values.tab_text import from_tab_text

        columns = self._load.columns
        return pa.record_batch(from_tab_text(batch.data, len(columns)), [column.name for column in columns])

    def write(self, payload: Any) -> int:
        if not self._stages:
            with self._all_or_none():
                return self._sender.send(self._relation, payload, self._load.columns)
        with self._staged(self._stages["rows"], payload) as rows:
            return self._merge(rows)

    def delete(self, keys: pa.RecordBatch) -> int:
        stage, table = self._stages["keys"], self._relation
        with self._staged(stage, self._sender.encode(stage.relation, keys, stage.columns)) as rows:
            # MySQL would look for the table's alias in the current database, and there may be none.
            match = same_key(stage.columns, table, "s")
            return self._client.execute(f"DELETE {table} FROM {rows} AS s JOIN {table} ON {match}", rows=True)

    @contextmanager
    def _staged(self, stage: Stage, payload: Any) -> Iterator[str]:
        rows = stage.next_batch()
        with self._all_or_none():
            self._sender.send(stage.relation, payload, stage.columns)
            yield rows

    @contextmanager
    def _all_or_none(self) -> Iterator[None]:
        self._client.execute("SAVEPOINT batch")
        try:
            yield
        except Refused:
            self._client.execute("ROLLBACK TO SAVEPOINT batch")
            raise

    def _merge(self, rows: str) -> int:
        """Not ON DUPLICATE KEY, which fires on any unique key and would overwrite another row."""
        load, run, match = self._load, self._client.execute, same_key(self._load.key_columns, "t", "s")
        changed = 0
        if updated := [MYSQL.quote(name) for name in statements.updated_names(load)]:
            assignments = ", ".join(f"t.{name} = s.{name}" for name in updated)
            changed = run(
                f"UPDATE {rows} AS s JOIN {self._relation} AS t ON {match} SET {assignments}", rows=True
            )
        return changed + run(statements.insert_from(self._relation, rows, load, MYSQL, match), rows=True)

    def finish(self, checkpoints: Mapping[str, str]) -> None:
        self._state.write(checkpoints)

    def count_matching(self) -> int:
        # The condition may name a new table, which is still under another name.
        relation = (
            self._relation if self.existing else f"{self._relation} AS {MYSQL.quote(self._located.name)}"
        )
        return statements.count_matching(relation, self._load, self._client.query)

    def commit(self, checkpoints: Mapping[str, str]) -> None:
        self.finish(checkpoints)
        self._client.cancellation.check()
        # From here on a cancel comes too late, and must not be reported as if it had worked.
        client = self._client.uncancelled()
        client.execute("COMMIT")
        if self._relation != self._located.relation:
            client.execute(f"RENAME TABLE {self._relation} TO {self._located.relation}")
        self._published = True


def _readable(batch: WireBatch) -> WireBatch:
    if _UNKNOWN_ESCAPE.search(batch.data):
        raise Refused("MySQL would read a form feed or a vertical tab as a letter")
    return batch
