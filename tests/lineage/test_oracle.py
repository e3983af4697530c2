"""Execution as the judge: if changing a source column changes a target column, there is an edge.

And if the source's values themselves show in the target, that edge is direct.
"""

import random
from collections import Counter
from itertools import count

import duckdb
import pytest

from headwater.lineage import paths
from headwater.lineage.model import Role, Status, Subtype
from headwater.lineage.relations import Aggregate, Filter, Join, Sort
from tests.lineage.notation import read, script

SCHEMAS = {"a": ("c0", "c1", "c2", "c3"), "b": ("c0", "c1", "c2", "c3")}
SEEDS = range(150)
MARK = 10**9
"""Added to a column's values, it shows wherever they are carried: nothing else grows so large."""


class Scripts:
    """Random deterministic scripts, each of which makes the table o(c0, c1, c2)."""

    def __init__(self, seed):
        self.pick = random.Random(seed).choice
        self.names = count()

    def source(self, depth):
        name = f"r{next(self.names)}"
        if depth == 0:
            table = self.pick(list(SCHEMAS))
            return f"{table} AS {name}", [f"{name}.{column}" for column in SCHEMAS[table]]
        return f"({self.query(depth - 1)}) AS {name}", [f"{name}.c{i}" for i in range(3)]

    def value(self, columns):
        x, y, z = (self.pick(columns) for _ in range(3))
        picked = [f"coalesce({x}, {y})", f"CASE WHEN {x} > 1 THEN {y} ELSE {z} END", f"if({x} = 2, {y}, 0)"]
        return self.pick(
            [x, x, x, x, f"{x} + {y}", f"nullif({x}, {y})", f"{{'m': {x}, 'n': {y}}}.n", "1", *picked]
        )

    def query(self, depth):
        pick = self.pick
        left, columns = self.source(depth)
        right, others = self.source(pick([0, depth]))
        x, y, z = (self.value(columns) for _ in range(3))
        key, order, other, extra = pick(columns), pick(columns), pick(others), pick(others)
        two = f"SELECT {x} AS c0, {y} AS c1"
        plain = f"{two}, {z} AS c2 FROM {left}"
        grouped = f"SELECT min({x}) AS c0, count(*) AS c1, sum({y}) FILTER ({order} > 1) AS c2 FROM {left}"
        return pick(
            [
                f"{plain} WHERE {key} > 0",
                f"{plain} WHERE {key} {pick(['IN', '> ANY'])} (SELECT {other} FROM {right})",
                f"{plain} WHERE {pick(['', 'NOT'])} EXISTS (SELECT 1 FROM {right} WHERE {other} = {key} + 1)",
                f"{plain} {pick(['SEMI', 'ANTI'])} JOIN {right} ON {key} = {other} + 2",
                f"{plain} QUALIFY rank() OVER (PARTITION BY {key} ORDER BY {order}) = 1",
                f"{plain} ORDER BY {order}, 1, 2, 3 LIMIT 3",
                f"SELECT DISTINCT {x} AS c0, {y} AS c1, {z} AS c2 FROM {left}",
                *(f"{plain} {operator} SELECT {other}, {extra}, 1 FROM {right}" for operator in ("UNION", "UNION ALL", "EXCEPT", "INTERSECT")),
                f"{two}, {extra} AS c2 FROM {left} {pick(['', 'LEFT', 'RIGHT', 'FULL'])} JOIN {right} ON {key} = {other}",
                f"{two}, l.v AS c2 FROM {left}, LATERAL (SELECT {extra} AS v FROM {right} WHERE {other} < {key}) l",
                f"{two}, sum({z}) OVER (PARTITION BY {key} ORDER BY {order}) AS c2 FROM {left}",
                f"{two}, dense_rank() OVER w AS c2 FROM {left} WINDOW w AS (PARTITION BY {key} ORDER BY {order})",
                f"{two}, (SELECT max({extra}) FROM {right} WHERE {other} = {key}) AS c2 FROM {left}",
                f"{grouped} GROUP BY {pick([key, f'ROLLUP ({key}, {order})'])}",
                f"{grouped} GROUP BY {key} HAVING max({z}) > 1",
                f"WITH s AS ({plain}) SELECT c0, l.c1, r.c2 FROM s AS l JOIN s AS r USING (c0)",
                f"WITH RECURSIVE s (c0, c1, c2, n) AS (SELECT *, 0 FROM ({plain}) UNION ALL SELECT c1, c2, c0, n + 1 FROM s WHERE n < 2) SELECT c0, c1, c2 FROM s",
                f"SELECT c0, one AS c1, two AS c2 FROM ({plain}) PIVOT (sum(c1) FOR c2 IN (1 AS one, 2 AS two))",
                f"SELECT c0, v AS c1, 0 AS c2 FROM ({plain}) UNPIVOT (v FOR n IN (c1, c2))",
            ]
        )  # fmt: skip

    def script(self, depth):
        pick, own = self.pick, ["s.c0", "s.c1", "s.c2"]
        table, others = self.source(0)
        one = f"(SELECT {others[0]} AS k, max({pick(others)}) AS v FROM {table} GROUP BY 1) AS m"
        change = pick(
            [
                f"INSERT INTO s (c2, c0, c1) {self.query(0)}",
                f"DELETE FROM s WHERE {self.value(own)} > 1",
                f"UPDATE s SET c1 = {self.value(own)} WHERE {pick(own)} > 1",
                f"UPDATE s SET c2 = v FROM {one} WHERE k = {pick(own)}",
                f"MERGE INTO s USING {one} ON k = c0 WHEN MATCHED THEN UPDATE SET c1 = v WHEN NOT MATCHED THEN INSERT VALUES (k, 0, v)",
                *[None] * 10,
            ]
        )  # fmt: skip
        if change is None:
            return f"CREATE OR REPLACE TABLE o AS {self.query(depth)}"
        return f"CREATE OR REPLACE TEMP TABLE s AS {self.query(0)}; {change}; CREATE OR REPLACE TABLE o AS SELECT * FROM s"


@pytest.fixture(scope="module")
def influences():
    """For each script, what execution showed: (table, column, target column) → whether values are carried."""
    data = random.Random(0)

    def cells():
        return [data.choice([0, 1, 2, 3, None]) for _ in range(7)]

    observed = {Scripts(seed).script(seed % 2): {} for seed in SEEDS}
    tables = {table: {column: cells() for column in columns} for table, columns in SCHEMAS.items()}
    with duckdb.connect(config={"threads": 1}) as database:

        def run(changed=None, values=None):
            for table, columns in tables.items():
                listed = ", ".join(f"unnest(?::BIGINT[]) AS {name}" for name in columns)
                given = [values if (table, name) == changed else old for name, old in columns.items()]
                database.execute(f"CREATE OR REPLACE TABLE {table} AS SELECT {listed}", given)
            results = {sql: database.execute(f"{sql}; FROM o").fetchall() for sql in observed}
            return {sql: [Counter(row[i] for row in rows) for i in range(3)] for sql, rows in results.items()}

        before = run()
        for source in ((table, column) for table, columns in SCHEMAS.items() for column in columns):
            marked = [cell + MARK if cell is not None and i % 2 else cell for i, cell in enumerate(cells())]
            for sql, after in run(source, marked).items():
                for i, values in enumerate(after):
                    if values != before[sql][i]:
                        observed[sql][*source, f"c{i}"] = any(value and value >= MARK for value in values)
    return observed


def unexplained(influences, lineage_of=lambda sql: script(sql, schemas=SCHEMAS)):
    missing = {}
    for sql, observed in influences.items():
        lineage = lineage_of(sql)
        assert lineage.status is Status.COMPLETE, sql
        edges = {(e.source_table, e.source_column, e.target_column, e.role) for e in lineage.columns}
        for pair, carried in observed.items():
            if (*pair, Role.DIRECT) not in edges and (carried or (*pair, Role.INDIRECT) not in edges):
                missing.setdefault(sql, []).append(pair)
    return missing


def test_every_influence_has_an_edge(influences):
    seen = Counter(carried for observed in influences.values() for carried in observed.values())

    assert min(seen[True], seen[False]) > len(SEEDS)
    assert unexplained(influences) == {}


def test_the_default_dialect_needs_no_schema_for_them(influences):
    assert unexplained(influences, lambda sql: read(sql, schemas={})) == {}


@pytest.mark.parametrize("relation", [Filter, Join, Aggregate, Sort])
def test_the_oracle_notices_rows_that_are_not_followed(influences, monkeypatch, relation):
    shaping = paths._shaping
    monkeypatch.setattr(
        paths, "_shaping", lambda by, way: [] if way is paths.SHAPING[relation] else shaping(by, way)
    )

    assert unexplained(influences)


@pytest.mark.parametrize("operation", paths.COMPARING)
def test_the_oracle_notices_a_set_operation_that_compares_nothing(influences, monkeypatch, operation):
    monkeypatch.delitem(paths.COMPARING, operation)

    assert unexplained(influences)


@pytest.mark.parametrize(
    "rule", [Subtype.WINDOW, Subtype.CONDITIONAL, Subtype.AGGREGATION, Subtype.TRANSFORMATION]
)
def test_the_oracle_notices_a_missing_kind_of_hop(influences, monkeypatch, rule):
    extend = paths.extend
    monkeypatch.setattr(
        paths, "extend", lambda trace, use: None if use.subtype is rule else extend(trace, use)
    )

    assert unexplained(influences)


def test_the_oracle_notices_a_value_that_is_called_indirect(influences, monkeypatch):
    extend = paths.extend

    def demoted(trace, use):
        return extend(
            trace, use._replace(subtype=Subtype.GROUP_BY) if use.subtype is Subtype.AGGREGATION else use
        )

    monkeypatch.setattr(paths, "extend", demoted)

    assert unexplained(influences)
