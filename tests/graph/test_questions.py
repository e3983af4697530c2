"""What can be asked of the graph."""

import csv
import io

import pytest

from headwater.control.graph import browsing, details, impact, pictures, tagging
from headwater.errors import DefinitionError, NotFound
from headwater.lineage.model import Lineage, TableEdge
from tests.graph.rig import drawn, reached

SCHEMAS = {"orders": "id buyer fee", "people": "id mail tier", "sums": "mail total", "top": "mail n"}


@pytest.fixture
def shop(graph):
    graph.send(
        "summing",
        "INSERT INTO sums\nSELECT lower(mail), sum(fee)\nFROM orders JOIN people ON buyer = people.id\nWHERE tier <> '=x' GROUP BY mail",
        **SCHEMAS,
    )
    graph.send("ranking", "INSERT INTO top SELECT mail, 1 FROM sums WHERE total > 9", **SCHEMAS)
    return graph


def test_impact_tells_values_from_rows_and_names_the_tasks(shop):
    found = shop.ask(impact.show_impact, "orders.fee")

    assert [(own.table, own.column, own.role) for own in found.columns] == [
        ("sums", "total", "DIRECT"),
        ("top", "mail", "INDIRECT"),
        ("top", "n", "INDIRECT"),
    ]
    assert [(task.name, task.role) for task in found.resources] == [
        ("ranking", "INDIRECT"),
        ("summing", "DIRECT"),
    ]
    assert shop.impact("top", column="n", upstream=True) == {
        "sums.total": "FILTER",
        "orders.fee": "FILTER",
        "orders.buyer": "JOIN",
        "people.id": "JOIN",
        "people.mail": "GROUP_BY",
        "people.tier": "FILTER",
    }
    assert shop.impact("orders.id") == {}
    assert set(shop.impact("ORDERS")) == {"sums.mail", "sums.total", "top.mail", "top.n"}
    assert [task.name for task in shop.ask(impact.show_impact, "db://one/sums.Total").writers] == ["summing"]
    cut = shop.ask(impact.show_impact, "orders.fee", limit=2)
    assert (len(cut.columns), [table.column_count for table in cut.tables]) == (2, [1, 2])


@pytest.mark.parametrize(
    ("place", "message"),
    [
        ("orders.fees", 'knows no column "fees" of orders. Did you mean "fee"?'),
        ("order.fee", 'has no table "order". Did you mean "orders"?'),
        ("\0%_.", "has no table"),
    ],
)
def test_a_name_that_fits_nothing_gets_the_nearest(shop, place, message):
    with pytest.raises(NotFound, match=message):
        shop.impact(place)


def test_a_picture_goes_by_depth_and_around_a_column_has_only_its_paths(shop):
    near = shop.picture(table="orders", column="fee")
    assert drawn(near) == {"orders.fee > sums.total AGGREGATION"}
    assert [(table.name, table.has_more_downstream) for table in near.tables] == [
        ("orders", False),
        ("sums", True),
    ]
    assert [column.name for column in near.tables[0].columns] == ["id", "buyer", "fee"]

    assert drawn(shop.picture(table="people", column="tier", downstream=2)) == {"people.tier > sums.(rows) FILTER", "sums > top"}  # fmt: skip
    assert drawn(shop.picture(table="top", upstream=2, subtypes=["IDENTITY", "TRANSFORMATION"])) == {
        "sums.mail > top.mail IDENTITY",
        "people.mail > sums.mail TRANSFORMATION",
    }
    assert drawn(shop.picture(task="ranking", upstream=0)) == {"sums.mail > top.mail IDENTITY", "sums.total > top.(rows) FILTER"}  # fmt: skip
    with pytest.raises(DefinitionError, match="either a table"):
        shop.picture()


def test_a_picture_that_would_be_too_large_says_so(graph, monkeypatch):
    monkeypatch.setattr(pictures, "MOST_TABLES", 3)
    graph.send("fan", ";".join(f"INSERT INTO t{n} (x) SELECT x FROM hub" for n in range(5)))

    found = graph.picture(table="hub")

    assert (len(found.tables), len(found.links), found.is_cut) == (3, 2, True)


def test_an_edge_has_its_expression_its_line_and_its_origin_also_as_csv(shop):
    (link,) = shop.picture(table="people", column="tier").links
    found = shop.ask(details.show_lineage_part, link.part_id)
    (edge,) = (edge for edge in found.edges if edge.subtype == "FILTER")
    assert (edge.expression, edge.under, found.part.origin) == (
        "tier <> '=x'",
        ["mail", "total"],
        "definition",
    )
    assert found.sql.splitlines()[edge.line - 1].startswith("WHERE tier")

    shop.send("formula", 'INSERT INTO sheet ("=cmd") SELECT tier FROM people', **SCHEMAS)
    text = shop.ask(details.download_lineage, "people", "tier").read().decode("utf-8-sig")

    assert sorted(
        (row["target_column"], row["subtype"], row["task"]) for row in csv.DictReader(io.StringIO(text))
    ) == [
        ("", "FILTER", "summing"),
        ("'=cmd", "IDENTITY", "formula"),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SUM", ["sums", "summing"]),
        ("mail", ["top.mail", "sums.mail", "people.mail"]),
        ("peo.id", ["people.id"]),
        ("orders fe", ["orders.fee"]),
        ("%", []),
    ],
)
def test_search_finds_tables_columns_and_tasks(shop, text, expected):
    found = shop.ask(browsing.search_lineage, text)

    assert [*(t.name for t in found.tables), *(f"{c.table.name}.{c.column}" for c in found.columns), *(t.name for t in found.tasks)] == expected  # fmt: skip


def test_what_could_not_be_analysed_is_listed_and_makes_an_answer_uncertain(store, shop):
    shop.send("dark", Lineage.unavailable("it is a program", [TableEdge("top", "mails")]))
    shop.send("dim", "INSERT INTO other SELECT id, nonsense FROM orders", **SCHEMAS)

    first = shop.ask(browsing.list_lineage_problems, limit=1)
    rest = shop.ask(browsing.list_lineage_problems, after=first.next)
    found = shop.ask(impact.show_impact, "people.mail")

    assert [(p.task.name, p.part.status) for p in (*first.items, *rest.items)] == [("dim", "PARTIAL"), ("dark", "UNAVAILABLE")]  # fmt: skip
    assert "nonsense" in first.items[0].issues[0].message
    assert (reached(found)["mails.*"], [task.name for task in found.uncertain]) == ("GROUP_BY", ["dark"])
    assert shop.ask(browsing.summarise_lineage).problems == 2


def test_a_tag_follows_values_and_not_filters_or_joins(store, shop):
    for place in ("people.mail", "people.tier", "people.id", "people.MAIL"):
        shop.ask(tagging.add_tag, " Personal", place)

    found = shop.ask(tagging.follow_tag, "personal")
    assert [own.column for own in found.tagged] == ["id", "mail", "tier"]
    assert reached(found) == {"sums.mail": "TRANSFORMATION", "top.mail": "TRANSFORMATION"}
    assert [(c.name, c.tags, c.inherited) for c in shop.ask(browsing.show_lineage_table, "top").columns] == [
        ("mail", [], ["personal"]),
        ("n", [], []),
    ]

    shop.ask(tagging.remove_tag, "personal", "people.mail")
    assert reached(shop.ask(tagging.follow_tag, "personal")) == {}
    assert shop.ask(tagging.list_tags) == [tagging.TagSummary("personal", 2)]
    with pytest.raises(NotFound, match="was not put on"):
        shop.ask(tagging.remove_tag, "personal", "top.mail")
    with pytest.raises(DefinitionError, match="a tag goes on a column"):
        shop.ask(tagging.add_tag, "personal", "people")
