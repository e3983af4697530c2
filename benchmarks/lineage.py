"""Lineage beside sqlglot's own on the 99 queries of TPC-DS, on many files, and on scripts of extreme shapes.

The queries and their schema are those in sqlglot's source distribution, which is fetched into `.bench`.
"""

import argparse
import ast
import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import sqlglot
from sqlglot.lineage import lineage
from sqlglot.schema import MappingSchema

import headwater
from benchmarks import peers

HEADWATER = Path(sys.executable).with_name("headwater")
GOAL = 0.7
COPIES = 20


def tpc_ds() -> tuple[list[str], dict[str, dict[str, str]]]:
    name = f"sqlglot-{sqlglot.__version__}"
    archive = peers.HOME / f"{name}.tar.gz"
    if not archive.exists():
        fetch = ["download", "--quiet", "--no-deps", "--no-binary", "sqlglot", "--dest", peers.HOME]
        subprocess.run([sys.executable, "-m", "pip", *fetch, f"sqlglot=={sqlglot.__version__}"], check=True)
    with tarfile.open(archive) as source:
        fixture, helpers = (
            source.extractfile(f"{name}/tests/{path}").read().decode()
            for path in ("fixtures/optimizer/tpc-ds/tpc-ds.sql", "helpers.py")
        )
    # Each query is followed by sqlglot's rewriting of it.
    queries = re.sub(r"(?m)^\s*(--|#).*\n", "", fixture).split(";")[:-1:2]
    assignments = (node for node in ast.parse(helpers).body if isinstance(node, ast.Assign))
    schema = next(node.value for node in assignments if node.targets[0].id == "TPCDS_SCHEMA")
    return queries, ast.literal_eval(schema)


def best(repeats: int, works: dict[str, Callable[[], object]]) -> dict[str, float]:
    """They take turns, so that a slow minute falls on all of them."""
    seconds = dict.fromkeys(works, float("inf"))
    for _ in range(repeats):
        for name, work in works.items():
            start = time.perf_counter()
            work()
            seconds[name] = min(seconds[name], time.perf_counter() - start)
    return seconds


def beside_sqlglot(
    queries: list[str], schema: dict[str, dict[str, str]], folder: Path, repeats: int
) -> float:
    for number, query in enumerate(queries, 1):
        (folder / f"{number:02}.sql").write_text(query)
    found = headwater.lineage_of_files(folder, schema=schema, jobs=1)
    assert [result.status for result in found.values()] == ["COMPLETE"] * 99
    known = MappingSchema(schema)

    def peer() -> None:
        for query in queries:
            lineage(None, query, schema=known, trim_selects=False, copy=False)

    def parse() -> None:
        for query in queries:
            sqlglot.parse_one(query)

    works = {
        "Headwater": lambda: headwater.lineage_of_files(folder, schema=schema, jobs=1),
        "sqlglot's lineage": peer,
        "sqlglot's parser alone": parse,
    }
    seconds = best(repeats, works)
    print(f"TPC-DS, {sum(len(result.columns) for result in found.values()):,} edges")
    for name, taken in seconds.items():
        print(f"  {name:30}{taken:6.2f} s")
    ratio = seconds["Headwater"] / seconds["sqlglot's lineage"]
    print(f"  {'Headwater ÷ sqlglot':30}{ratio:6.2f}, where the goal is {GOAL}")
    return ratio


def command(*arguments: object) -> None:
    output = subprocess.run(
        [HEADWATER, "lineage", "--format", "jsonl", *map(str, arguments)], capture_output=True, check=True
    )
    assert output.stdout.count(b'"status": "COMPLETE"') == output.stdout.count(b"\n") > 0


def many_files(queries: list[str], schema: Path, folder: Path, repeats: int) -> None:
    for number, query in enumerate(queries):
        (folder / f"{number:04}.sql").write_text(query)
    works = {
        "one process": lambda: command(folder, "--schema", schema, "--jobs", 1),
        f"{os.cpu_count()} cores": lambda: command(folder, "--schema", schema),
    }
    print(f"The command on {len(queries):,} files")
    for name, taken in best(repeats, works).items():
        print(f"  {name:30}{taken:6.2f} s")


def _self_joins(count: int) -> str:
    steps = (
        f"c{i + 1} AS (SELECT l.k, l.v + r.v AS v FROM c{i} l JOIN c{i} r ON l.k = r.k)" for i in range(count)
    )
    return f"WITH c0 AS (SELECT k, v FROM s), {', '.join(steps)} SELECT v FROM c{count}"


def _columns(count: int) -> str:
    items = ", ".join(f"coalesce(c{i}, 0) + 1 AS c{i}" for i in range(count))
    return f"INSERT INTO t WITH a AS (SELECT {items} FROM s WHERE k > 0) SELECT {items} FROM a"


SHAPES: dict[str, tuple[int, Callable[[int], str]]] = {
    "CTEs that join the last to itself": (40, _self_joins),
    "columns": (2000, _columns),
    "UNION branches": (
        1000,
        lambda n: " UNION ".join(f"SELECT a, b, c FROM s{i} WHERE d > 0" for i in range(n)),
    ),
    "statements": (
        10_000,
        lambda n: "".join(
            f"INSERT INTO t{i + 1} SELECT a, b + 1 AS b FROM t{i} WHERE c > 0;\n" for i in range(n)
        ),
    ),
}


def shapes(folder: Path, repeats: int, times: int) -> None:
    print("The command on one script")
    for name, (count, make) in SHAPES.items():
        (file := folder / "script.sql").write_text(make(count * times))
        seconds = best(repeats, {name: partial(command, file)})[name]
        print(f"  {f'{count * times:,} {name}':40}{seconds:6.2f} s")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--times", type=int, default=1, help="multiplies the files, and each script's size")
    given = parser.parse_args()
    repeats = given.repeats
    queries, schema = tpc_ds()
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(tempfile.mkdtemp(dir=scratch)) for _ in range(3)]
        (schema_file := Path(scratch, "schema.json")).write_text(json.dumps(schema))
        ratio = beside_sqlglot(queries, schema, folders[0], 5 * repeats)
        many_files(queries * COPIES * given.times, schema_file, folders[1], repeats)
        shapes(folders[2], repeats, given.times)
    return int(ratio > GOAL)


if __name__ == "__main__":
    sys.exit(main())
