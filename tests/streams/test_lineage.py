"""The lineage of a job, from the planner's trees, and `headwater lineage --planner`."""

import json
from contextlib import contextmanager
from pathlib import Path

import pytest
from py4j.java_gateway import GatewayConnection

import headwater
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.digests import MOST_NESTING
from headwater.connectors.flink.programs import Program, Statement, statements_in
from headwater.connectors.flink.session import open_session
from headwater.control.lineage.planning import script_lineage
from headwater.engine.streams.lineage import job_lineage
from headwater.engine.streams.programs import program_of
from headwater.errors import Cancelled, DefinitionError
from headwater.lineage.openlineage import Dataset
from tests.lineage.notation import assert_exactly, found, stated, table_edges
from tests.streams.planned import shop_jar, step_context  # noqa: F401

pytestmark = pytest.mark.servers

EXAMPLE = Path(headwater.__file__).parent / "examples" / "flink" / "tier_summary.sql"
FILES = "'connector' = 'filesystem', 'format' = 'json', 'path'"
TABLES = f"""
CREATE TABLE a (k INT, x INT, y STRING) WITH ({FILES} = '/a');
CREATE TABLE b (k INT, z INT) WITH ('connector' = 'datagen');
CREATE TABLE u (n BIGINT) WITH ({FILES} = 'file:///u');
CREATE TABLE w (n BIGINT) WITH ({FILES} = '/w');
CREATE VIEW positive AS SELECT * FROM a WHERE x > 0;
"""
UNRELATED = "INSERT INTO u SELECT COUNT(*) FROM positive; INSERT INTO w SELECT z FROM b;"


@pytest.fixture
def session(planner):
    @contextmanager
    def opened(sql, cancellation=None, **more):
        program = Program("job", list(statements_in(TABLES + sql)), **more)
        with open_session(planner, program, cancellation or Cancellation()) as started:
            yield started

    return opened


@pytest.fixture
def lineage(session):
    def of(sql, known={}, unlisted=(), **more):  # noqa: B006
        with session(sql, **more) as started:
            return job_lineage(started, known, unlisted)

    return of


def test_unrelated_sinks_share_no_edge_and_tables_have_the_ids_of_their_datasets(lineage):
    plan = lineage(UNRELATED)

    assert_exactly(plan.lineage, {"/u": "n: SYSTEM AGGREGATION, /a.x FILTER", "/w": "n: b.z IDENTITY"})
    assert table_edges(plan.lineage) == {"/a -> /u", "b -> /w"}
    assert plan.datasets == {
        "/a": Dataset("file", "/a", (("k", "INT"), ("x", "INT"), ("y", "STRING"))),
        "/u": Dataset("file", "/u", (("n", "BIGINT"),)),
        "/w": Dataset("file", "/w", (("n", "BIGINT"),)),
    }


def test_the_tables_of_connections_are_as_known_and_unlisted_ones_are_left_out(lineage):
    orders = Dataset("postgres://db:5432", "shop.public.orders", (("id", "bigint"),))
    plan = lineage(
        f"""CREATE TABLE orders (id BIGINT NOT NULL, pt AS PROCTIME()) WITH ({FILES} = '/relayed');
        INSERT INTO u SELECT COUNT(id) FROM orders; INSERT INTO w SELECT z FROM b""",
        {"orders": orders},
        {"w"},
    )

    assert_exactly(plan.lineage, {"/u": "n: postgres://db:5432/shop.public.orders.id AGGREGATION"})
    assert plan.datasets.keys() == {"postgres://db:5432/shop.public.orders", "/u"}
    assert plan.datasets["postgres://db:5432/shop.public.orders"] == orders
    assert plan.lineage.computed == ()


def test_a_table_is_each_of_its_topics_and_a_hint_points_it_elsewhere(planner):
    sql = f"""{TABLES}
    CREATE TABLE s (v INT) WITH ('connector' = 'kafka', 'topic' = 'p;q', 'properties.bootstrap.servers' = 'k:1',
      'format' = 'json', 'scan.startup.mode' = 'earliest-offset');
    INSERT INTO u /*+ OPTIONS('path' = '/other') */ SELECT v FROM s;
    INSERT INTO w SELECT v FROM s /*+ OPTIONS('topic' = 'r') */"""
    program = program_of("job", list(statements_in(sql)), step_context(), is_batch=False)
    with open_session(planner, program, Cancellation()) as started:
        plan = job_lineage(started)

    both = "n: kafka://k:1/p.v IDENTITY, kafka://k:1/q.v IDENTITY"
    assert_exactly(plan.lineage, {"/other": both, "/w": "n: kafka://k:1/r.v IDENTITY"})
    assert plan.datasets["kafka://k:1/q"] == Dataset("kafka://k:1", "q", (("v", "INT"),))


def test_expressions_show_the_names_of_columns(lineage):
    edges = lineage(
        """SELECT (x + 1) * -a.k AS p, CASE WHEN y LIKE 'it''s%' THEN CAST(y AS INT) END AS q, x IN (1, 3, 5) AS r,
          SUM(z - 1) FILTER (WHERE y IS NOT NULL) AS s, TIMESTAMP '2026-01-02 03:04:05' + INTERVAL '90' MINUTE * x AS t
        FROM positive AS a JOIN b ON a.k = b.k + 1 GROUP BY a.k, x, y"""
    ).lineage.columns

    assert {edge.expression for edge in edges} == {
        *("a.k = k + 1", "x > 0", "k", "x", "y"),
        "(x + 1) * -k",
        "CASE WHEN y LIKE 'it''s%' THEN CAST(y AS INTEGER) ELSE NULL END",
        "x IN (1, 3, 5)",
        "SUM(z - 1) FILTER (WHERE y IS NOT NULL)",
        "TIMESTAMP '2026-01-02 03:04:05' + INTERVAL '90' MINUTE * x",
    }


def test_an_edge_has_the_line_of_its_expression_or_else_of_its_statement(lineage):
    edges = lineage(
        """INSERT INTO u SELECT
          x + 1 FROM positive;
        INSERT INTO w SELECT z FROM b WHERE CAST(k AS STRING) <> 'as a parameter\nmight'
          AND z < 9"""
    ).lineage.columns

    assert {(edge.source_column, edge.subtype, edge.line) for edge in edges} == {
        *[("x", "TRANSFORMATION", 8), ("x", "FILTER", 6)],
        *[("z", "IDENTITY", 9), ("k", "FILTER", 9), ("z", "FILTER", 9)],
    }


def test_the_edges_of_nodes_have_their_nodes_and_no_lines(planner):
    made = {
        "a": f"CREATE TABLE a (k INT, x INT) WITH ({FILES} = '/a')",
        "few": "CREATE TEMPORARY VIEW few AS SELECT k, x FROM a\nWHERE x > 0",
        "more": "CREATE TEMPORARY VIEW more AS SELECT k, x + 1 AS n FROM few",
        "out": "SELECT k, n FROM more",
    }
    program = Program("job", [Statement(sql, ("nodes", at)) for at, sql in enumerate(made.values())])
    with open_session(planner, program, Cancellation()) as started:
        edges = job_lineage(started, nodes=dict(enumerate(made))).lineage.columns

    assert {edge[6:9] for edge in edges} == {
        ("k", None, "a"),
        ("x > 0", None, "few"),
        ("x + 1", None, "more"),
    }


def test_nothing_shows_a_password(lineage):
    plan = lineage(
        f"""CREATE TABLE o (n STRING) WITH ({FILES} = '/out/hun''ter2/n');
        INSERT INTO o SELECT y || 'hun''ter2' FROM a WHERE y <> 'a hun''ter2 b'""",
        secrets=["hun'ter2"],
    )

    assert [edge.expression for edge in plan.lineage.columns] == ["y || '***'", "y <> 'a *** b'"]
    assert "ter2" not in repr(plan)


def test_a_failure_keeps_the_table_edges_of_each_sink_and_spoils_no_other_insert(session):
    deep = "CAST(x AS BIGINT)" + " + 1" * (MOST_NESTING + 1)
    with session(f"INSERT INTO u SELECT {deep} FROM positive;\nINSERT INTO w SELECT z FROM b") as started:
        one = job_lineage(started).lineage
        only = job_lineage(started, unlisted={"w"})
        # Now nothing can be had of the JVM.
        started.writes[:] = [write._replace(operation=None) for write in started.writes]
        neither = job_lineage(started).lineage

    reason = f"the columns of the write into u cannot be traced: its views and expressions are nested more than {MOST_NESTING} deep"
    assert (only.lineage.status, only.lineage.issues) == ("UNAVAILABLE", ((reason, 7, 1),))
    assert (only.lineage.columns, only.lineage.tables) == ((), (("/a", "/u"),))
    assert only.datasets == {"/a": Dataset("file", "/a"), "/u": Dataset("file", "/u")}
    assert (one.status, found(one, "/u"), found(one, "/w")) == ("PARTIAL", set(), stated("n: b.z IDENTITY"))
    assert (neither.status, [issue.line for issue in neither.issues]) == ("UNAVAILABLE", [7, 8])
    assert table_edges(one) == table_edges(neither) == {"/a -> /u", "b -> /w"}


def test_a_node_that_is_not_known_loses_only_what_passes_through_it(lineage):
    found = lineage("SELECT x, z FROM a TABLESAMPLE BERNOULLI (50), b").lineage

    assert_exactly(found, "z: b.z IDENTITY", ["what the planner's Sample makes of its input is unknown"])
    assert (found.status, table_edges(found)) == ("PARTIAL", {"/a -> <query>", "b -> <query>"})


def test_an_update_is_not_followed(lineage):
    found = lineage("UPDATE u SET n = 1 WHERE n IN (SELECT z FROM b)").lineage

    assert (found.status, table_edges(found)) == ("UNAVAILABLE", {"b -> /u"})
    assert found.issues[0].message.endswith("UPDATE and DELETE are not followed")


def test_a_stop_is_no_failure(session):
    with session(UNRELATED, cancellation := Cancellation()) as started:
        cancellation.cancel()
        with pytest.raises(Cancelled):
            job_lineage(started)


def test_the_width_of_a_table_costs_no_calls_into_the_jvm(session, monkeypatch):
    def calls(width):
        columns = [f"c{n}" for n in range(width)]
        sql = f"""CREATE TABLE wide ({", ".join(f"{c} INT" for c in columns)}) WITH ('connector' = 'datagen');
            SELECT *, {", ".join(f"COALESCE(CAST({c} AS STRING), 'none')" for c in columns)} FROM wide"""
        sent, send = [], GatewayConnection.send_command
        with session(sql) as started, monkeypatch.context() as patch:
            patch.setattr(
                GatewayConnection, "send_command", lambda *given: sent.append(given[1]) or send(*given)
            )
            assert len(job_lineage(started).lineage.columns) == 3 * width
        return sum(command.startswith("c\n") for command in sent)

    assert calls(2) == calls(40) < 40


def test_a_function_over_a_table_reads_all_of_it_and_keeps_its_keys(lineage, shop_jar):  # noqa: F811
    found = lineage(
        "CREATE FUNCTION visits AS 'shop.Shop$Visits'; SELECT * FROM visits(TABLE b PARTITION BY k, 2)",
        jars=[shop_jar],
    ).lineage

    assert_exactly(found, "k: b.k IDENTITY; EXPR$0: b.k TRANSFORMATION WINDOW, b.z TRANSFORMATION")


def test_where_flink_merges_projections_a_computed_column_is_looked_through(lineage):
    found = lineage(
        """SET 'table.optimizer.sql2rel.project-merge.enabled' = 'true';
        CREATE TABLE s (v INT, twice AS v * 2) WITH ('connector' = 'datagen'); SELECT v + 1 AS v, twice FROM s"""
    ).lineage

    assert_exactly(found, "v: s.v TRANSFORMATION; twice: s.v TRANSFORMATION")


def test_the_command_gives_the_edges_of_the_example_and_runs_nothing(command, file, tmp_path):
    refused = file(
        "refused.sql", f"{TABLES}INSERT INTO u\n  SELECT nope FROM positive;\nINSERT INTO w SELECT z FROM b"
    )
    runnable = file(
        "runnable.sql",
        f"""SET 'execution.runtime-mode' = 'batch'; SET 'table.dml-sync' = 'true';
        CREATE TABLE made WITH ({FILES} = '{tmp_path / "made"}') AS SELECT 1 AS n""",
    )

    done = command("lineage", EXAMPLE, refused, runnable, "--planner", "--format", "jsonl")

    assert (done.returncode, done.stderr) == (0, "")
    example, partly, made = (
        headwater.Lineage.from_json(json.loads(line)) for line in done.stdout.splitlines()
    )
    rows = "rows: RawOrders.payload FILTER, RawOrders.customer_id JOIN, Customers.customer_id JOIN, Customers.tier FILTER"
    assert_exactly(
        example,
        {
            "OrderDetail": "order_id: RawOrders.order_id IDENTITY; tier: Customers.tier IDENTITY;"
            f"net_amount: RawOrders.payload TRANSFORMATION, RawOrders.fee TRANSFORMATION; {rows}",
            "TierSummary": "tier: Customers.tier IDENTITY; order_count: RawOrders.order_id AGGREGATION;"
            f"total_amount: RawOrders.payload AGGREGATION, RawOrders.fee AGGREGATION; {rows} GROUP_BY",
        },
    )
    assert ("RawOrders", "filesystem", "file", "${data}/orders.jsonl") in example.datasets
    assert partly.issues == (("Flink's planner refuses this: Column 'nope' not found in any table", 8, 10),)
    assert (partly.status, table_edges(partly)) == ("PARTIAL", {"a -> u", "b -> w"})
    assert_exactly(made, {"made": "n: SYSTEM CONSTANT"})
    assert not (tmp_path / "made").exists()


def test_nothing_after_a_refused_definition_is_trusted(planner):
    found = script_lineage(planner, step_context(), f"{TABLES}CREATE FUNCTION;\n{UNRELATED}", None)

    assert (found.status, [issue.line for issue in found.issues]) == ("UNAVAILABLE", [7])
    assert table_edges(found) == {"a -> u", "b -> w"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dialect": "hive"}, "does not read the dialect hive"),
        ({"schema": {"t": ["a"]}}, "takes no option schema"),
    ],
)
def test_options_that_mean_nothing_to_the_planner_are_refused(options, message):
    with pytest.raises(DefinitionError, match=message):
        headwater.lineage_of("SELECT 1", planner=True, **options)
