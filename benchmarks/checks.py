"""A check of 20 rules on rows, beside one hand-written query that counts the same, and beside Soda Core.

Every figure is a whole process. The tools take turns, so that a slow minute falls on all of them, and each is
given its best run. Their counts are held to those of the query.
"""

import argparse
import json
import os
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import orders, peers
from benchmarks.copy import HEADWATER, Measure, measure
from scripts import servers

GOAL = 1.2
MOST_MEGABYTES = 200
SODA = ["soda-core-postgres==3.5.6", "setuptools"]
FLOOR = "One query, by psql"
STATUSES = ["paid", "shipped", "cancelled", "pending"]


class Rule(NamedTuple):
    ours: dict[str, Any]
    fails: str
    """By hand."""
    soda: dict[str, Any] | None
    """What makes a value valid; None for a missing one."""


def not_null(column: str) -> Rule:
    return Rule({"type": "not_null", "column": column}, f"{column} IS NULL", None)


def within(column: str, least: int, most: int) -> Rule:
    ours = {"type": "range", "column": column, "min": least, "max": most}
    return Rule(ours, f"{column} NOT BETWEEN {least} AND {most}", {"valid min": least, "valid max": most})


def length(column: str, least: int, most: int) -> Rule:
    ours = {"type": "length", "column": column, "min": least, "max": most}
    soda = {"valid min length": least, "valid max length": most}
    return Rule(ours, f"length({column}) NOT BETWEEN {least} AND {most}", soda)


def pattern(column: str, text: str) -> Rule:
    ours = {"type": "pattern", "column": column, "pattern": text}
    return Rule(ours, f"{column} !~ '^{text}$'", {"valid regex": f"^{text}$"})


RULES = [
    *map(not_null, ["id", "customer_id", "status", "amount", "paid", "created_at", "ship_date", "sku"]),
    within("id", 1, 9_000_000),
    within("customer_id", 0, 99_999),
    within("amount", 1, 9_000),
    within("fee", 0, 10),
    length("status", 4, 8),
    length("note", 1, 40),
    length("sku", 5, 10),
    pattern("sku", "SKU-[0-9]+"),
    pattern("status", "[a-z]+"),
    Rule(
        {"type": "one_of", "column": "status", "values": STATUSES[:3]},
        f"status NOT IN {tuple(STATUSES[:3])}",
        {"valid values": STATUSES[:3]},
    ),
    Rule({"type": "one_of", "column": "paid", "values": [True]}, "paid <> true", {"valid values": [True]}),
    Rule({"type": "range", "column": "customer_id", "min": 1}, "customer_id < 1", {"valid min": 1}),
]


def prepare(server: servers.Server) -> None:
    """JSON is YAML. No rule fails, since only then is a sample fetched, which the query does not do."""
    rules = [rule.ours | {"tolerance": "100%"} for rule in RULES]
    tables = [{"source": {"connection": "db", "table": "orders"}, "rules": rules}]
    documents = [
        {"kind": "connection", "name": "db", "url": server.url("bench")},
        {"kind": "check", "name": "orders_are_sound", "tables": tables},
    ]
    Path("check.yaml").write_text("\n---\n".join(map(json.dumps, documents)))
    counts = ", ".join(f"count(*) FILTER (WHERE {rule.fails})" for rule in RULES)
    Path("floor.sql").write_text(f"SELECT {counts}, count(*) FROM orders")
    checks = [
        {
            f"{'invalid' if rule.soda else 'missing'}_count({rule.ours['column']}) >= 0": {"name": f"r{n}"}
            | (rule.soda or {})
        }
        for n, rule in enumerate(RULES)
    ]
    Path("soda.yml").write_text(json.dumps({"checks for orders": checks}))
    login = {"username": servers.USER, "password": servers.PASSWORD, "database": "bench", "schema": "public"}
    source = {"type": "postgres", "host": "127.0.0.1", "port": server.port, **login}
    Path("configuration.yml").write_text(json.dumps({"data_source db": source}))
    Path(".soda").mkdir()
    Path(".soda/config.yml").write_text("send_anonymous_usage_stats: false\n")


def counts_of(tool: str, environment: dict[str, str]) -> list[int]:
    if tool == "Headwater":
        measure(f"{HEADWATER} checks results --json > printed", environment)
    printed = Path("printed").read_text()
    if tool == FLOOR:
        return list(map(int, printed.split("|")))[:-1]
    if tool == "Headwater":
        return [rule["failing_rows"] for rule in json.loads(printed)["tables"][0]["rules"]]
    values = {check["name"]: check["diagnostics"]["value"] for check in json.loads(printed)["checks"]}
    return [values[f"r{n}"] for n in range(len(RULES))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    soda = None if options.no_peers else peers.install("soda", SODA)
    with (
        servers.running("postgresql", durable=True) as server,
        tempfile.TemporaryDirectory() as name,
        chdir(name),
    ):
        with server.connect() as connection:
            connection.execute("CREATE DATABASE bench")
        with server.connect("bench") as connection:
            connection.execute(orders.create("orders", "postgresql"))
            connection.execute(orders.GENERATE.format(rows=options.rows))
            connection.execute("VACUUM ANALYZE orders")
        prepare(server)
        psql = f"{server.programs / 'psql'} -qXAt -v ON_ERROR_STOP=1 {server.url('bench')}"
        commands = {
            FLOOR: f"{psql} -f floor.sql > printed",
            "Headwater": f"{HEADWATER} run check.yaml --json",
        }
        if soda:
            commands["Soda Core"] = f"{soda / 'soda'} scan -d db -c configuration.yml -srf printed soda.yml"
        # Soda looks for its settings in the home folder.
        environment = os.environ | peers.NO_TELEMETRY | {"HOME": name, "HEADWATER_HOME": f"{name}/home"}
        turns: dict[str, list[Measure]] = {tool: [] for tool in commands}
        counts = {}
        for _ in range(options.repeats):
            for tool, command in commands.items():
                turns[tool].append(measure(command, environment))
                counts[tool] = counts_of(tool, environment)
                if counts[tool] != counts[FLOOR]:
                    sys.exit(f"{tool} counts {counts[tool]}, and the query {counts[FLOOR]}.")
    best = {tool: min(own) for tool, own in turns.items()}
    print(f"{options.rows:,} rows in PostgreSQL, {len(RULES)} rules, {os.cpu_count()} cores\n")
    print("| | Seconds | Ratio | Peak MB |\n|---|---|---|---|")
    for tool, own in best.items():
        print(
            f"| {tool} | {own.seconds:.2f} | {own.seconds / best[FLOOR].seconds:.2f} | {own.megabytes:.0f} |"
        )
    ours = best["Headwater"]
    if ours.seconds > GOAL * best[FLOOR].seconds or ours.megabytes > MOST_MEGABYTES:
        sys.exit(f"\nGoal missed: at most {GOAL} times the query's time, in {MOST_MEGABYTES} MB.")


if __name__ == "__main__":
    main()
