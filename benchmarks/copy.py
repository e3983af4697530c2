"""`headwater copy` beside the databases' own clients and the fastest peers, on servers of its own.

Every figure is a whole process, and every run's rows are checked. The tools take turns, so that a slow
minute falls on all of them, and each is given its best run.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import duckdb

from benchmarks import orders, peers
from scripts import servers

HEADWATER = Path(sys.executable).with_name("headwater")
PIPE = "own clients"
OURS = ("Headwater", PIPE)
MOST_MEGABYTES = 400
HELP_SECONDS = 0.3


class Measure(NamedTuple):
    seconds: float
    megabytes: float
    exact: bool = True


@dataclass
class Case:
    name: str
    reset: Callable[[str], None]
    digest: Callable[[str], tuple[int, int]]
    """Both are given the tool's name."""
    commands: dict[str, str]
    goal: float | None
    """The most time that Headwater may take, as a multiple of the pipe's."""
    results: dict[str, Measure | str] = field(default_factory=dict)


# A child's peak memory starts from its parent's, so a process that is still small starts the command.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
shell = ["bash", "-o", "pipefail", "-c", sys.argv[1]]
pid = os.posix_spawnp("bash", shell, os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
_, status, usage = os.wait4(pid, 0)
print(time.perf_counter() - started, usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10)))
sys.exit(status != 0)
"""


def measure(command: str, environment: dict[str, str]) -> Measure:
    launcher = [sys.executable, "-S", "-c", _LAUNCHER, command]
    done = subprocess.run(launcher, env=environment, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise RuntimeError(done.stderr[-600:])
    return Measure(*map(float, done.stdout.split()))


class Bench:
    def __init__(self, postgres: servers.Server, mariadb: servers.Server, folder: Path, rows: int) -> None:
        self._servers = {"postgresql": postgres, "mariadb": mariadb}
        self._folder = folder
        self._rows = rows
        for server in self._servers.values():
            with server.connect() as connection:
                connection.cursor().execute("CREATE DATABASE bench")
        self.pg, self.maria = postgres.url("bench"), mariadb.url("bench")
        self.csv, self.out = folder / "orders.csv", folder / "out"
        self.psql = f"{postgres.programs / 'psql'} -qX -v ON_ERROR_STOP=1 {self.pg}"
        self.client = (
            f"mariadb --no-defaults -h 127.0.0.1 -P {mariadb.port} -u {servers.USER} -p{servers.PASSWORD} "
            "--skip-ssl --default-character-set=utf8mb4 --local-infile bench"
        )
        self.environment = os.environ | peers.NO_TELEMETRY | {"HEADWATER_HOME": str(folder / "home")}

    def sql(self, system: str, *statements: str) -> tuple[int, int]:
        with self._servers[system].connect("bench") as connection:
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            return tuple(map(int, cursor.fetchone())) if cursor.description else (0, 0)

    def _into_mariadb(self, table: str) -> str:
        columns = ", ".join("paid::int" if name == "paid" else name for name in orders.COLUMNS)
        load = f"LOAD DATA LOCAL INFILE '/dev/stdin' INTO TABLE {table} CHARACTER SET utf8mb4"
        return f'{self.psql} -c "COPY (SELECT {columns} FROM orders) TO STDOUT" | {self.client} -e "{load}"'

    def fill(self) -> tuple[int, int]:
        """Make the sources, and give the digest that every target must have."""
        generate = orders.GENERATE.format(rows=self._rows)
        self.sql("postgresql", orders.create("orders", "postgresql"), generate, "VACUUM ANALYZE orders")
        self.sql("mariadb", orders.create("orders", "mariadb"))
        measure(self._into_mariadb("orders"), self.environment)
        measure(f"{self.psql} -c 'COPY orders TO STDOUT CSV HEADER' > {self.csv}", self.environment)
        return self.sql("postgresql", orders.digest("orders", "postgresql"))

    def _reset_postgres(self, tool: str, *more: str, keyed: bool = False) -> None:
        create = orders.create("target", "postgresql", keyed=keyed)
        drop = "DROP TABLE IF EXISTS target; DROP SCHEMA IF EXISTS dlt, dlt_staging CASCADE"
        self.sql("postgresql", drop, create, *more, "CHECKPOINT")

    def _reset_upsert(self, tool: str) -> None:
        """Half of the keys are there, with other values."""
        half = (
            f"CREATE OR REPLACE VIEW half AS SELECT {', '.join(orders.COLUMNS)} FROM orders WHERE id % 2 = 0"
        )
        self._reset_postgres(tool, half, "INSERT INTO target TABLE half", keyed=True)
        table = "target"
        if tool == "dlt":
            # It merges only into a table that it has made.
            measure(self._dlt(self.pg, self.pg, "merge", "half"), self.environment)
            table = "dlt.target"
        self.sql(
            "postgresql", f"UPDATE {table} SET status = 'old'", f"VACUUM FULL ANALYZE {table}", "CHECKPOINT"
        )

    def _digest_postgres(self, tool: str) -> tuple[int, int]:
        table = "dlt.target" if tool == "dlt" else "target"
        return self.sql("postgresql", "SET TimeZone = 'UTC'", orders.digest(table, "postgresql"))

    def _reset_files(self, tool: str) -> None:
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.mkdir()

    def _digest_files(self, tool: str) -> tuple[int, int]:
        with duckdb.connect() as database:
            database.execute("SET TimeZone = 'UTC'")
            return database.execute(orders.digest(f"'{self.out}/**/*.parquet'", "duckdb")).fetchone()

    def _dlt(self, source: str, target: object, disposition: str = "append", table: str = "orders") -> str:
        script = Path(__file__).with_name("dlt_load.py")
        # -P keeps this folder's copy.py from standing in for the standard library's.
        return f"{peers.HOME}/dlt/bin/python -P {script} {source} {table} {target} {disposition}"

    def _ingestr(
        self, source: object, target: object, table: str = "public.orders", how: str = "append"
    ) -> str:
        to = "bench.target" if target == self.maria else "public.target"
        return (
            f"{peers.HOME}/ingestr/bin/ingestr ingest --yes --progress log --no-load-timestamp "
            f"--source-uri {source} --source-table {table} --dest-uri {target} --dest-table {to} "
            f"--incremental-strategy {how}"
        )

    def cases(self) -> list[Case]:
        pg, maria, psql = self.pg, self.maria, self.psql
        copy, table = f"{HEADWATER} copy", "--table orders --to target"
        out = f"{psql} -c 'COPY orders TO STDOUT'"
        merge = "INSERT INTO target TABLE stage ON CONFLICT (id) DO UPDATE SET " + ", ".join(
            f"{name} = excluded.{name}" for name in orders.COLUMNS if name != "id"
        )
        stage = "-1 -c 'CREATE TEMP TABLE stage (LIKE target)' -c 'COPY stage FROM STDIN'"
        stage += f" -c {shlex.quote(merge)}"
        into_postgres = self._reset_postgres, self._digest_postgres
        into_mariadb = (
            lambda tool: self.sql(
                "mariadb", "DROP TABLE IF EXISTS target", orders.create("target", "mariadb")
            ),
            lambda tool: self.sql("mariadb", orders.digest("target", "mariadb")),
        )
        return [
            Case(
                "PG → PG",
                *into_postgres,
                {
                    "Headwater": f"{copy} {pg} {pg} {table}",
                    PIPE: f"{out} | {psql} -c 'COPY target FROM STDIN'",
                    "ingestr": self._ingestr(pg, pg),
                    "dlt": self._dlt(pg, pg),
                },
                1.0,
            ),
            Case(
                "MariaDB → PG",
                *into_postgres,
                {
                    "Headwater": f"{copy} {maria} {pg} {table}",
                    PIPE: f"{self.client} -qBN -e 'SELECT * FROM orders' "
                    f"| {psql} -c \"COPY target FROM STDIN NULL 'NULL'\"",
                    "ingestr": self._ingestr(maria, pg, "bench.orders"),
                    "dlt": self._dlt(maria, pg),
                },
                1.0,
            ),
            Case(
                "PG → MariaDB",
                *into_mariadb,
                {
                    "Headwater": f"{copy} {pg} {maria} {table}",
                    PIPE: self._into_mariadb("target"),
                    "ingestr": self._ingestr(pg, maria),
                },
                1.15,
            ),
            Case(
                "CSV → PG",
                *into_postgres,
                {
                    "Headwater": f"{copy} {self.csv} {pg} --to target",
                    PIPE: f"{psql} -c 'COPY target FROM STDIN CSV HEADER' < {self.csv}",
                    "ingestr": self._ingestr(f"csv://{self.csv}", pg, "orders"),
                },
                1.0,
            ),
            Case(
                "PG → Parquet",
                self._reset_files,
                self._digest_files,
                {
                    "Headwater": f"{copy} {pg} {self.out}/orders.parquet --table orders",
                    "ingestr": self._ingestr(pg, f"parquet://{self.out}/orders.parquet"),
                    "dlt": self._dlt(pg, self.out),
                },
                None,
            ),
            Case(
                "Upsert",
                self._reset_upsert,
                self._digest_postgres,
                {
                    "Headwater": f"{copy} {pg} {pg} {table} --mode upsert",
                    PIPE: f"{out} | {psql} {stage}",
                    "ingestr": self._ingestr(pg, pg, how="merge --primary-key id"),
                    "dlt": self._dlt(pg, pg, "merge"),
                },
                1.15,
            ),
        ]


def run_case(case: Case, tools: list[str], repeats: int, expected: tuple[int, int], bench: Bench) -> None:
    for _ in range(repeats):
        for tool in (tool for tool in tools if tool in case.commands):
            best = case.results.get(tool)
            if isinstance(best, str):
                continue
            try:
                case.reset(tool)
                now = measure(case.commands[tool], bench.environment)
                exact = case.digest(tool) == expected
                if not exact and tool in OURS:
                    raise RuntimeError("the rows differ from the source's")
            except RuntimeError as error:
                if tool in OURS:
                    raise
                print(f"{case.name}, {tool}: {error}", file=sys.stderr)
                case.results[tool] = "failed"
                continue
            print(f"{case.name}, {tool}: {now.seconds:.2f} s, {now.megabytes:.0f} MB", file=sys.stderr)
            best = best or now
            case.results[tool] = Measure(
                min(now.seconds, best.seconds), max(now.megabytes, best.megabytes), exact
            )


def report(cases: list[Case], tools: list[str], help_seconds: float) -> list[str]:
    """Print the table, and give the goals that were missed."""

    def cell(result: Measure | str, tool: str) -> str:
        if isinstance(result, str):
            return result
        memory = "" if tool == PIPE else f" ({result.megabytes:.0f})"
        return f"{result.seconds:.2f}{memory}{'' if result.exact else ', rows differ'}"

    missed, ratios = [], []
    for case in cases:
        timed = {tool: result for tool, result in case.results.items() if isinstance(result, Measure)}
        ours = timed.pop("Headwater")
        ratio = ours.seconds / timed.pop(PIPE).seconds if PIPE in timed else None
        ratios.append(f"{ratio:.2f}" if ratio else "")
        if ratio and case.goal and ratio > case.goal:
            missed.append(f"{case.name}: {ratio:.2f} times the pipe, where the goal is {case.goal}")
        if ours.megabytes > MOST_MEGABYTES:
            missed.append(f"{case.name}: {ours.megabytes:.0f} MB")
        missed += [
            f"{case.name}: slower than {tool}" for tool, r in timed.items() if r.seconds < ours.seconds
        ]
    rows = [["Seconds (peak MB)", *(case.name for case in cases)], ["---"] * (len(cases) + 1)]
    rows += [[tool, *(cell(case.results.get(tool, ""), tool) for case in cases)] for tool in tools]
    rows += [[f"Headwater ÷ {PIPE}", *ratios]] if any(ratios) else []
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))
    print(f"\nheadwater --help: {help_seconds:.2f} s")
    return missed + ([f"--help takes over {HELP_SECONDS} s"] if help_seconds > HELP_SECONDS else [])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--alone", action="store_true", help="run only Headwater, to see its memory")
    parser.add_argument("--only", default="", help="run the cases whose name holds this text")
    arguments = parser.parse_args()
    others = [
        name
        for name in peers.REQUIREMENTS
        if not (arguments.no_peers or arguments.alone) and peers.install(name)
    ]
    tools = ["Headwater"] if arguments.alone else [*OURS, *others]
    with ExitStack() as stack:
        running = [
            stack.enter_context(servers.running(name, durable=True)) for name in ("postgresql", "mariadb")
        ]
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="headwater-bench-")))
        bench = Bench(*running, folder, arguments.rows)
        expected = bench.fill()
        size = bench.csv.stat().st_size / 1e6
        print(f"{arguments.rows:,} rows, {size:.0f} MB as CSV, {os.cpu_count()} cores\n")
        cases = [case for case in bench.cases() if arguments.only in case.name]
        for case in cases:
            run_case(case, tools, arguments.repeats, expected, bench)
        help_seconds = min(measure(f"{HEADWATER} --help", bench.environment).seconds for _ in range(5))
    if missed := report(cases, tools, help_seconds):
        sys.exit("\nGoals missed:\n" + "\n".join(missed))


if __name__ == "__main__":
    main()
