"""Says what differs, from a ledger that has its suspects in detail."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from headwater.engine.cells import CELL_CHARACTERS, cut
from headwater.engine.diffing.ledger import Ledger
from headwater.engine.diffing.model import (
    ROLES,
    CellDifference,
    Role,
    RowDifference,
    TableDiff,
)
from headwater.engine.diffing.pairing import Pairing
from headwater.sql.types import NUMBERS


class _Cell(NamedTuple):
    column: str
    text: str | None
    digest: str
    cause: str | None


def report(ledger: Ledger, totals: Sequence[int], changing: int, limit: int) -> TableDiff:
    pairing = ledger.pairing
    ((missing, extra, different),) = ledger.client.query(
        "SELECT coalesce(sum(greatest(s - t, 0)), 0), coalesce(sum(greatest(t - s, 0)), 0), "
        "count(*) FILTER (s = t) FROM suspects"
    )
    differs = bool(missing or extra or different)
    return TableDiff(
        equal=not (differs or pairing.source_only),
        key=[pairing.pairs[n].source.name for n in pairing.key],
        source_rows=totals[0],
        target_rows=totals[1],
        missing=missing,
        extra=extra,
        different=different,
        changing=changing,
        columns=_by_column(ledger) if different else {},
        source_only=pairing.source_only,
        target_only=pairing.target_only,
        rows=list(_first_rows(ledger, limit)) if differs else [],
    )


def _by_column(ledger: Ledger) -> dict[str, int]:
    pairs = ledger.pairing.pairs
    counts = ", ".join(f"count_if(source.d{n} <> target.d{n})" for n in range(len(pairs)))
    (found,) = ledger.client.query(f"SELECT {counts} FROM source JOIN target USING (k)")
    return {pair.source.name: count for pair, count in zip(pairs, found, strict=True) if count}


def _first_rows(ledger: Ledger, limit: int) -> Iterator[RowDifference]:
    pairing = ledger.pairing
    ledger.client.execute(f"CREATE OR REPLACE TABLE listed AS {_in_order(pairing)} LIMIT {limit}")
    sources, targets = (_cells(ledger, role) for role in ROLES)
    for k, s, t in ledger.client.query("FROM listed"):
        own = sources[k] if s >= t else targets[k]
        key = pairing.named([own[n].text for n in pairing.identity])
        if s < t:
            yield RowDifference("extra", key, t - s, [])
        elif s > t:
            unfit = [CellDifference(a.column, a.text, None, a.cause) for a in own if a.cause]
            yield RowDifference("missing", key, s - t, unfit)
        else:
            unlike = [(a, b) for a, b in zip(own, targets[k], strict=True) if a.digest != b.digest]
            yield RowDifference(
                "different", key, 1, [CellDifference(a.column, a.text, b.text, a.cause) for a, b in unlike]
            )


def _in_order(pairing: Pairing) -> str:
    """A query of the suspects, by key."""
    texts = ", ".join(f"r{n}" for n in pairing.identity)
    order = ", ".join(
        f"TRY_CAST(r{n} AS DOUBLE), " * (pairing.pairs[n].source.type.kind in NUMBERS) + f"r{n}"
        for n in pairing.identity
    )
    sides = (
        f"SELECT k, s, t, {texts} FROM {role} JOIN suspects USING (k) WHERE {condition}"
        for role, condition in zip(ROLES, ("s >= t", "s < t"), strict=True)
    )
    once = "" if pairing.key else "DISTINCT ON (k) "
    return f"SELECT k, s, t FROM (SELECT {once}* FROM ({' UNION ALL '.join(sides)})) ORDER BY {order}"


def _cells(ledger: Ledger, role: Role) -> dict[int, list[_Cell]]:
    """Of the rows that are listed."""
    names = [pair.source.name for pair in ledger.pairing.pairs]
    cells = ", ".join(f"[left(r{n}, {CELL_CHARACTERS + 1}), d{n}::TEXT, u{n}]" for n in range(len(names)))
    rows = ledger.client.query(f"SELECT DISTINCT ON (k) k, [{cells}] FROM {role} SEMI JOIN listed USING (k)")
    return {
        k: [_Cell(name, cut(text), *rest) for name, (text, *rest) in zip(names, row, strict=True)]
        for k, row in rows
    }
