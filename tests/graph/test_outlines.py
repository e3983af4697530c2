"""An outline has the edges that a run has, and changes nothing."""

import gzip
import socket
import time
from contextlib import closing
from pathlib import Path

import pytest

from headwater.engine.outlines import samples, systems
from headwater.lineage.catalog import KnownTable
from tests.databases import on
from tests.graph.outlined import connected, edges, issues, outline, outlines, ran, task, told
from tests.replication.rig import Hub

SHOP = """
CREATE TABLE orders (id INT PRIMARY KEY, customer INT, amount INT, note VARCHAR(20));
CREATE TABLE customers (customer INT PRIMARY KEY, tier VARCHAR(20));
INSERT INTO orders VALUES (1, 1, 5, 'added');
INSERT INTO customers VALUES (1, 'gold')
"""
CHAIN = """
parameters: {least: {type: number, default: "1"}, suffix: {default: all}}
steps:
  - name: load
    type: copy
    source: {connection: here, path: rates.csv}
    target: {connection: db, table: Rates, mode: replace, rename: {pct: rate}}
  - name: stage
    type: sql
    after: [load]
    connection: db
    sql: |
      DROP TABLE IF EXISTS staged_${suffix};
      CREATE TABLE staged_${suffix} AS
      SELECT o.*, tier
      FROM orders o JOIN customers c ON o.customer = c.customer WHERE amount > ${least};
      CREATE TABLE IF NOT EXISTS kept (a INT PRIMARY KEY, b INT)
  - name: by position
    type: copy
    after: [stage]
    source: {connection: db, query: "SELECT id, amount + 1 AS more FROM staged_all"}
    target: {connection: db, table: kept, match: position, mode: overwrite, where: b > 0, after: UPDATE kept SET b = a}
  - name: merge
    type: copy
    after: [stage]
    source: {connection: db, table: orders, columns: [id, amount, note]}
    target: {connection: db, table: merged, mode: merge, marker: {column: note}}
  - name: total
    type: dataflow
    after: [stage]
    nodes:
      - {name: sales, type: read, source: {connection: db, table: staged_all}}
      - {name: rates, type: read, source: {connection: db, table: rates}}
      - {name: both, type: join, inputs: [sales, rates], keys: [tier]}
      - {name: sums, type: aggregate, input: both, by: [tier], columns: {total: sum(amount * rate)}}
      - {name: out, type: write, input: sums, target: {connection: here, path: out/totals.csv}}
  - name: again
    type: copy
    after: [total]
    source: {connection: here, path: out/totals.csv}
    target: {connection: db, table: totals}
"""


def test_a_workflow_has_the_edges_of_its_run_before_it_and_after_it(database, file):
    database.execute(SHOP)
    file("rates.csv", "tier,pct\ngold,2\n")
    chain, connections = task(CHAIN), connected(db=database)

    before = outline(chain, connections)

    assert (database.tables(), Path("out").exists()) == ({"orders", "customers"}, False)
    assert told(before) == told(ran(chain, connections))
    assert told(outline(chain, connections)) == told(ran(chain, connections))
    assert before["stage"].sql == chain.steps[1].sql
    assert before["total"].sql is None
    assert {plan.lineage.status for plan in before.values()} == {"COMPLETE"}


NODES = {
    "select": "{type: select, input: a, drop: [note], rename: {amount: price}}",
    "compute": '{type: compute, input: a, columns: {amount: amount + id, size: "CASE WHEN amount > 1 THEN note END"}}',
    "cast": "{type: cast, input: a, columns: {amount: text}}",
    "clean": "{type: clean, input: a, rules: [{columns: [note], steps: [{type: trim}, {type: mask}]}]}",
    "filter": "{type: filter, input: a, where: amount > 1}",
    "sort": "{type: sort, input: a, order: [{column: amount}]}",
    "distinct": "{type: distinct, input: a, by: [customer]}",
    "fill": "{type: fill_nulls, input: a, values: {amount: '0'}, down: [note], by: [customer]}",
    "map": "{type: map_values, input: a, column: amount, values: {'5': five}, into: word}",
    "window": "{type: window, input: a, by: [customer], order: [{column: id}], columns: {so_far: sum(amount)}}",
    "pivot": "{type: pivot, input: a, by: [customer], column: note, values: [added], aggregate: sum(amount)}",
    "unpivot": "{type: unpivot, input: a, columns: [id, amount]}",
    "split": "{type: split_columns, input: a, column: note, separator: d, into: [x, y]}",
    "join": "{type: join, inputs: [a, b], keys: [customer], how: left}",
    "union": "{type: union, inputs: [a, b], allow_missing: true}",
    "compare": "{type: compare, inputs: [a, c], keys: [id]}",
    "sql": "{type: sql, inputs: [a, b], query: 'SELECT b.tier, max(a.amount) AS most FROM a JOIN b USING (customer) GROUP BY 1'}",
}


def flow(*nodes):
    listed = "".join(f"      - {{name: n{n}, {node[1:]}\n" for n, node in enumerate(nodes))
    reads = {"a": "orders", "b": "customers", "c": "orders"}
    used = [name for name in reads if any(f"{mark}{name}{end}" in listed for mark in " [" for end in ",]")]
    return task(
        "steps:\n  - name: flow\n    type: dataflow\n    nodes:\n"
        + "".join(
            f"      - {{name: {n}, type: read, source: {{connection: db, table: {reads[n]}}}}}\n"
            for n in used
        )
        + listed
        + f"      - {{name: out, type: write, input: n{len(nodes) - 1}, target: {{connection: db, table: out}}}}\n"
    )


SCHEMAS = {
    ("orders",): KnownTable(columns=("id", "customer", "amount", "note")),
    ("customers",): KnownTable(columns=("customer", "tier")),
}


@pytest.mark.parametrize("node", NODES.values(), ids=NODES)
def test_an_operator_has_its_run_s_edges_without_types_and_only_true_ones_without_columns(sqlite, node):
    own, connections = flow(node), connected(db=sqlite)
    untyped, unknown = outline(own, connections, schemas=SCHEMAS), outline(own, connections)["flow"]
    sqlite.execute(SHOP)
    typed, run = outline(own, connections), ran(own, connections)

    assert told(typed) == told(run)
    assert told(untyped, 6) == told(run, 6)
    assert {edge for edge in edges(unknown) if "*" not in edge} <= edges(run["flow"])
    assert {edge.split()[-1] for edge in edges(unknown)} >= {edge.split()[-1] for edge in edges(run["flow"])}
    assert unknown.lineage.tables == run["flow"].lineage.tables
    assert unknown.lineage.status == "PARTIAL"


def test_nodes_over_unknown_columns_give_the_edges_that_they_name_and_a_star_for_the_rest():
    nodes = [
        "{type: select, input: a, rename: {amount: price}}",
        "{type: filter, input: n0, where: paid}",
        "{type: compute, input: n1, columns: {gross: price + fee}}",
    ]

    plan = outline(flow(*nodes), {})["flow"]

    assert edges(plan) == {
        "orders.* > out.* IDENTITY",
        "orders.amount > out.price IDENTITY",
        "orders.amount > out.gross TRANSFORMATION",
        "orders.fee > out.gross TRANSFORMATION",
        *(f"orders.paid > out.{column} FILTER" for column in ("*", "price", "gross")),
    }
    assert (
        issues(plan) == 'the columns of db/orders are unknown: connection "db" is not among the definitions'
    )


def test_a_column_that_either_side_of_a_join_may_have_gets_no_edge():
    plan = outline(flow(NODES["join"], "{type: aggregate, input: n0, columns: {total: sum(fee)}}"), {})[
        "flow"
    ]

    assert edges(plan) == {"orders.customer > out.total JOIN", "customers.customer > out.total JOIN"}
    assert 'node n1: cannot tell which table has the column "fee"' in issues(plan)


def copying(source, target="{connection: db, table: out}", more=""):
    return task(f"steps: [{{name: it, type: copy, source: {source}, target: {target}{more}}}]")


ORDERS = "{connection: db, table: orders}"


@pytest.mark.parametrize(
    "build",
    [
        lambda: copying("{connection: db, table: orders, columns: [id, fee]}"),
        lambda: copying("{connection: db, query: 'SELECT id, fee FROM orders'}"),
        lambda: copying(ORDERS, "{connection: db, table: out, rename: {fee: charge}}"),
        lambda: copying(ORDERS, "{connection: db, table: out, mode: upsert, key: [fee]}"),
        lambda: copying(ORDERS, "{connection: db, table: out, mode: merge, marker: {column: fee}}"),
        lambda: copying(ORDERS, more=", incremental: {cursor: fee}"),
        lambda: task(
            "steps: [{name: it, type: sql, connection: db, sql: 'CREATE TABLE out AS SELECT id, fee FROM orders'}]"
        ),
        lambda: flow("{type: select, input: a, columns: [id, fee]}"),
        lambda: flow("{type: compute, input: a, columns: {x: fee + 1}}"),
        lambda: flow("{type: sql, inputs: [a], query: 'SELECT id, fee FROM a'}"),
        lambda: task(
            "source: {connection: db}\ntarget: {connection: db}\ntables: [{name: orders, to: out, columns: [id, fee]}]",
            "sync",
        ),
        lambda: task(
            "source: {connection: db}\ntarget: {connection: db}\ntables: [{name: orders, to: out, key: [fee]}]",
            "replication",
        ),
        lambda: task(
            "sources: {o: {connection: db, table: orders}}\ntargets: {t: {connection: db, table: out}}\nsql: INSERT INTO t SELECT id, fee FROM o",
            "stream",
        ),
    ],
)
def test_a_column_that_the_source_lacks_is_named_and_loses_only_its_own_edge(sqlite, build):
    sqlite.execute(SHOP)

    (plan,) = outline(build(), connected(db=sqlite)).values()

    assert 'no column "fee"' in issues(plan)
    assert "orders.id > out.id IDENTITY" in edges(plan)
    assert not [edge for edge in edges(plan) if edge.startswith("orders.fee")]
    assert plan.lineage.status == "PARTIAL"


def test_loops_assignments_and_parameters_with_no_value_keep_what_can_be_known(sqlite):
    sqlite.execute(SHOP)
    own = task("""
        parameters: {day: {type: date}, size: {type: number}}
        steps:
          - name: pick
            type: assign
            source: {connection: db, query: "SELECT max(id) AS id FROM orders WHERE note = ${day}"}
            set: {last: {column: id}}
          - name: each
            type: loop
            for_each: [orders, customers]
            steps:
              - {name: save, type: copy, source: {connection: db, table: "${item}", columns: [customer]}, target: {connection: db, table: "old_${item}"}}
              - {name: never, type: sql, connection: db, sql: DELETE FROM orders, disabled: true}
          - name: rows
            type: loop
            after: [pick]
            rows: {connection: db, table: customers, columns: [tier]}
            steps:
              - name: split
                type: sql
                connection: db
                sql: INSERT INTO of_${item.tier} (n) SELECT amount + ${last} FROM orders
          - name: some
            type: dataflow
            nodes:
              - {name: a, type: read, source: {connection: db, table: customers, columns: [tier]}}
              - {name: b, type: limit, input: a, rows: "${size}"}
              - {name: c, type: write, input: b, target: {connection: here, path: "${day | yyyyMM}.csv"}}
        """)

    plans = outline(own, connected(db=sqlite))

    assert {name: edges(plan) for name, plan in plans.items()} == {
        "pick": {"orders.id > <query>.last AGGREGATION", "orders.note > <query>.last FILTER"},
        "save": {
            "orders.customer > old_orders.customer IDENTITY",
            "customers.customer > old_customers.customer IDENTITY",
        },
        "rows": {"customers.tier > <query>.tier IDENTITY"},
        "split": {"orders.amount > of_${item.tier}.n TRANSFORMATION"},
        "some": {"customers.tier > ${day | yyyyMM}.csv.tier IDENTITY"},
    }
    assert plans["split"].lineage.columns[0].expression == "amount + '${last}'"
    assert [name for name, plan in plans.items() if issues(plan)] == ["split"]


def test_a_table_that_an_earlier_step_drops_takes_the_columns_of_its_next_load(sqlite):
    sqlite.execute(f"{SHOP}; CREATE TABLE out (old INT)")
    own = task("""
        steps:
          - {name: drop, type: sql, connection: db, sql: DROP TABLE out}
          - {name: load, type: copy, after: [drop], source: {connection: db, table: orders}, target: {connection: db, table: out}}
        """)

    assert told(outline(own, connected(db=sqlite))) == told(ran(own, connected(db=sqlite)))


def test_tasks_know_what_others_make_in_any_order_but_not_what_their_own_versions_do(sqlite):
    sqlite.execute(SHOP)
    connections = connected(db=sqlite)

    def step(name, source, target):
        return copying(
            f"{{connection: db, table: {source}}}", f"{{connection: db, table: {target}}}"
        ).model_copy(update={"name": name})

    tasks = [step("third", "two", "three"), step("second", "one", "two"), step("first", "orders", "one")]
    versions = outlines([step("same", "orders", "one"), step("same", "one", "two")], connections)
    found = outlines(tasks, connections)

    assert [told(own) for own in reversed(found)] == [told(ran(own, connections)) for own in reversed(tasks)]
    assert edges(versions[1]["it"]) == {"one.* > two.* IDENTITY"}


def test_nothing_is_made_run_or_waited_for(sqlite, new_database):
    missing, other = new_database("sqlite"), new_database("duckdb")
    sqlite.execute(f"PRAGMA journal_mode = WAL; {SHOP}")
    endless = (
        "WITH RECURSIVE r AS (SELECT id FROM orders UNION ALL SELECT id + 1 FROM r) SELECT id + 1 AS n FROM r"
    )
    own = task(f"""
        steps:
          - {{name: a, type: copy, source: {{connection: db, query: "{endless}"}}, target: {{connection: missing, table: t}}}}
          - {{name: b, type: sql, after: [a], connection: other, sql: CREATE TABLE t AS SELECT 1 AS n}}
          - {{name: c, type: copy, source: {{connection: db, table: orders}}, target: {{connection: db, table: orders}}}}
        """)

    with closing(sqlite.connect()) as writer:
        writer.execute("BEGIN IMMEDIATE")
        plans = outline(own, connected(db=sqlite, missing=missing, other=other))

    assert [plan.lineage.status for plan in plans.values()] == ["COMPLETE"] * 3
    assert [Path(own.name).exists() for own in (missing, other)] == [False, False]


def test_a_server_that_hangs_is_waited_for_once_and_no_service_is_called(monkeypatch):
    monkeypatch.setattr(systems, "PATIENCE_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        connections = connected(
            db=f"postgresql://ann:hunter2@127.0.0.1:{port}/shop", web=f"http://127.0.0.1:{port}"
        )
        own = task("""
            steps:
              - {name: a, type: copy, source: {connection: web, path: /orders}, target: {connection: db, table: t}}
              - {name: b, type: sql, connection: db, sql: "INSERT INTO u (a) SELECT v.b FROM v, w, x"}
            """)
        started, plans = time.monotonic(), outline(own, connections)
        assert time.monotonic() < started + 8
        silent.settimeout(5)
        silent.accept()[0].close()
        silent.settimeout(0.05)
        with pytest.raises(TimeoutError):
            silent.accept()

    assert edges(plans["a"]) == {"orders.* > shop.public.t.* IDENTITY"}
    assert edges(plans["b"]) == {"shop.public.v.b > shop.public.u.a IDENTITY"}
    assert 'connection "db" cannot be reached: it gave no answer in time' in issues(plans["b"])


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("big.csv", b"a,b\n" + b"1,2\n" * 500 + b'"never closed\n', "ab"),
        ("big.csv.gz", gzip.compress(b"a,b\n" + b"1,2\n" * 500, 0), "ab"),
        ("big.jsonl", b'{"a": 1}\n' * 500 + b'{"late": 1}\n', "a*"),
        ("big.json", b"[" + b'{"a": 1},' * 500 + b"{}]", "*"),
        ("small.json", b'[{"a": 1}, {"b": 2}]', "ab"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_of_a_large_file_only_the_start_is_read(file, monkeypatch, name, content, columns):
    monkeypatch.setattr(samples, "SAMPLE_BYTES", 1000)
    file(name, content)

    plan = outline(copying(f"{{connection: here, path: {name}}}"), connected())["it"]

    assert edges(plan) == {f"{name}.{column} > out.{column} IDENTITY" for column in columns}
    assert plan.lineage.status == ("PARTIAL" if "*" in columns else "COMPLETE")


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE USER ann IDENTIFIED BY 'hunter2'",
        "DO $$ BEGIN ALTER ROLE ann PASSWORD 'hunter2'; END $$",
        "/* ALTER ROLE ann PASSWORD 'hunter2' */ SELECT 1",
        "INSERT INTO t SELECT a FROM rows_of('host=h password=hunter2 dbname=d') AS r (a int)",
        "INSERT INTO t SELECT fetch_it('https://ann:hunter2@example.org/', a) AS a FROM s",
        "INSERT INTO t SELECT encrypt(a, 'hunter2') AS a FROM s",
    ],
)
def test_a_password_in_sql_is_shown_nowhere(sql):
    own = task(f'steps: [{{name: it, type: sql, connection: db, sql: "{sql}; INSERT INTO u SELECT 1 AS n"}}]')

    plan = outline(own, {})["it"]

    assert plan.sql == own.steps[0].sql.replace("hunter2", "***")
    assert "hunter2" not in repr(plan)


def test_columns_and_texts_that_only_look_like_passwords_keep_their_edges():
    sql = "UPDATE users SET password=fresh, kind = CASE hint WHEN 'secret' THEN a ELSE 'x' END"

    plan = outline(task(f'steps: [{{name: it, type: sql, connection: db, sql: "{sql}"}}]'), {})["it"]

    assert plan.sql == sql
    assert {"users.fresh > users.password IDENTITY", "users.hint > users.kind CONDITIONAL"} <= edges(plan)


@on("sqlite", "postgresql", fixture="source")
@pytest.mark.parametrize(
    "fields",
    [
        "target: {connection: to}\ndeletes: mark\nupdate_time_column: synced\nrename: {prefix: s_}",
        "target: {connection: to}\nnew_columns: ignore\ntables: [{name: ORDERS, rename: {note: remark}, load: upsert, deletes: delete}]",
        "target: {connection: here, schema: out}\ninclude: ['cust*']",
    ],
    ids=["marked", "listed", "files"],
)
def test_a_sync_has_the_edges_of_its_run_also_when_the_source_gains_a_column(source, sqlite, fields):
    source.execute(SHOP)
    own, connections = task(f"source: {{connection: db}}\n{fields}", "sync"), connected(db=source, to=sqlite)

    assert told(outline(own, connections)) == told(ran(own, connections)) != {}
    source.execute("ALTER TABLE orders ADD COLUMN fee INT")
    assert told(outline(own, connections)) == told(ran(own, connections))


@on("postgresql", "mariadb", fixture="source")
def test_a_replication_has_the_edges_of_its_run(source, sqlite, tmp_path):
    source.execute(
        f"{SHOP}; CREATE TABLE part_1 (id INT PRIMARY KEY); CREATE TABLE part_2 (id INT PRIMARY KEY)"
    )
    tables = [
        {"name": "orders", "columns": ["id", "note"], "rename": {"note": "remark"}},
        {"name": "part_*", "to": "parts"},
    ]
    connections, plans = connected(source=source, target=sqlite), {}
    with closing(Hub(source, tmp_path)) as hub:
        rig = hub.replicate(sqlite, *tables, deletes="mark", update_time_column="written")
        before = outline(rig.spec, connections)
        rig.planned = plans.__setitem__
        rig.sync()

    assert told(before) == told(plans) == told(outline(rig.spec, connections))
    assert len(before) == 3


def test_a_sync_s_columns_go_by_position_into_a_table_that_exists(sqlite):
    sqlite.execute("CREATE TABLE a (x int, y int); CREATE TABLE b (y int, z int)")
    ends = "source: {connection: db}\ntarget: {connection: db}\n"
    sync = task(ends + "tables: [{name: a, to: b, match: position}]", "sync")

    assert edges(outline(sync, connected(db=sqlite))["a"]) == {"a.x > b.y IDENTITY", "a.y > b.z IDENTITY"}
