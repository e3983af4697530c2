"""`headwater lineage --push`."""

import pytest

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import local_actor
from headwater.control.exchange.pushing import push_sql
from headwater.control.exchange.sql_files import SqlFile
from headwater.control.workspace import open_workspace
from tests.databases import on
from tests.exchange.looking import all_that_is_stored, edges_of, parts_of, problems, tables_of


def push(dialect=None, **texts):
    with open_workspace() as workspace:
        files = [SqlFile(name, text) for name, text in texts.items()]
        return push_sql(workspace, local_actor(), "etl", files, "dw", dialect, cancellation=Cancellation())


def test_a_folder_is_one_task_that_the_next_push_replaces(admin, command, file):
    file("etl/views.sql", "CREATE VIEW Paid AS SELECT Fee FROM public.Orders WHERE paid")
    load = file("etl/daily/load.sql", "INSERT INTO totals SELECT sum(FEE) AS total FROM paid")
    file("etl/broken.sql", "INSERT INTO t SELECT FROM WHERE")
    file("etl/binary.sql", b"abc\0\0defghijklmn\0o")

    done = command("lineage", "etl", "--push", "--namespace", "dw")

    assert (done.returncode, done.stdout) == (0, "pushed sql/etl; files: 4; not fully traced: 2\n")
    assert "binary.sql:1: UNAVAILABLE: this is not a text file" in done.stderr
    assert edges_of(admin, "sql:etl") == {
        "orders.fee>paid.fee IDENTITY",
        "orders.paid>paid FILTER",
        "paid.fee>totals.total AGGREGATION",
    }
    assert {("dw", "orders"), ("dw", "paid"), ("dw", "totals")} <= tables_of(admin, "etl")
    assert problems(admin).keys() == {"binary.sql", "broken.sql"}
    assert "daily/load.sql" in [own["part"]["name"] for own in parts_of(admin, "etl")]

    assert command("lineage", load.parent, "--push", "--name", "etl").returncode == 0
    assert (edges_of(admin, "etl"), problems(admin)) == ({"paid.fee>totals.total AGGREGATION"}, {})
    assert "go with --push" in command("lineage", "etl", "--name", "etl").stderr


def test_a_view_is_a_table_also_in_the_script_that_makes_it(admin):
    push(
        a="CREATE VIEW v AS SELECT x FROM a; CREATE TEMP VIEW w AS SELECT x FROM v; INSERT INTO t SELECT x FROM w"
    )

    assert edges_of(admin, "etl") == {"a.x>v.x IDENTITY", "v.x>t.x IDENTITY"}


def test_temporary_names_are_their_own_scripts(admin):
    push(
        "tsql",
        one="SELECT x INTO #work FROM a",
        two="INSERT INTO t (x) SELECT x FROM #work",
        three="USE shop; INSERT INTO u (x) SELECT x FROM dbo.b",
    )

    assert tables_of(admin, "etl") == {
        *(("dw", name) for name in ("a", "t", "shop.u", "shop.b")),
        ("", "#work (one)"),
        ("", "#work (two)"),
    }


def test_flink_tables_are_their_datasets_and_keep_no_password(admin):
    push(
        "flink",
        tables="""CREATE TABLE sink (x INT) WITH ('connector' = 'jdbc', 'table-name' = 'Sums',
            'url' = 'jdbc:postgresql://db/dw?password=hunter2', 'password' = 'hunter2')""",
        job="""CREATE TEMPORARY TABLE src (y INT) WITH ('connector' = 'kafka', 'topic' = 'In', 'properties.bootstrap.servers' = 'bus');
            CREATE TEMPORARY TABLE made (y INT) WITH ('connector' = 'datagen');
            INSERT INTO sink SELECT y FROM src UNION ALL SELECT y FROM made""",
    )
    queued = all_that_is_stored()

    assert tables_of(admin, "etl") == {
        ("kafka://bus:9092", "In"),
        ("postgres://db:5432", "dw.public.Sums"),
        ("", "made (job)"),
    }
    assert "hunter2" not in queued + all_that_is_stored()


@pytest.mark.long
@pytest.mark.servers
@on("postgresql")
def test_through_a_server_tables_are_those_of_its_connection(serve, command, database, file):
    database.execute('CREATE TABLE orders (fee int, "Tier" text)')
    served = serve(HEADWATER_PARALLEL_RUNS="0")
    admin = served.admin
    admin.apply(f"kind: connection\nname: db\nurl: {database.url}")
    file("etl/a.sql", "CREATE VIEW fees AS SELECT * FROM Public.ORDERS")
    file("etl/b.sql", "INSERT INTO Totals SELECT sum(FEE) AS total FROM Fees")
    words = ["lineage", "etl", "--push", "--connection", "db", "--server", served.url]

    done = command(*words, HEADWATER_TOKEN=admin.token, HEADWATER_HOME="elsewhere")

    assert (done.returncode, done.stderr) == (0, "")
    assert {edge.replace(f"{database.name}.public.", "~") for edge in edges_of(admin, "etl")} == {
        "~orders.fee>~fees.fee IDENTITY",
        "~orders.Tier>~fees.Tier IDENTITY",
        "~fees.fee>~totals.total AGGREGATION",
    }
    assert admin("GET /connections/db/table/lineage", table="orders", schema_name="public")
    refused = command(*words, HEADWATER_TOKEN=admin.user("developer", "developer").token)
    assert 'no connection "db" that you may view' in refused.stderr
