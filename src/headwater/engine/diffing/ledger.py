"""Keeps what was read of both sides in DuckDB, which spills to disk, and finds the rows that differ.

The tables `source` and `target` have a row's digests: `k` of its identity, and `h` of all of it. For
column n, `r{n}` is its text on that side, `d{n}` its digest, and `u{n}` why it does not fit the target.
The table `suspects` has each `k` that differs, with its number of rows on each side, `s` and `t`.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress

import numpy as np
import pyarrow as pa

from headwater.connectors.duckdb.client import Client
from headwater.connectors.values.text import to_text
from headwater.engine.diffing.model import ROLES
from headwater.engine.diffing.pairing import Pairing, Side
from headwater.engine.diffing.reading import SideReader, Unfetchable
from headwater.engine.diffing.spelling import comparable
from headwater.errors import BuildError, quoted

FEW = 20_000
"""Up to so many rows are asked for by key, or else picked out of each batch."""
_KEYS_AT_A_TIME = 500


class Ledger:
    def __init__(self, client: Client, pairing: Pairing) -> None:
        self.client, self.pairing = client, pairing
        client.execute("CREATE TABLE suspects (k UHUGEINT, s BIGINT, t BIGINT, x UHUGEINT)")

    def count(self, relation: str) -> int:
        return int(self.client.query(f"SELECT count(*) FROM {relation}")[0][0])

    def batches(self, query: str, rows: int) -> Iterator[pa.RecordBatch]:
        """Other statements may run meanwhile."""
        with self.client.errors(), self.client.connection.cursor() as cursor:
            for batch in cursor.sql(query).to_arrow_reader(rows):
                self.client.cancellation.check()
                yield batch

    def read_all(self, reader: SideReader) -> int:
        """Only digests and keys are kept. Gives the number of rows."""
        with closing(reader.scan()) as rows:
            self._fill(reader.side.role, reader.side, rows, in_detail=False)
        return self.count(reader.side.role)

    def read_some(self, reader: SideReader, wanted: str, into: str) -> None:
        """In detail, the rows whose `k` is in `wanted`, which is `suspects` or a part of it."""
        is_few = self.count(wanted) <= FEW
        if not (is_few and reader.can_fetch and self._fetch(reader, wanted, into)):
            with closing(reader.scan()) as rows:
                picked = (self._pick(reader.side, batch, wanted) for batch in rows) if is_few else rows
                self._fill(into, reader.side, picked, in_detail=True)
        self.client.execute(f"DELETE FROM {into} WHERE k NOT IN (SELECT k FROM {wanted})")

    def _fetch(self, reader: SideReader, wanted: str, into: str) -> bool:
        roles = ROLES if reader.side.role == "source" else ROLES[::-1]
        key = ", ".join(f"coalesce({roles[0]}{n}, {roles[1]}{n})" for n in self.pairing.key)
        keys = (batch.columns for batch in self.batches(f"SELECT {key} FROM {wanted}", _KEYS_AT_A_TIME))
        with suppress(Unfetchable):
            self._fill(into, reader.side, reader.fetch(keys), in_detail=True)
            # A collation can make two requests find one row.
            self.client.execute(
                f"DELETE FROM {into} WHERE rowid NOT IN (SELECT min(rowid) FROM {into} GROUP BY k)"
            )
            return True
        return False

    def _pick(self, side: Side, rows: pa.RecordBatch, wanted: str) -> pa.RecordBatch:
        identity = self.pairing.identity
        self._show(self._arrays(side, rows, identity, ()) | {"place": pa.array(np.arange(len(rows)))})
        found = self.client.query(f"SELECT place FROM batch SEMI JOIN {wanted} ON {_digest(identity)} = k")
        return rows.take(pa.array([place for (place,) in found], pa.int64()))

    def _fill(self, name: str, side: Side, batches: Iterable[pa.RecordBatch], *, in_detail: bool) -> None:
        every = range(len(self.pairing.pairs))
        kept = every if in_detail else self.pairing.key
        values = [
            f"{_digest(self.pairing.identity)} AS k",
            f"{_digest(every) if self.pairing.key else 'k'} AS h",
        ]
        values += [f"r{n}" for n in kept]
        values += [f"{_digest([n])} AS d{n}, u{n}" for n in every if in_detail]
        select = f"SELECT {', '.join(values)} FROM batch"
        self._show({f"{letter}{n}": pa.nulls(0, pa.string()) for letter in "cru" for n in every})
        self.client.execute(f"CREATE OR REPLACE TABLE {name} AS {select}")
        for rows in filter(len, batches):
            for column in (side.columns[n] for n in self.pairing.key if rows.column(n).null_count):
                raise BuildError(
                    f'{side} has a row whose key "{column.name}" is NULL, so it cannot be matched. '
                    "Fill it in, or name another key"
                )
            self._show(self._arrays(side, rows, every, kept))
            self.client.query(f"INSERT INTO {name} {select}")

    def _arrays(
        self, side: Side, rows: pa.RecordBatch, compared: Sequence[int], kept: Sequence[int]
    ) -> dict[str, pa.Array]:
        arrays = {f"r{n}": to_text(rows.column(n), side.columns[n].type) for n in kept}
        fitting = pa.nulls(len(rows), pa.string())
        for n in compared:
            arrays[f"c{n}"], unfit = comparable(rows.column(n), side.columns[n].type, *self.pairing.pairs[n])
            arrays[f"u{n}"] = pa.array(map(unfit.get, range(len(rows))), pa.string()) if unfit else fitting
        return arrays

    def _show(self, arrays: dict[str, pa.Array]) -> None:
        self.client.show("batch", pa.table(arrays))

    def settle(self) -> int:
        """Find the suspects anew. Gives the number of those that are not as they were the time before."""
        client, key = self.client, self.pairing.key
        both = "SELECT k, h, 1 AS own FROM source UNION ALL SELECT k, h, 0 FROM target"
        totals = f"SELECT k, count_if(own = 1)::BIGINT AS s, count(*) - s AS t, bit_xor(h) AS x FROM ({both})"
        client.execute(
            f"CREATE OR REPLACE TABLE found AS FROM ({totals} GROUP BY k) "
            f"WHERE s <> t OR x <> 0{' OR s > 1' * bool(key)}"
        )
        if key:
            self._check_unique(self.pairing.source, "s")
            self._check_unique(self.pairing.target, "t")
        changed = self.count("found ANTI JOIN suspects USING (k, s, t, x)")
        keys = "".join(f", {role}.r{n} AS {role}{n}" for role in ROLES for n in key)
        joins = " LEFT JOIN source USING (k) LEFT JOIN target USING (k)" * bool(key)
        client.execute(f"CREATE OR REPLACE TABLE suspects AS SELECT found.*{keys} FROM found{joins}")
        client.execute("DROP TABLE found")
        return changed

    def _check_unique(self, side: Side, count: str) -> None:
        if repeated := self.count(f"found WHERE {count} > 1"):
            key = self.pairing.key
            ((times, *values),) = self.client.query(
                f"SELECT {count}, {', '.join(f'r{n}' for n in key)} FROM found JOIN {side.role} USING (k) "
                f"WHERE {count} > 1 ORDER BY ALL LIMIT 1"
            )
            shown = ", ".join(
                f"{side.columns[n].name} = {quoted(v)}" for n, v in zip(key, values, strict=True)
            )
            others = f" ({repeated:,} keys repeat)" * (repeated > 1)
            raise BuildError(
                f"{side} has {times:,} rows with {shown}{others}, so they cannot be matched. "
                "Remove the repeats, or name a key that is unique"
            )


def _digest(columns: Sequence[int]) -> str:
    # Each text follows its length, which a NULL lacks.
    parts = (f"if(u{n} IS NULL, '', '!'), strlen(c{n}), ':', c{n}" for n in columns)
    return f"md5_number(concat({', '.join(parts)}))"
