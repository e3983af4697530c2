"""Lineage as a copy and a dataflow ask for it: relations, named and then written by position."""

import json
import subprocess
import sys

import pytest

from headwater.lineage.derive import derive
from headwater.lineage.model import Edge, Lineage, Role, Status, Subtype, TableEdge
from headwater.lineage.relations import Scan, write
from headwater.lineage.sql import Binder, BindError
from tests.lineage.notation import binder, found, stated, table_edges

ORDER_ROWS = (
    "rows: orders.payload FILTER, orders.customer_id JOIN, customers.customer_id JOIN, customers.tier FILTER"
)


def whole(relation, table):
    return write(relation, table, list(enumerate(relation.columns)))


def orders(net_amount="amount + fee"):
    flow = Binder("duckdb")
    flow.define("orders", Scan("orders", ("order_id", "customer_id", "payload", "fee")))
    flow.define("customers", Scan("customers", ("customer_id", "tier")))
    for name, sql in {
        "parsed": "SELECT *, (payload ->> '$.amount')::BIGINT AS amount, payload ->> '$.status'"
        " AS order_status"
        " FROM orders",
        "paid": "SELECT * FROM parsed WHERE order_status = 'paid' AND amount IS NOT NULL",
        "priced": f"SELECT *, {net_amount} AS net_amount FROM paid",
        "joined": "SELECT * FROM priced JOIN customers USING (customer_id)",
        "allowed": "SELECT * FROM joined WHERE tier <> $excluded_tier",
    }.items():
        flow.define(name, flow.query(sql))
    detail = flow.query("SELECT order_id, tier, net_amount FROM allowed")
    totals = flow.query(
        "SELECT tier, sum(net_amount) AS total_amount, count(order_id) AS order_count"
        " FROM allowed GROUP BY tier"
    )
    return derive([whole(detail, "order_detail"), whole(totals, "tier_summary")], flow.issues)


def test_the_orders_workflow():
    lineage = orders()

    assert lineage.status is Status.COMPLETE
    assert found(lineage, "tier_summary") == stated(
        "tier: customers.tier IDENTITY",
        "total_amount: orders.payload AGGREGATION, orders.fee AGGREGATION",
        "order_count: orders.order_id AGGREGATION",
        ORDER_ROWS + ", customers.tier GROUP_BY",
    )
    assert found(lineage, "order_detail") == stated(
        "order_id: orders.order_id IDENTITY",
        "tier: customers.tier IDENTITY",
        "net_amount: orders.payload TRANSFORMATION, orders.fee TRANSFORMATION",
        ORDER_ROWS,
    )


def test_without_the_fee_only_its_edge_goes():
    before, after = found(orders(), "tier_summary"), found(orders("amount"), "tier_summary")

    assert after == before - {"total_amount: orders.fee AGGREGATION"} != before


def test_an_edge_shows_the_expression_that_gave_it_its_subtype():
    edges = [edge for edge in orders().columns if edge.target_column == "total_amount"]

    assert {(edge.source_column, edge.subtype): edge.expression for edge in edges} == {
        ("fee", "AGGREGATION"): "sum(net_amount)",
        ("payload", "AGGREGATION"): "sum(net_amount)",
        ("payload", "FILTER"): "order_status = 'paid'",
        ("customer_id", "JOIN"): "USING (customer_id)",
        ("tier", "FILTER"): "tier <> $excluded_tier",
        ("tier", "GROUP_BY"): "tier",
    }


def test_two_unrelated_sinks_share_no_edge():
    flow = binder()
    writes = [
        whole(flow.query("SELECT x FROM a WHERE y > 0"), "one"),
        whole(flow.query("SELECT z FROM b ORDER BY k"), "two"),
    ]
    lineage = derive(writes, flow.issues)

    assert found(lineage, "one") == stated("x: a.x IDENTITY, a.y FILTER")
    assert found(lineage, "two") == stated("z: b.z IDENTITY, b.k SORT")
    assert table_edges(lineage) == {"a -> one", "b -> two"}


def test_a_copy_maps_columns_by_position():
    lineage = derive([write(Scan("src", ("id", "name", "unused")), "dst", [(1, "label"), (0, "key")])])

    assert lineage == Lineage(
        Status.COMPLETE,
        (TableEdge("src", "dst"),),
        (
            Edge("dst", "label", "src", "name", Role.DIRECT, Subtype.IDENTITY, "name"),
            Edge("dst", "key", "src", "id", Role.DIRECT, Subtype.IDENTITY, "id"),
        ),
    )


def test_a_copy_does_not_import_sqlglot():
    modules = "headwater.lineage.derive, headwater.lineage.openlineage"
    subprocess.run(
        [sys.executable, "-c", f"import sys, {modules}; assert 'sqlglot' not in sys.modules"], check=True
    )


def test_no_position_after_an_unknown_star_is_guessed():
    flow = binder()
    relation = flow.query("SELECT u.first, u.*, a.x FROM u, a")
    targets = list(enumerate(["c0", "c1", "c2", "c3"]))

    lineage = derive([write(relation, "out", targets)], flow.issues)
    assert lineage.status is Status.PARTIAL
    assert found(lineage) == stated("c0: u.first IDENTITY", "*: u.* IDENTITY")


def test_a_result_wider_than_its_select_list_is_not_mapped():
    lineage = derive([write(binder().query("SELECT unnest(x), y FROM a"), "out", list(enumerate("pqr")))])

    assert (lineage.status, lineage.columns, table_edges(lineage)) == (Status.UNAVAILABLE, (), {"a -> out"})


def test_a_query_that_cannot_be_parsed_says_where_and_what_it_reads():
    with pytest.raises(BindError) as raised:
        binder().query("SELECT x\nFROM a WHERE ) y")

    assert (raised.value.issue.line, raised.value.issue.column, raised.value.sources) == (2, 14, ("a",))


@pytest.mark.parametrize(
    "lineage", [orders, lambda: Lineage.unavailable("why", [TableEdge("a", "b")], ["c"])]
)
def test_lineage_survives_json(lineage):
    assert Lineage.from_json(json.loads(json.dumps(lineage().to_json()))) == lineage()
