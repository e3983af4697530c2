"""What a turn of a loop costs: 1,000 small `sql` steps, beside the same statements in one session."""

import argparse
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from scripts import servers

MOST_MS = 20
WORKFLOW = """
{{kind: connection, name: db, url: "{url}"}}
---
kind: workflow
name: turns
steps:
  - name: each
    type: loop
    for_each: {items}
    steps:
      - {{name: add, type: sql, connection: db, sql: "INSERT INTO turns VALUES (${{turn}}, ${{item}})"}}
"""


def measure(url: str, connect: Callable[[], Any], folder: Path, turns: int) -> tuple[float, float]:
    """The seconds of the driver alone, and of the whole command."""
    (task := folder / "task.yaml").write_text(
        WORKFLOW.format(url=url, items=[f"item {n}" for n in range(turns)])
    )
    with closing(connect()) as connection:
        cursor = connection.cursor()
        cursor.execute("DROP TABLE IF EXISTS turns")
        cursor.execute("CREATE TABLE turns (n INT, item VARCHAR(20))")
        started = time.perf_counter()
        for n in range(turns):
            cursor.execute(f"INSERT INTO turns VALUES ({n + 1}, 'item {n}')")
        floor = time.perf_counter() - started
    environment = os.environ | {"HEADWATER_HOME": str(folder / "home")}
    started = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "headwater", "run", task], env=environment, check=True, capture_output=True
    )
    whole = time.perf_counter() - started
    with closing(connect()) as connection:
        (cursor := connection.cursor()).execute("SELECT count(*) FROM turns GROUP BY n, item")
        assert [count for (count,) in cursor.fetchall()] == [2] * turns
    return floor, whole


def main() -> None:
    import duckdb

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    options, missed = parser.parse_args(), []
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        targets: dict[str, tuple[str, Callable[[], Any]]] = {}
        for product in ("postgresql", "mariadb", "mysql"):
            server = stack.enter_context(servers.running(product, durable=True))
            with closing(server.connect()) as connection:
                connection.cursor().execute("CREATE DATABASE bench")
            targets[product] = server.url("bench"), partial(server.connect, "bench")
        targets["sqlite"] = (
            f"sqlite:///{folder}/s.db",
            partial(sqlite3.connect, folder / "s.db", isolation_level=None),
        )
        targets["duckdb"] = f"duckdb:///{folder}/d.db", partial(duckdb.connect, folder / "d.db")
        print("| | The driver alone, s | Headwater, s | Beyond the SQL, ms a turn |\n|---|---|---|---|")
        for name, target in targets.items():
            runs = [measure(*target, folder, options.turns) for _ in range(options.repeats)]
            floor, whole = map(min, zip(*runs, strict=True))
            ms = (whole - floor) / options.turns * 1000
            print(f"| {name} | {floor:.2f} | {whole:.2f} | {ms:.1f} |", flush=True)
            missed += [name] * (ms > MOST_MS)
    if missed:
        sys.exit(f"Missed on {', '.join(missed)}")


if __name__ == "__main__":
    main()
