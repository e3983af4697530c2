"""Execution as the judge: if changing a source column changes a target column, there is an edge."""

import random
from collections import Counter
from itertools import count

import duckdb
import pytest

from headwater.lineage import paths
from headwater.lineage.model import Status, Subtype
from headwater.lineage.relations import Use
from tests.lineage.notation import script

SCHEMAS = {"a": ("c0", "c1", "c2", "c3"), "b": ("c0", "c1", "c2", "c3")}
SEEDS = range(60)


class Queries:
    """Random deterministic queries, each with the three integer columns c0, c1 and c2."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = count()

    def source(self, depth):
        name = f"r{next(self.names)}"
        if depth == 0:
            table = self.random.choice(list(SCHEMAS))
            return f"{table} AS {name}", [f"{name}.{column}" for column in SCHEMAS[table]]
        return f"({self.query(depth - 1)}) AS {name}", [f"{name}.c{i}" for i in range(3)]

    def value(self, columns):
        x, y, z = (self.random.choice(columns) for _ in range(3))
        return self.random.choice(
            [x, x, x, f"{x} + {y}", f"coalesce({x}, {y})", f"CASE WHEN {x} > 1 THEN {y} ELSE {z} END", "1"]
        )

    def query(self, depth):
        pick = self.random.choice
        left, columns = self.source(depth)
        right, others = self.source(pick([0, depth]))
        x, y, z = (self.value(columns) for _ in range(3))
        key, order, other, extra = pick(columns), pick(columns), pick(others), pick(others)
        plain = f"SELECT {x} AS c0, {y} AS c1, {z} AS c2 FROM {left}"
        two = f"SELECT {x} AS c0, {y} AS c1"
        return pick(
            [
                f"{plain} WHERE {key} > 0",
                f"{plain} WHERE {key} IN (SELECT {other} FROM {right})",
                f"{plain} WHERE EXISTS (SELECT 1 FROM {right} WHERE {other} = {key} + 1)",
                f"{plain} {pick(['SEMI', 'ANTI'])} JOIN {right} ON {key} = {other} + 2",
                f"{plain} QUALIFY rank() OVER (PARTITION BY {key} ORDER BY {order}) = 1",
                f"{plain} {pick(['UNION', 'UNION ALL', 'EXCEPT', 'INTERSECT'])}"
                f" SELECT {other}, {extra}, 1 FROM {right}",
                f"SELECT DISTINCT {x} AS c0, {y} AS c1, {z} AS c2 FROM {left}",
                f"{two}, {extra} AS c2 FROM {left} {pick(['', 'LEFT', 'RIGHT', 'FULL'])}"
                f" JOIN {right} ON {key} = {other}",
                f"{two}, sum({z}) OVER (PARTITION BY {key} ORDER BY {order}) AS c2 FROM {left}",
                f"{two}, (SELECT max({extra}) FROM {right} WHERE {other} = {key}) AS c2 FROM {left}",
                f"SELECT min({x}) AS c0, count(*) AS c1, sum({y}) FILTER ({order} > 1) AS c2"
                f" FROM {left} GROUP BY {key}",
                f"WITH s AS ({plain}) SELECT c0, l.c1, r.c2 FROM s AS l JOIN s AS r USING (c0)",
            ]
        )


@pytest.fixture(scope="module")
def influences():
    """Each query, with the (table, column, target column) triples that execution showed to matter."""
    data = random.Random(0)

    def cells():
        return [data.choice([0, 1, 2, 3, None]) for _ in range(7)]

    observed = {Queries(seed).query(seed % 2): set() for seed in SEEDS}
    tables = {table: {column: cells() for column in columns} for table, columns in SCHEMAS.items()}
    with duckdb.connect(config={"threads": 1}) as database:

        def run(changed):
            for table, columns in tables.items():
                values = [cells() if (table, name) == changed else old for name, old in columns.items()]
                listed = ", ".join(f"unnest(?::INT[]) AS {name}" for name in columns)
                database.execute(f"CREATE OR REPLACE TABLE {table} AS SELECT {listed}", values)
            results = {query: database.execute(query).fetchall() for query in observed}
            return {
                query: [Counter(row[i] for row in rows) for i in range(3)] for query, rows in results.items()
            }

        before = run(None)
        for source in ((table, column) for table, columns in SCHEMAS.items() for column in columns):
            for query, after in run(source).items():
                observed[query] |= {(*source, f"c{i}") for i in range(3) if after[i] != before[query][i]}
    return observed


def unexplained(influences):
    missing = {}
    for query, observed in influences.items():
        lineage = script(f"CREATE TABLE o AS {query}", schemas=SCHEMAS)
        assert lineage.status is Status.COMPLETE, query
        if rest := observed - {(e.source_table, e.source_column, e.target_column) for e in lineage.columns}:
            missing[query] = rest
    return missing


def test_every_influence_has_an_edge(influences):
    assert sum(map(len, influences.values())) > 3 * len(SEEDS)
    assert unexplained(influences) == {}


@pytest.mark.parametrize(
    "rule", [Subtype.FILTER, Subtype.JOIN, Subtype.GROUP_BY, Subtype.WINDOW, Subtype.CONDITIONAL]
)
def test_the_oracle_notices_a_missing_rule(influences, monkeypatch, rule):
    extend = paths.extend

    def without_rule(trace, use: Use):
        return None if use.subtype is rule else extend(trace, use)

    monkeypatch.setattr(paths, "extend", without_rule)

    assert unexplained(influences)
