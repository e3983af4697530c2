"""Compares each target with its source, through the databases' own drivers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal

from benchmarks.soak.callers import Sender
from benchmarks.soak.databases import Databases
from benchmarks.soak.verdicts import differences

_REPLICATED = ("accounts", "items", "marks", "regions")


def unequal_targets(databases: Databases) -> Iterator[str]:
    target, totals = databases.warehouse, Counter[int]()
    for source in databases.sources:
        copies = {table: f"{source.name}.{table}" for table in _REPLICATED}
        for table, copy in (copies | {"events": f"{source.name}_events"}).items():
            yield from differences(
                copy, source.rows(f"SELECT * FROM {table}"), target.rows(f"SELECT * FROM {copy}")
            )
        totals.update(dict(source.rows("SELECT region, SUM(balance) FROM accounts GROUP BY region")))
    sums = [(region, Decimal(balance)) for region, balance in totals.items()]
    yield from differences("totals", sums, target.rows("SELECT region, balance FROM totals"))
    stock = databases.bank.rows("SELECT shelf, COUNT(*), SUM(amount) FROM items GROUP BY shelf")
    yield from differences("stock", stock, target.rows("SELECT shelf, items, amount FROM stock"))


def unequal_receipts(databases: Databases, senders: Sequence[Sender]) -> Iterator[str]:
    for sender in senders:
        if not sender.finish():
            yield f"{sender.name}: a call is still not answered"
        stored = databases.warehouse.rows(f"SELECT id, note FROM {sender.name}")
        yield from differences(sender.name, sender.acknowledged, stored)
