"""The lineage graph with 10,000 tables and a million column edges, beside a recursive query on the edges."""

import argparse
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from sqlalchemy import text

from benchmarks.server import Served, serving
from headwater.connectors.cancellation import Cancellation
from headwater.control.access import tokens, users
from headwater.control.access.actors import local_actor
from headwater.control.graph import feeding
from headwater.control.graph.keeping import catch_up
from headwater.control.settings import Settings
from headwater.control.workspace import Workspace, open_workspace
from headwater.engine.context import PlanLineage
from headwater.lineage.model import Edge, Lineage, Role, Status, Subtype, TableEdge
from headwater.lineage.openlineage import Dataset
from headwater.store.graph.tasks import Author
from scripts import servers

LAYERS, HUBS = 10, 18
COLUMNS = [f"column_{n}" for n in range(20)]
KEY = COLUMNS[0]
MOST_NEAR_MS, MOST_IMPACT_MS, MOST_GROWTH = 100, 1000, 1.5
WORKFLOW = """
{{kind: connection, name: db, url: "sqlite:///{home}/db.sqlite", namespace: bench}}
---
kind: workflow
name: deployed
steps: [{{name: one, type: sql, connection: db, sql: "INSERT INTO out (n) SELECT column_1 + {n} FROM t0_20"}}]
"""
REACHED = """
WITH RECURSIVE reached(place, is_direct) AS (
  SELECT CAST(:start AS TEXT), TRUE
  UNION SELECT target, r.is_direct AND e.is_direct FROM reached r JOIN plain_edges e ON source = place)
SELECT place, is_direct FROM reached
"""


def plans(size: int) -> Iterator[tuple[str, PlanLineage]]:
    """Each table joins two of the layer before it and one of the hubs, and has a filter: 112 edges."""
    chance, width = random.Random(size), size // LAYERS
    for layer, number in ((layer, number) for layer in range(1, LAYERS) for number in range(width)):
        target, hub = f"t{layer}_{number}", f"t0_{number % HUBS}"
        left, right = (f"t{layer - 1}_{n}" for n in chance.sample(range(HUBS, width), 2))
        shaping = [(table, KEY, Subtype.JOIN) for table in (left, right, hub)]
        shaping.append((left, chance.choice(COLUMNS[1:]), Subtype.FILTER))
        edges = []
        for at, column in enumerate(COLUMNS):
            values = [(left, column), *[(right, chance.choice(COLUMNS[1:]))] * (at >= 8)]
            way = Subtype.IDENTITY if len(values) == 1 else Subtype.TRANSFORMATION
            expression = " + ".join(name for _, name in values)
            edges += [Edge(target, column, *value, Role.DIRECT, way, expression) for value in values]
            edges += [Edge(target, column, t, c, Role.INDIRECT, s, f"{c} = 1") for t, c, s in shaping]
        lineage = Lineage(
            Status.COMPLETE, tuple(TableEdge(t, target) for t in (left, right, hub)), tuple(edges)
        )
        fields = tuple((column, "bigint") for column in COLUMNS)
        yield (
            target,
            PlanLineage(lineage, {t: Dataset("bench", t, fields) for t in (target, left, right, hub)}),
        )


def add(workspace: Workspace, listed: Iterator[tuple[str, PlanLineage]]) -> None:
    source = feeding.Provenance("event", datetime.now(UTC))
    with workspace.store.writing() as store:
        for name, plan in listed:
            feeding.tell_of_plan(store, Author(feeding.unstored_id(name), "job", name), "", plan, source)
    catch_up(workspace, Cancellation())


def milliseconds(works: list[Callable[[], object]]) -> list[float]:
    times = []
    for work in works:
        started = time.perf_counter()
        work()
        times.append((time.perf_counter() - started) * 1000)
    return times


def updates(workspace: Workspace, served: Served) -> tuple[float, float]:
    """Medians: of replacing one plan, and of a deploy with the first question after it."""
    variants = [(name, plan) for size in (1000, 2000) for name, plan in islice(plans(size), 1)] * 15
    replacing = milliseconds([lambda own=own: add(workspace, iter([own])) for own in variants])

    def deploy() -> None:
        yaml = WORKFLOW.format(home=workspace.settings.home, n=time.time_ns())
        served.call("admin", "apply", {"definitions": [{"yaml": yaml}], "deploy": True})
        assert served.call("admin", "lineage/graph?task=deployed&upstream=0&downstream=0")["links"]

    deploying = milliseconds([deploy] * 3)
    return statistics.median(replacing), statistics.median(deploying)


def floor(workspace: Workspace, size: int) -> tuple[int, float]:
    """The number of edges, and the time of the widest impact by a recursive query on a table of them."""
    edges = (
        (f"{e.source_table}.{e.source_column}", f"{e.target_table}.{e.target_column}", e.role is Role.DIRECT)
        for _, plan in plans(size)
        for e in plan.lineage.columns
    )
    with workspace.store.writing() as store:
        store.execute(text("CREATE TABLE plain_edges (source TEXT, target TEXT, is_direct BOOLEAN)"))
        cursor = store.connection.cursor()
        if store.dialect.name == "sqlite":
            cursor.executemany("INSERT INTO plain_edges VALUES (?, ?, ?)", edges)
        else:
            with cursor.copy("COPY plain_edges FROM STDIN") as copy:
                for edge in edges:
                    copy.write_row(edge)
        store.execute(text("CREATE INDEX plain_sources ON plain_edges (source, target, is_direct)"))
        store.execute(text("ANALYZE plain_edges"))
    with workspace.store.reading() as store:
        query = [lambda: store.execute(text(REACHED), {"start": f"t0_0.{KEY}"}).all()] * 2
        return store.scalar(text("SELECT count(*) FROM plain_edges")), min(milliseconds(query))


def measure(settings: Settings, size: int, repeats: int, vacuum: Callable[[], object]) -> dict[str, float]:
    chance, every, found = random.Random(0), plans(size), {}
    with open_workspace(settings) as workspace:
        users.ensure_administrator(workspace)
        token = {"admin": tokens.create_token(workspace, local_actor(), "bench").secret}
        for share, some in (("a tenth", islice(every, size // LAYERS)), ("whole", every)):
            while batch := list(islice(some, 500)):
                add(workspace, iter(batch))
            vacuum()
            with serving(settings, token) as served:
                found[f"One plan replaced, {share}"], found[f"Deploy and ask, {share}"] = updates(
                    workspace, served
                )
        with serving(settings, token) as served:

            def ask(paths: list[str]) -> list[float]:
                headers = {"Authorization": f"Bearer {token['admin']}"}
                calls = [
                    lambda p=p: served.http.get(f"lineage/{p}", headers=headers).raise_for_status()
                    for p in paths
                ]
                return milliseconds([calls[0], *calls])[1:]

            def places(count: int) -> list[str]:
                tables = (
                    f"t{chance.randrange(LAYERS)}_{chance.randrange(HUBS, size // LAYERS)}"
                    for _ in range(count)
                )
                having = [table for table in tables if not table.startswith("t0_")]
                return [f"table={table}&column={chance.choice(COLUMNS)}" for table in having]

            def p95(paths: list[str]) -> float:
                return statistics.quantiles(ask(paths), n=20)[-1]

            found["Neighbourhood of a column, depth 2"] = p95(
                [f"graph?{p}&upstream=2&downstream=2" for p in places(repeats)]
            )
            found["Impact of a column"] = p95([f"impact?{place}" for place in places(repeats)])
            found["Impact upstream"] = p95(
                [f"impact?{place}&upstream=true" for place in places(repeats // 2)]
            )
            found["Impact of a hub's key"] = statistics.median(ask([f"impact?table=t0_0.{KEY}"] * 5))
            found["Picture of a hub"] = statistics.median(ask(["graph?table=t0_0"] * 5))
            found["Search"] = p95([f"search?text={word}" for word in ("t5_77", "column_7", "zebra") * 7])
            widest = served.call("admin", f"lineage/impact?table=t0_0.{KEY}")
        edges, found["Floor: the hub's key by a recursive query"] = floor(workspace, size)
    print(f"{edges:,} edges; a hub's key reaches {len(widest['columns']):,} columns")
    return found


def missed_in(found: dict[str, float]) -> list[str]:
    limits = {"Neighbourhood": MOST_NEAR_MS, "Impact": MOST_IMPACT_MS}
    slow = [name for name, ms in found.items() if ms > limits.get(name.split()[0], ms)]
    works = ("One plan replaced", "Deploy and ask")
    return slow + [
        name for name in works if found[f"{name}, whole"] > MOST_GROWTH * found[f"{name}, a tenth"]
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=10_000, help="A multiple of 1,000.")
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--store", choices=("SQLite", "PostgreSQL"), action="append")
    options, results = parser.parse_args(), {}
    with servers.running("postgresql", durable=True) as postgres, tempfile.TemporaryDirectory() as folder:

        def run(statement: str, *database: str) -> None:
            with postgres.connect(*database) as connection:
                connection.execute(statement)

        run("CREATE DATABASE graph")
        for store in options.store or ("SQLite", "PostgreSQL"):
            url = postgres.url("graph") if store == "PostgreSQL" else None
            # What autovacuum would have done meanwhile.
            results[store] = measure(
                Settings(Path(folder) / store, store=url),
                options.tables,
                options.repeats,
                lambda: run("VACUUM ANALYZE", "graph"),
            )
    print(f"| ms | {' | '.join(results)} |\n|---{'|---' * len(results)}|")
    for name in next(iter(results.values())):
        print(f"| {name} | {' | '.join(f'{own[name]:,.0f}' for own in results.values())} |")
    if missed := [f"{store}: {name}" for store, own in results.items() for name in missed_in(own)]:
        sys.exit("Missed:\n" + "\n".join(missed))


if __name__ == "__main__":
    main()
