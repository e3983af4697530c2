"""Replication into PostgreSQL: a backlog beside its own subscription, one huge transaction, and latency.

Headwater's figures are the whole command, and each target is checked against its source's digest. The targets
have a server of their own: in the source's, each reader would also have to go through the others' writes.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks import debezium, orders
from benchmarks.copy import Measure, measure
from scripts import servers

OURS, SUBSCRIPTION = "Headwater, from PostgreSQL", "PostgreSQL's own subscription"
MOST_RATIO, MOST_MEGABYTES, MOST_LATENCY = 1.25, 500, 1.0
_POSTGRES = ["--wal_level=logical", "--wal_retrieve_retry_interval=1ms", "--max_wal_size=8GB"]
_MARIADB = ["--log-bin=binlog", "--binlog-format=ROW", "--binlog-row-metadata=FULL"]


def backlog(changes: int, *, by_row: bool = False) -> Iterator[str]:
    """Transactions of 60 inserts, 30 updates and 10 deletes. No key comes twice."""
    old = changes * 4 // 10
    for number in range(changes // 100):
        spans = {
            "INSERT INTO orders SELECT * FROM made": (old + number * 60, 60),
            "UPDATE orders SET status = 'refunded', amount = amount + 1": (number * 40, 30),
            "DELETE FROM orders": (number * 40 + 30, 10),
        }
        statements = [
            f"{statement} WHERE id {condition}"
            for statement, (before, count) in spans.items()
            for condition in (
                [f"= {before + n + 1}" for n in range(count)]
                if by_row
                else [f"BETWEEN {before + 1} AND {before + count}"]
            )
        ]
        yield f"BEGIN; {'; '.join(statements)}; COMMIT"


class Bench:
    def __init__(self, postgres: servers.Server, folder: Path) -> None:
        """`postgres` holds the targets."""
        self.postgres, self.folder, self._numbers = postgres, folder, iter(range(1000))
        self.environment = os.environ | {"HEADWATER_HOME": str(folder / "home")}

    def sql(self, server: servers.Server, database: str | None, *statements: str) -> Any:
        with closing(server.connect(database)) as connection:
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
                while server.product != "postgresql" and cursor.nextset():
                    pass
            return cursor.fetchone() if cursor.description else None

    def database(self, server: servers.Server, made: int = 0, filled: int = 0) -> str:
        """With `orders`, which has the first rows of `made`."""
        name = f"bench{next(self._numbers)}"
        self.sql(server, None, f"CREATE DATABASE {name}")
        self.sql(
            server, name, *(orders.create(table, server.product, keyed=True) for table in ("orders", "made"))
        )
        if made:
            rows = orders.GENERATE.format(rows=made).replace("INSERT INTO orders", "")
            query = f"SELECT * FROM ({rows}) AS made ({', '.join(orders.COLUMNS)})"
            words = [
                "copy",
                self.postgres.url("postgres"),
                server.url(name),
                "--query",
                query,
                "--to",
                "made",
            ]
            subprocess.run(
                [sys.executable, "-m", "headwater", *words],
                env=self.environment,
                check=True,
                capture_output=True,
            )
            self.sql(server, name, f"INSERT INTO orders SELECT * FROM made WHERE id <= {filled}")
        return name

    def replicate(self, server: servers.Server, source: str, target: str) -> str:
        ends = f"{server.url(source)} {self.postgres.url(target)}"
        return f"{sys.executable} -m headwater replicate {ends} --name {target} --table orders"

    def drain(self, server: servers.Server, source: str, target: str) -> Measure:
        self.sql(self.postgres, target, "ANALYZE", "CHECKPOINT")
        result = measure(f"{self.replicate(server, source, target)} --until-caught-up", self.environment)
        return result._replace(exact=self.is_equal(server, source, target))

    def is_equal(self, server: servers.Server, source: str, target: str) -> bool:
        theirs = self.sql(server, source, orders.digest("orders", server.product))
        return bool(theirs == self.sql(self.postgres, target, orders.digest("orders", "postgresql")))

    def drop(self, server: servers.Server, source: str, *targets: str) -> None:
        measure(f"{sys.executable} -m headwater replications delete {targets[0]}", self.environment)
        self.sql(self.postgres, None, *(f"DROP DATABASE {target} (FORCE)" for target in targets))
        self.sql(server, None, f"DROP DATABASE {source}")

    def from_postgres(
        self, server: servers.Server, changes: int, *, with_debezium: bool
    ) -> dict[str, Measure]:
        old = changes * 4 // 10
        source, target = self.database(server, changes, old), self.database(self.postgres)
        subscriber = self.database(self.postgres, old, old)
        self.drain(server, source, target)
        for slot in ["own", *["debezium"] * with_debezium]:
            made = f"SELECT pg_create_logical_replication_slot('{slot}', 'pgoutput')"
            self.sql(server, source, f"CREATE PUBLICATION {slot} FOR TABLE orders", made)
        subscription = f"CREATE SUBSCRIPTION own CONNECTION '{server.url(source)}' PUBLICATION own"
        self.sql(
            self.postgres,
            subscriber,
            f"{subscription} WITH (create_slot = false, copy_data = false, enabled = false)",
        )
        self.sql(server, source, "SET synchronous_commit = off", *backlog(changes))
        results = {
            SUBSCRIPTION: self._subscribe(server, source, subscriber, changes),
            OURS: self.drain(server, source, target),
        }
        if with_debezium:
            command = debezium.command(server, source, "debezium", changes, self.folder)
            results[f"Debezium {debezium.VERSION}, decoding only"] = measure(command, self.environment)
        self.drop(server, source, target, subscriber)
        return results

    def _subscribe(self, server: servers.Server, source: str, subscriber: str, last: int) -> Measure:
        self.sql(self.postgres, subscriber, "ANALYZE", "CHECKPOINT")
        with closing(self.postgres.connect(subscriber)) as connection:
            started = time.perf_counter()
            connection.execute("ALTER SUBSCRIPTION own ENABLE")
            _until(lambda: connection.execute(f"SELECT 1 FROM orders WHERE id = {last}").fetchone(), 0.02)
            seconds = time.perf_counter() - started
            connection.execute("DROP SUBSCRIPTION own")
        return Measure(seconds, 0, self.is_equal(server, source, subscriber))

    def of_statements(
        self, server: servers.Server, made: int, filled: int, statements: Iterator[str]
    ) -> Measure:
        source, target = self.database(server, made, filled), self.database(self.postgres)
        self.drain(server, source, target)
        self.sql(server, source, *statements)
        result = self.drain(server, source, target)
        self.drop(server, source, target)
        return result

    def latencies(self, server: servers.Server, seconds: int) -> list[float]:
        """From each commit of ten rows, a hundred times a second, until a query of the target sees it."""
        last = seconds * 1000
        source, target = self.database(server, last, 1), self.database(self.postgres)
        command = self.replicate(server, source, target).split()
        committed: dict[int, float] = {}
        seen: list[tuple[int, float]] = []

        def write() -> None:
            with closing(server.connect(source)) as connection:
                started = time.perf_counter()
                for end in range(10, last + 1, 10):
                    time.sleep(max(started + end / 1000 - time.perf_counter(), 0))
                    connection.cursor().execute(
                        f"INSERT INTO orders SELECT * FROM made WHERE id BETWEEN {max(end - 9, 2)} AND {end}"
                    )
                    committed[end] = time.perf_counter()

        with (
            subprocess.Popen(
                command, env=self.environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            ) as process,
            closing(self.postgres.connect(target)) as reader,
            ThreadPoolExecutor(1) as pool,
        ):

            def greatest() -> int:
                seen.append(
                    (
                        reader.execute("SELECT coalesce(max(id), 0) FROM orders").fetchone()[0],
                        time.perf_counter(),
                    )
                )
                return seen[-1][0]

            _until(greatest, 0.1)
            writing = pool.submit(write)
            _until(lambda: greatest() == last, 0.01)
            writing.result()
            process.terminate()
        self.drop(server, source, target)
        return [
            next(at for number, at in seen if number >= end) - moment for end, moment in committed.items()
        ]


def _until(probe: Callable[[], object], pause: float) -> None:
    deadline = time.monotonic() + 600
    while not probe():
        if time.monotonic() > deadline:
            raise TimeoutError("the target did not catch up")
        time.sleep(pause)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--changes", type=int, default=500_000)
    parser.add_argument("--huge", type=int, default=2_000_000, help="rows in the one transaction; 0 for none")
    parser.add_argument("--seconds", type=int, default=20, help="of the latency's measurement; 0 for none")
    parser.add_argument("--repeats", type=int, default=3, help="of PostgreSQL's backlog; the best counts")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--no-mariadb", action="store_true")
    given = parser.parse_args()
    changes, has_debezium = given.changes, not given.no_peers and debezium.install()
    with (
        servers.running("postgresql", durable=True, options=_POSTGRES) as postgres,
        servers.running("postgresql", durable=True, options=_POSTGRES) as targets,
        servers.running("mariadb", durable=True, options=_MARIADB) as mariadb,
        tempfile.TemporaryDirectory(prefix="headwater-bench-") as folder,
    ):
        bench, sources = Bench(targets, Path(folder)), [postgres, *[mariadb] * (not given.no_mariadb)]
        runs = [
            bench.from_postgres(postgres, changes, with_debezium=has_debezium and not n)
            for n in range(given.repeats)
        ]
        results = {name: min(run[name] for run in runs if name in run) for name in runs[0]}
        for name, by_row in {"many rows": False, "one row": True}.items() if mariadb in sources else ():
            statements = backlog(changes, by_row=by_row)
            results[f"Headwater, from MariaDB, {name} an event"] = bench.of_statements(
                mariadb, changes, changes * 4 // 10, statements
            )
        missed = _report_backlog(results, changes)
        for server in sources if given.huge else ():
            update = iter(["UPDATE orders SET amount = amount + 1"])
            seconds, megabytes, exact = bench.of_statements(server, given.huge, given.huge, update)
            print(f"{given.huge:,} rows at once from {server.product}: {seconds:.1f} s, {megabytes:.0f} MB")
            missed += [f"a huge transaction from {server.product}"] * (
                megabytes > MOST_MEGABYTES or not exact
            )
        for server in sources if given.seconds else ():
            cuts = statistics.quantiles(bench.latencies(server, given.seconds), n=100)
            print(f"1,000 a second from {server.product}: half in {cuts[49]:.2f} s, 99% in {cuts[98]:.2f} s")
            missed += [f"the latency from {server.product}"] * (cuts[98] > MOST_LATENCY)
    if missed:
        sys.exit("\nGoals missed:\n" + "\n".join(missed))


def _report_backlog(results: dict[str, Measure], changes: int) -> list[str]:
    print(f"| {changes:,} changes | Seconds | Changes a second | ÷ subscription | Peak MB |")
    print("|---|---|---|---|---|")
    missed = []
    for name, (seconds, megabytes, exact) in results.items():
        ratio = seconds / results[SUBSCRIPTION].seconds
        print(
            f"| {name} | {seconds:.2f} | {changes / seconds:,.0f} | {ratio:.2f} | {megabytes:.0f} |",
            flush=True,
        )
        is_slow = ratio > MOST_RATIO if name == OURS else seconds > 2 * results[OURS].seconds
        missed += [name] * (
            not exact or (name.startswith("Headwater") and (is_slow or megabytes > MOST_MEGABYTES))
        )
    return missed


if __name__ == "__main__":
    main()
