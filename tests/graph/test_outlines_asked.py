"""Outlines as `control` asks for them: of what is stored, and of definitions that are only given."""

import socket
import subprocess
import sys

import pytest

from headwater.connectors.cancellation import Cancellation
from headwater.control.graph.outlining import outline_given
from headwater.control.lineage.schemas import load_schemas
from tests.graph.outlined import defined, edges, issues

SHOP = "kind: connection\nname: shop\nurl: postgresql://ann@127.0.0.1:9/sales"


def copying(name, source, target, more=""):
    ends = (
        f"{{connection: {end.split()[0]}, table: {end.split()[1]}{own}}}"
        for end, own in ((source, more), (target, ""))
    )
    return "kind: workflow\nname: {}\nsteps: [{{name: it, type: copy, source: {}, target: {}}}]".format(
        name, *ends
    )


def given(*texts, **schemas):
    return outline_given(defined(*texts), load_schemas([schemas], "ansi", None), Cancellation())


@pytest.fixture
def no_network(monkeypatch):
    monkeypatch.setattr("psycopg.connect", lambda *_, **__: pytest.fail("a server was reached"))
    monkeypatch.setattr(socket, "create_connection", lambda *_, **__: pytest.fail("a server was reached"))


def test_given_tasks_of_every_kind_pass_their_columns_on_with_no_store_and_no_server(home, no_network):
    found = given(
        "kind: stream\nname: last\nsources: {s: {connection: lake, table: copied}}\n"
        "targets: {t: {connection: lake, table: final}}\nsql: INSERT INTO t (n) SELECT fee FROM s",
        "kind: sync\nname: third\nsource: {connection: house}\ntarget: {connection: lake}\ntables: [{name: wide, to: copied}]",
        "kind: workflow\nname: second\nsteps: [{name: it, type: sql, connection: house, sql: 'CREATE TABLE wide AS SELECT * FROM ${raw}_orders'}]",
        "kind: parameter\nname: raw\nvalue: r",
        "kind: replication\nname: first\nsource: {connection: shop}\ntarget: {connection: house}\n"
        "rename: {prefix: r_}\ntables: [{name: 'ord*', key: [id]}]",
        SHOP,
        orders=["id", "fee"],
    )

    assert {key: list(own) for key, own in found.items()} == {
        ("stream", "last"): ["job"],
        ("sync", "third"): ["wide"],
        ("workflow", "second"): ["it"],
        ("replication", "first"): ["public.orders"],
    }
    assert [plan.lineage.tables[0] for own in found.values() for plan in own.values()] == [
        ("lake/copied", "lake/final"),
        ("house/wide", "lake/copied"),
        ("house/r_orders", "house/wide"),
        ("postgres://127.0.0.1:9/sales.public.orders", "house/r_orders"),
    ]
    assert edges(found["sync", "third"]["wide"]) == {
        "wide.id > copied.id IDENTITY",
        "wide.fee > copied.fee IDENTITY",
    }
    assert not home.exists()


def test_a_cycle_settles_and_a_column_that_nobody_writes_any_more_is_named():
    cycle = [copying("back", "db two", "db one"), copying("forth", "db one", "db two")]
    reader = copying("reader", "db two", "db three", ", columns: [id, fee]")

    found = given(
        reader, *cycle, copying("seed", "db orders", "db one", ", columns: [id]"), orders=["id", "fee"]
    )

    assert edges(found["workflow", "back"]["it"]) == {"two.id > one.id IDENTITY"}
    assert issues(found["workflow", "reader"]["it"]).startswith('no column "fee" in two.')
    assert edges(given(*cycle)["workflow", "back"]["it"]) == {"two.* > one.* IDENTITY"}


def sketch(client, name, **arguments):
    return client(f"GET /resources/{name}/lineage", **arguments)


def test_a_table_that_cannot_be_asked_has_the_columns_that_the_graph_knows(admin, graph, outlines_here):
    graph.send(
        "feed", "INSERT INTO seen SELECT * FROM clicks", namespace="kafka://localhost:9", clicks="id page"
    )
    graph.tables()
    admin.apply("kind: connection\nname: bus\nurl: kafka://127.0.0.1:9")
    admin.apply(copying("relay", "bus clicks", "bus others"), deploy=False)

    (part,) = sketch(admin, "relay")["parts"]

    assert ([edge["target_column"] for edge in part["edges"]], part["issues"]) == (["id", "page"], [])


def test_a_connection_that_the_asker_may_not_view_is_not_reached_and_shows_only_its_name(
    admin, sqlite, outlines_here
):
    sqlite.execute("CREATE TABLE orders (hidden_column int)")
    admin.apply(f"kind: connection\nname: db\nurl: {sqlite.url}")
    admin.apply(copying("saving", "db orders", "db old"), folder="Sales")

    seen, own = str(sketch(admin.user("ada", view=["/Sales"]), "saving")), str(sketch(admin, "saving"))

    assert (sqlite.name in own, "hidden_column" in own) == (True, True)
    assert (sqlite.name in seen, "hidden_column" in seen) == (False, False)
    assert "db/orders" in seen


ASKING = """
import sys
import headwater
from headwater.control.graph.browsing import summarise_lineage
from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import local_actor
from headwater.control.workspace import open_workspace

headwater.apply("tasks.yaml", deploy=True)
with open_workspace() as workspace:
    found = summarise_lineage(workspace, local_actor(), cancellation=Cancellation())
print(sorted(table.name for table in found.busiest), sorted({"pyarrow", "duckdb"} & set(sys.modules)))
"""


def test_the_process_that_asks_loads_neither_arrow_nor_duckdb(file, new_database):
    (house := new_database("duckdb")).execute(
        "CREATE TABLE orders (id int); CREATE VIEW ids AS SELECT id FROM orders"
    )
    file(
        "tasks.yaml",
        f"kind: connection\nname: db\nurl: {house.url}\n---\n{copying('saving', 'db ids', 'db old')}",
    )

    done = subprocess.run([sys.executable, "-c", ASKING], capture_output=True, text=True, check=False)

    assert done.stdout == "['main.ids', 'main.old', 'main.orders'] []\n", done.stderr
