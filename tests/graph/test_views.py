"""The views of databases, each as its own system keeps them."""

from pathlib import Path

import pytest

from headwater import apply
from headwater.connectors.cancellation import Cancellation
from headwater.control.graph.outlining import read_views
from headwater.control.workspace import open_workspace
from headwater.engine.outlines.views import Views, survey_views
from headwater.errors import HeadwaterError
from headwater.store import resources
from scripts import servers
from tests.databases import MYSQLS, on
from tests.graph.outlined import connected, issues, ran, task

SHOP = """
CREATE TABLE orders (id INT, customer INT, amount INT, note VARCHAR(20));
CREATE TABLE customers (customer INT, tier VARCHAR(20))
"""


def views_of(database, last=None):
    return survey_views({"": (connected(db=database)["db"], last)}, Cancellation(), traces=True)[""]


def named(views, name):
    return next(plan for part, plan in views.plans.items() if part.endswith(f".{name}"))


def edges(plan):
    def last(table):
        return (table or "").rpartition("/")[2].rpartition(".")[2]

    return {
        f"{last(e.source_table)}.{e.source_column} > {last(e.target_table)}.{e.target_column} {e.subtype}"
        for e in plan.lineage.columns
    }


def test_a_view_reads_what_it_names_under_the_ids_that_runs_give(database):
    database.execute(f"""{SHOP};
        CREATE VIEW sums (level, total) AS SELECT tier, sum(amount) FROM orders o
          JOIN customers c ON o.customer = c.customer WHERE note <> 'it''s AS é' GROUP BY tier;
        CREATE VIEW again AS SELECT * FROM sums""")
    copying = "steps: [{name: it, type: copy, source: {connection: db, table: sums}, target: {connection: here, path: s.csv}}]"
    run = ran(task(copying), connected(db=database))["it"]

    views = views_of(database)

    schema = database.name if database.is_mysql else "public" if database.server else "main"
    sums, again = views.plans[f"{schema}.sums"], views.plans[f"{schema}.again"]
    shaping = (
        "orders.customer > sums.{} JOIN",
        "customers.customer > sums.{} JOIN",
        "orders.note > sums.{} FILTER",
        "customers.tier > sums.{} GROUP_BY",
    )
    assert edges(sums) == {
        "customers.tier > sums.level IDENTITY",
        "orders.amount > sums.total AGGREGATION",
        *(edge.format(column) for edge in shaping for column in ("level", "total")),
    }
    assert edges(again) == {"sums.level > again.level IDENTITY", "sums.total > again.total IDENTITY"}
    assert sums.lineage.targets == again.lineage.sources == run.lineage.sources
    assert [name for name, _ in sums.datasets[sums.lineage.targets[0]].fields] == ["level", "total"]
    assert (issues(sums), issues(again)) == ("", "")
    assert (
        "amount"
        in sums.sql.splitlines()[next(e.line for e in sums.lineage.columns if e.subtype == "AGGREGATION") - 1]
    )
    assert views_of(database, views.digest) == Views(views.digest, None)
    database.execute("DROP VIEW again")
    assert f"{schema}.again" not in views_of(database, views.digest).plans


@on("postgresql", "duckdb")
def test_a_view_in_another_schema_reads_the_table_that_its_database_would(database):
    is_postgres = database.system == "postgresql"
    database.execute(f"""{SHOP}; CREATE SCHEMA mart; CREATE TABLE mart.orders (n INT); SET search_path = '{"mart" if is_postgres else "mart,main"}';
        CREATE {"MATERIALIZED " * is_postgres}VIEW mart."Own" AS SELECT n FROM orders""")

    plan = views_of(database).plans["mart.Own"]

    assert [table.endswith("mart.orders") for table in plan.lineage.sources] == [True]
    assert edges(plan) == {"orders.n > Own.n IDENTITY"}


@on(*MYSQLS)
def test_a_definition_that_the_user_may_not_see_is_unavailable(database):
    user = f"reader_{database.name}"
    database.execute(f"""{SHOP}; CREATE VIEW ids AS SELECT id FROM orders;
        CREATE USER {user} IDENTIFIED BY '{servers.PASSWORD}'; GRANT SELECT ON {database.name}.* TO {user}""")

    plan = named(views_of(database.url.replace(f"//{servers.USER}:", f"//{user}:")), "ids")

    assert (plan.lineage.status, len(plan.lineage.targets), plan.sql) == ("UNAVAILABLE", 1, None)
    assert issues(plan) == "the database does not show its definition to this user"


@pytest.mark.servers
def test_clickhouse_s_materialized_view_also_writes_the_table_that_it_passes_rows_to(house):
    house.sql(
        "CREATE TABLE orders (id Int32, amount Int32) ORDER BY id",
        "CREATE TABLE sums (total Int64, id Int32) ORDER BY id",
        "CREATE VIEW big AS SELECT id FROM orders WHERE amount > 1",
        "CREATE MATERIALIZED VIEW feed TO sums AS SELECT id, sum(amount) AS total FROM orders GROUP BY id",
    )

    plans = views_of(house).plans

    assert edges(plans[f"{house.name}.big"]) == {
        "orders.id > big.id IDENTITY",
        "orders.amount > big.id FILTER",
    }
    assert {"orders.amount > sums.total AGGREGATION", "orders.amount > feed.total AGGREGATION"} <= edges(
        plans[f"{house.name}.feed"]
    )


def test_a_view_that_has_lost_its_table_spoils_no_other(sqlite):
    sqlite.execute(
        f"{SHOP}; CREATE VIEW a AS SELECT tier FROM customers; CREATE VIEW b AS SELECT id FROM orders; DROP TABLE customers"
    )

    plans = views_of(sqlite).plans

    assert "no table customers" in issues(plans["main.a"])
    assert edges(plans["main.a"]) == {"customers.tier > a.tier IDENTITY"}
    assert plans["main.b"].lineage.status == "COMPLETE"


def test_sqlalchemy_gives_views_too(sqlite):
    sqlite.execute(f"{SHOP}; CREATE VIEW ids AS SELECT id FROM orders")
    connection = task(f"type: sqlalchemy\nurl: sqlalchemy+{sqlite.url}", "connection")

    views = survey_views({"": (connection, None)}, Cancellation(), traces=True)[""]

    assert edges(named(views, "ids")) == {"orders.id > ids.id IDENTITY"}


def test_only_views_that_have_changed_take_a_child(sqlite, file, monkeypatch, outlines_here):
    sqlite.execute(f"{SHOP}; CREATE VIEW ids AS SELECT id FROM orders")
    file("broken.db", "no database" * 100)
    urls = {
        "db": sqlite.url,
        "unmade": "duckdb:///unmade.duckdb",
        "bus": "kafka://127.0.0.1:9",
        "broken": "sqlite:///broken.db",
    }
    apply(
        file(
            "all.yaml",
            "---\n".join(f"kind: connection\nname: {name}\nurl: {url}\n" for name, url in urls.items()),
        )
    )

    with open_workspace() as workspace:
        with workspace.store.reading() as store:
            ids = resources.ids_of(store, "connection", urls)
        first = read_views(workspace, {ids["db"]: None}, Cancellation())[ids["db"]]
        monkeypatch.setattr(
            "headwater.control.graph.outlining.in_child", lambda *_, **__: pytest.fail("a child")
        )
        found = read_views(workspace, dict.fromkeys(ids.values()) | {ids["db"]: first.digest}, Cancellation())

    assert list(first.plans) == ["main.ids"]
    assert [found[ids[name]].plans for name in ("db", "unmade", "bus")] == [None, {}, {}]
    assert isinstance(found[ids["broken"]], HeadwaterError)
    assert not Path("unmade.duckdb").exists()
