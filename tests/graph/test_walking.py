"""Roles compose across tasks as they do within one script."""

import random

import pytest

from headwater.lineage.graph.links import arrows_of, link_in, text_of
from headwater.lineage.graph.names import Claim, Instances
from headwater.lineage.graph.roles import VALUES, role_of, subtypes_in
from headwater.lineage.graph.walking import Reach, fetcher, walk
from headwater.lineage.model import Lineage, TableEdge
from tests.graph.rig import plan_of


def arrows(*scripts, **options):
    found = [
        arrow for n, sql in enumerate(scripts) for arrow in arrows_of(str(n), plan_of(sql, **options).lineage)
    ]
    return [arrow._replace(link=link_in(text_of(arrow.link))) for arrow in found]


def reach(given, place, upstream=False, **options):
    table, _, column = place.partition(".")
    start = Reach.of([column] if column else None, upstream=upstream)
    found = walk({table: start}, fetcher(given, upstream=upstream), upstream=upstream, **options)
    return {
        f"{name}.{own}": " ".join(subtypes_in(mask)) or role_of(mask)
        for name, there in found.reached.items()
        for own, mask in there.columns(upstream=upstream).items()
        if f"{name}.{own}" not in (place, f"{place}.*")
    }


def some_query(chance, tables):
    def column():
        return f"{chance.choice(aliases)}.{chance.choice('abc')}"

    aliases = ["l", "r"][: chance.randint(1, 2)]
    rows = f"{tables[-1]} l" + f" JOIN {chance.choice(tables)} r ON l.{chance.choice('abc')} = r.{chance.choice('abc')}" * (len(aliases) > 1)  # fmt: skip
    rows += f" WHERE {column()} > 0" * chance.randint(0, 1)
    if chance.random() < 0.3:
        outputs = [key := column(), f"sum({column()})", chance.choice(["count(*)", f"max({column()})"])]
        rows += f" GROUP BY {key}"
    else:
        forms = [
            "{0}",
            "{0}",
            "{0} + {1}",
            "CASE WHEN {0} > 0 THEN {1} END",
            "rank() OVER (ORDER BY {0})",
            "1",
        ]
        outputs = [chance.choice(forms).format(column(), column()) for _ in "abc"]
    return f"SELECT {', '.join(f'{value} AS {name}' for value, name in zip(outputs, 'abc', strict=True))} FROM {rows}"


@pytest.mark.parametrize("seed", range(40))
def test_a_walk_through_several_tasks_gives_the_edges_of_the_same_queries_as_nested_views(seed):
    chance, tables, queries = random.Random(seed), ["other", "base"], {}
    for name in (f"t{n}" for n in range(chance.randint(2, 5))):
        queries[name] = some_query(chance, tables)
        tables.append(name)
    last, schemas = tables[-1], dict.fromkeys(tables, "a b c")
    views = "".join(f"CREATE VIEW {name} AS {query};" for name, query in queries.items())
    whole = plan_of(
        f"{views} INSERT INTO final SELECT * FROM {last}", other="a b c", base="a b c", final="a b c"
    )
    expected = {(f"{e.source_table}.{e.source_column}", e.target_column, e.subtype) for e in whole.lineage.columns if e.source_table}  # fmt: skip
    given = arrows(*(f"INSERT INTO {name} {query}" for name, query in queries.items()), **schemas)
    sources = [f"{table}.{column}" for table in ("other", "base") for column in "abc"]

    down = {
        (s, c, way) for s in sources for c in "abc" for way in reach(given, s).get(f"{last}.{c}", "").split()
    }
    up = {
        (s, c, way)
        for c in "abc"
        for s in sources
        for way in reach(given, f"{last}.{c}", True).get(s, "").split()
    }

    assert down == up == expected


def test_a_cycle_ends_and_its_ways_add_up():
    given = arrows(
        "INSERT INTO b SELECT x + 1, y FROM a",
        "INSERT INTO a SELECT y, sum(x) FROM b GROUP BY y",
        a="x y",
        b="x y",
    )

    assert reach(given, "a.x") == {
        "b.x": "TRANSFORMATION AGGREGATION GROUP_BY",
        "b.y": "AGGREGATION GROUP_BY",
        "a.y": "AGGREGATION GROUP_BY",
    }
    assert reach(given, "a.x", depth=1) == {"b.x": "TRANSFORMATION"}
    assert reach(given, "a.x", allowed=VALUES) == {
        "b.x": "TRANSFORMATION AGGREGATION",
        "b.y": "AGGREGATION",
        "a.y": "AGGREGATION",
    }


def test_a_filter_reaches_a_count_of_the_rows_but_not_the_columns_that_an_update_leaves_alone():
    given = arrows(
        "UPDATE b SET x = 1 FROM a WHERE a.f",
        "INSERT INTO counts SELECT count(*) AS n FROM b WHERE x > 0",
        "INSERT INTO others SELECT y AS n FROM b",
        a="f",
        b="x y",
    )

    assert reach(given, "a.f") == {"b.x": "FILTER", "counts.n": "FILTER"}


def test_the_filter_of_a_scalar_subquery_stays_with_its_column():
    given = arrows(
        "INSERT INTO b SELECT k, (SELECT max(v) FROM s WHERE s.f) FROM a",
        "INSERT INTO c SELECT x, y FROM b",
        a="k",
        s="v f",
        b="x y",
    )

    assert reach(given, "s.f") == {"b.y": "FILTER", "c.y": "FILTER"}


def test_a_star_carries_each_column_under_its_own_name():
    given = arrows("INSERT INTO b SELECT * FROM a", "INSERT INTO c (y, z) SELECT x + 1, other FROM b")

    assert reach(given, "a.x") == {"b.x": "IDENTITY", "c.y": "TRANSFORMATION"}
    assert reach(given, "c.y", upstream=True) == {"b.x": "TRANSFORMATION", "a.x": "TRANSFORMATION"}


def test_a_struct_reaches_what_its_fields_do_and_a_computed_column_is_followed():
    given = arrows(
        """CREATE TABLE a (p ROW<x INT, y INT>, n INT, twice AS n * 2) WITH ('connector' = 'datagen');
           INSERT INTO b SELECT p.x AS x, twice FROM a""",
        dialect="flink",
    )

    assert reach(given, "a.p") == reach(given, "a.p.x") == {"b.x": "IDENTITY"}
    assert reach(given, "a.p.y") == {}
    assert reach(given, "a.n") == {"a.twice": "TRANSFORMATION", "b.twice": "TRANSFORMATION"}


def test_a_plan_with_table_edges_alone_may_affect_all_that_follows():
    given = arrows(Lineage.unavailable("no", [TableEdge("a", "b")]), "INSERT INTO c (y) SELECT x FROM b")

    assert reach(given, "a.k") == {"b.*": "INDIRECT", "c.y": "INDIRECT"}
    assert reach(given, "c.y", upstream=True) == {"b.x": "IDENTITY", "a.*": "INDIRECT"}
    assert reach(given, "a.k", allowed=VALUES) == {}


@pytest.mark.parametrize(
    ("namespace", "instance"),
    [
        ("PostgreSQL://DB.example.org", "warehouse"),
        ("postgres://10.0.0.5:5432/", "warehouse"),
        ("postgres://127.0.0.1", "postgres://localhost:5432"),
        ("kafka://b2:9092,b1:9092", "kafka://b1:9092"),
        ("file://localhost", "file"),
        ("sqlite:///Data/W.db", "sqlite:///Data/W.db"),
        ("y", "x"),
        ("x", "x"),
    ],
)
def test_an_instance_has_one_name(namespace, instance):
    instances = Instances(
        [
            Claim("warehouse", ("postgres://db.example.org:5432",), ("postgres://10.0.0.5",)),
            Claim("forwarded", ("postgres://localhost:5432",), ()),
            Claim("forwarded too", ("postgres://localhost:5432",), ()),
            Claim("kafka://b1:9092", ("kafka://b1:9092", "kafka://b2:9092"), ()),
            Claim("x", (), ("y",)),
            Claim("y", (), ("x",)),
        ]
    )

    assert instances(namespace) == instance
