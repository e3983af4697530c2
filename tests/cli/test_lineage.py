"""`headwater lineage` and the functions beside it."""

import json
import os
import subprocess
import sys
from itertools import permutations
from pathlib import Path

import pytest

import headwater
from headwater import DefinitionError
from tests.databases import eventually
from tests.lineage.notation import assert_exactly, found, stated
from tests.openlineage_schema import validate_event

TOTALS = (
    "INSERT INTO totals SELECT day, sum(price) AS total, count(*) AS n FROM orders WHERE paid GROUP BY day"
)


def lines(done):
    assert (done.returncode, done.stderr) == (0, "")
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_json_lines_come_one_to_a_file_in_order_whatever_the_status(command, file):
    file("z.sql", "INSERT INTO t SELECT v + 1 AS n, 0 AS c FROM s")
    file("sql/b/broken.HQL", "\nINSERT INTO t SELECT ) FROM s")
    file("sql/a.sql", "")
    file("sql/notes.txt", "SELECT 1")
    file("sql/.git/old.sql", "SELECT 1")

    first, empty, broken = lines(command("lineage", "z.sql", "sql", "--format", "jsonl"))

    edge = {"target_table": "t", "target_column": "n", "source_table": "s", "source_column": "v"}
    constant = {"target_table": "t", "target_column": "c", "source_table": None, "source_column": None}
    assert first == {
        "file": "z.sql",
        "status": "COMPLETE",
        "tables": [{"source": "s", "target": "t"}],
        "columns": [
            edge
            | {"role": "DIRECT", "subtype": "TRANSFORMATION", "expression": "v + 1", "line": 1, "node": None},
            constant | {"role": "SYSTEM", "subtype": "CONSTANT", "expression": "0", "line": 1, "node": None},
        ],
        "issues": [],
        "targets": ["t"],
        "computed": [],
        "datasets": [],
    }
    assert first == {"file": "z.sql", **headwater.lineage_of_files("z.sql")["z.sql"].to_json()}
    assert (empty["file"], empty["status"], empty["columns"]) == ("sql/a.sql", "COMPLETE", [])
    assert (broken["file"], broken["status"], broken["tables"]) == (
        "sql/b/broken.HQL",
        "UNAVAILABLE",
        first["tables"],
    )
    assert broken["issues"] == [{"message": 'cannot parse the SQL near ")"', "line": 2, "column": 22}]


def test_the_table_lists_once_what_shapes_all_rows(command, file):
    done = command("lineage", file("a.sql", f"{TOTALS};\nCALL rest()").name)

    assert done.stdout.splitlines() == [
        "a.sql: PARTIAL",
        "",
        "totals <- orders",
        "  COLUMN  SOURCE        ROLE                EXPRESSION",
        "  day     orders.day    DIRECT IDENTITY     day",
        "  total   orders.price  DIRECT AGGREGATION  sum(price)",
        "  n       -             SYSTEM AGGREGATION  count(*)",
        "  (all)   orders.paid   INDIRECT FILTER     paid",
        "          orders.day    INDIRECT GROUP_BY   day",
        "",
        "a.sql:2:6: what rest does is unknown",
    ]


def test_mermaid_is_one_chart(command, file):
    file("a.sql", TOTALS)
    file("b.sql", "CREATE TABLE best AS SELECT max(total) AS top FROM totals")

    assert command("lineage", ".", "--format", "mermaid").stdout.splitlines() == [
        "flowchart LR",
        *('  subgraph t0["orders"]', '    t0c0["day"]', '    t0c1["price"]', '    t0c2["paid"]', "  end"),
        *(
            '  subgraph t1["totals"]',
            '    t1c0["day"]',
            '    t1c1["total"]',
            '    t1c2["n (aggregation)"]',
            '    t1c3(["all"])',
            "  end",
        ),
        *('  subgraph t2["best"]', '    t2c0["top"]', "  end"),
        '  t0c0 -->|"identity"| t1c0',
        '  t0c1 -->|"aggregation"| t1c1',
        '  t0c2 -.->|"filter"| t1c3',
        '  t0c0 -.->|"group_by"| t1c3',
        '  t1c1 -->|"aggregation"| t2c0',
    ]


def test_names_stay_text_in_a_terminal_and_in_a_chart(command, file):
    file("a.sql", 'SELECT `"]\n<b>%%\x1b[2J` FROM t')

    table, chart = (command("lineage", "a.sql", "--format", name).stdout for name in ("table", "mermaid"))

    assert 't."]\\n<b>%%\\x1b[2J' in table
    assert '["#34;#93;#10;#60;b#62;#37;#37;#27;#91;2J"]' in chart


def test_openlineage_names_a_flink_table_by_its_topics_and_holds_no_password(command, file):
    options = "'connector' = 'kafka', 'topic' = 'a;b', 'properties.bootstrap.servers' = 'k:1', 'password' = 'hunter2'"
    file("a.sql", f"CREATE TABLE s (v INT) WITH ({options}); INSERT INTO t SELECT v FROM s")

    done = command("lineage", "a.sql", "--dialect", "flink", "--format", "openlineage")

    (event,) = lines(done)
    validate_event(event)
    inputs = event["outputs"][0]["facets"]["columnLineage"]["fields"]["v"]["inputFields"]
    assert [(field["namespace"], field["name"], field["field"]) for field in inputs] == [
        ("kafka://k:1", t, "v") for t in "ab"
    ]
    assert (event["job"]["name"], [dataset["name"] for dataset in event["inputs"]]) == ("a.sql", ["a", "b"])
    assert "hunter2" not in done.stdout


@pytest.mark.parametrize(
    ("column", "edges"),
    [
        ("TOTAL", "total: orders.price AGGREGATION, orders.paid FILTER, orders.day GROUP_BY"),
        ("totals.day", "day: orders.day IDENTITY GROUP_BY, orders.paid FILTER"),
        ("orders.price", "total: orders.price AGGREGATION"),
    ],
)
def test_one_column(command, file, column, edges):
    (line,) = lines(command("lineage", file("a.sql", TOTALS), "--format", "jsonl", "--column", column))

    assert found(headwater.Lineage.from_json(line)) == stated(edges)


def test_a_column_that_no_edge_has_is_said_so(command, file):
    done = command("lineage", file("a.sql", TOTALS), "--column", "totl")

    assert (done.stdout, done.stderr) == ("", 'no edge has the column "totl". Did you mean "total"?\n')


@pytest.mark.parametrize("arguments", [(), ("-",), ("/dev/stdin",)])
def test_standard_input(arguments):
    words = [sys.executable, "-m", "headwater", "lineage", "--format", "jsonl", *arguments]

    done = subprocess.run(words, input="SELECT 金额 FROM t".encode("gbk"), capture_output=True, check=True)

    assert json.loads(done.stdout)["columns"][0]["source_column"] == "金额"


def test_a_reader_that_stops_early_gets_no_error(file):
    for number in range(300):
        file(f"{number}.sql", ";".join([TOTALS.replace("totals", f"t{i}") for i in range(5)]))

    done = subprocess.run(
        f"{sys.executable} -m headwater lineage . | head -1", shell=True, capture_output=True, text=True
    )

    assert (done.stdout, done.stderr) == ("0.sql: COMPLETE\n", "")


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *(
            ("金额", encoding)
            for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gbk")
        ),
        ("额", "gbk"),
        ("größe", "cp1252"),
        ("année", "cp1252"),
    ],
)
def test_encodings_are_told_apart(file, name, encoding):
    path = file("a.sql", f"-- {name}\r\nSELECT {name} FROM t\r\n".encode(encoding))

    assert_exactly(headwater.lineage_of_files(path)[str(path)], f"{name}: t.{name} IDENTITY")


def test_an_encoding_in_doubt_is_an_issue_until_it_is_given(file):
    file("a.sql", "SELECT 金額 FROM 訂單".encode("big5"))

    (issue,) = headwater.lineage_of_files("a.sql")["a.sql"].issues

    assert issue.message.endswith("give its encoding")
    assert_exactly(headwater.lineage_of_files("a.sql", encoding="big5")["a.sql"], "金額: 訂單.金額 IDENTITY")


def test_a_file_that_cannot_be_read_spoils_no_other(file, tmp_path):
    file("a.sql", b"PK\3\4\0\0 a zip archive, and more of it than the zeros")
    (tmp_path / "b.sql").symlink_to("gone")
    file("c.sql", TOTALS)

    found = headwater.lineage_of_files(".")

    assert [(lineage.status, [issue.message for issue in lineage.issues]) for lineage in found.values()] == [
        ("UNAVAILABLE", ["this is not a text file"]),
        ("UNAVAILABLE", ["cannot read the file: No such file or directory"]),
        ("COMPLETE", []),
    ]


@pytest.mark.parametrize(
    ("name", "schema"),
    [
        ("s.json", '{"orders": {"id": "INT", "price": "INT"}}'),
        ("s.json", '\ufeff{"Shop.ORDERS": ["id", "price"]}'),
        ("s.json", '{"shop": {"orders": {"id": "INT", "price": "INT"}}, "other": {"orders": {"v": "INT"}}}'),
        ("s.sql", "CREATE TABLE orders (id INT); ALTER TABLE orders ADD price INT"),
    ],
)
def test_schemas(file, name, schema):
    lineage = headwater.lineage_of("SELECT * FROM shop.orders", schema=file(name, schema))

    assert_exactly(lineage, "id: shop.orders.id IDENTITY; price: shop.orders.price IDENTITY")


def test_the_scripts_own_ddl_comes_before_a_schema():
    lineage = headwater.lineage_of("CREATE TABLE s (n INT); SELECT * FROM s", schema={"s": {"v": "INT"}})

    assert_exactly(lineage, "n: s.n IDENTITY")


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ('{"t": {"a": "INT",}}', "s.json:1:1[89]: not JSON"),
        ('{"t": {"a": "INT"}, "t": {"b": "INT"}}', 's.json: "t" is there twice'),
        ('[{"t": 1}]', "s.json: expected tables"),
        ('{"t": "INT"}', "s.json: expected tables"),
        ('{"t": [1]}', 's.json: expected the columns of "t"'),
    ],
)
def test_a_wrong_schema_is_refused(file, schema, message):
    with pytest.raises(DefinitionError, match=message):
        headwater.lineage_of("SELECT 1", schema=file("s.json", schema).name)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["b.sql"], "no file or folder b.sql"),
        (["empty"], "empty holds no file that ends in .sql"),
        (["a.sql", "--dialect", "hiev"], 'no dialect "hiev". Did you mean "hive"?'),
        (["a.sql", "--encoding", "hex"], 'no encoding "hex"'),
        (["a.sql", "--connection", "sqlite:///typo.db"], "no database file"),
        (["a.sql", "--jobs", "0"], "the number of jobs must be at least 1"),
        (["a.sql", "--connection", "me:Tr1butary-s3cret@host"], "the connection is not a URL"),
    ],
)
def test_wrong_usage(command, file, tmp_path, arguments, message):
    file("a.sql", TOTALS)
    (tmp_path / "empty").mkdir()

    done = command("lineage", *arguments)

    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith(f"error: {message}")


def test_schemas_from_a_database(database, command, file):
    database.execute("CREATE TABLE orders (id int, price int); CREATE TABLE totals (total int)")
    file("a.sql", "INSERT INTO totals SELECT sum(PRICE) FROM orders, missing WHERE elsewhere > id")

    (line,) = lines(command("lineage", "a.sql", "--connection", database.url, "--format", "jsonl"))

    assert_exactly(
        headwater.Lineage.from_json(line),
        "total: orders.price AGGREGATION, orders.id FILTER, missing.elsewhere FILTER",
    )
    assert {dataset["table"]: dataset["name"].rpartition(".")[2] for dataset in line["datasets"]}[
        "orders"
    ] == "orders"
    assert (database.rows("totals"), sorted(database.tables())) == ([], ["orders", "totals"])


def test_a_connection_by_its_name(sqlite, file):
    sqlite.execute("CREATE TABLE orders (id int)")
    headwater.apply(file("db.yaml", f"kind: connection\nname: shop\nurl: {sqlite.url}\n"), deploy=True)

    assert_exactly(headwater.lineage_of("SELECT * FROM orders", connection="shop"), "id: orders.id IDENTITY")


PARTS = (
    "CREATE TABLE orders (id INT, price INT, paid BOOLEAN)",
    "CREATE VIEW paid AS SELECT * FROM orders WHERE paid",
    "CREATE TABLE kept AS SELECT * FROM paid",
    "INSERT INTO totals SELECT sum(price) AS total FROM kept, rates",
)


def test_a_project_binds_in_any_order(file):
    for order in permutations("abcd"):
        for name, sql in zip(order, PARTS, strict=True):
            file(f"{name}.sql", sql)

        found = headwater.lineage_of_files(".", project=True)

        copied = "id: orders.id IDENTITY; price: orders.price IDENTITY; paid: orders.paid IDENTITY"
        assert_exactly(found[f"{order[2]}.sql"], {"kept": f"{copied}; rows: orders.paid FILTER"})
        assert_exactly(found[f"{order[3]}.sql"], "total: kept.price AGGREGATION")
    assert headwater.lineage_of_files(".")[f"{order[3]}.sql"].status == "UNAVAILABLE"


@pytest.mark.parametrize(
    ("others", "edges", "issues"),
    [
        (["ALTER TABLE s ADD n INT", "CREATE TABLE s (v INT)", "ALTER TABLE s DROP v"], "n: s.n IDENTITY", []),
        (["CREATE TABLE s (v INT)", "CREATE TABLE IF NOT EXISTS S (V INT)", "CREATE TABLE s AS SELECT * FROM u"], "v: s.v IDENTITY", []),
        (["CREATE TABLE s AS SELECT * FROM u; CREATE TABLE w (v INT)", "CREATE TABLE u AS SELECT * FROM w"], "v: s.v IDENTITY", []),
        (["CREATE TABLE shop.s (v INT)"], "v: s.v IDENTITY", []),
        (["CREATE TEMPORARY VIEW s AS SELECT 1 AS v"], "*: s.* IDENTITY", ["the columns of s are unknown, so * stands for them"]),
        (["CREATE TABLE s (v INT)", "CREATE TABLE s (n INT)"], "*: s.* IDENTITY",
         ["0.sql and 1.sql define s differently, so neither is used", "the columns of s are unknown, so * stands for them"]),
        (["CREATE VIEW s AS SELECT u.v, n FROM u, w"], "v: u.v IDENTITY", ["the lineage of the view s is incomplete"]),
    ],
)  # fmt: skip
def test_what_a_project_makes_of_several_files(file, others, edges, issues):
    for number, sql in enumerate(others):
        file(f"{number}.sql", sql)
    file("+first.sql", "SELECT * FROM s")

    assert_exactly(headwater.lineage_of_files(".", project=True)["+first.sql"], edges, issues)


def test_a_migration_sees_the_table_as_those_before_it_left_it(file):
    file("migrations/V1.sql", "CREATE TABLE s (k INT)")
    file("migrations/V2.sql", "ALTER TABLE s ADD v INT")
    file("migrations/V3.sql", "SELECT * FROM s")
    file("migrations/V10.sql", "ALTER TABLE s RENAME COLUMN v TO n")
    file("report.sql", "SELECT * FROM s")

    found = headwater.lineage_of_files(".", project=True)

    assert_exactly(found["migrations/V3.sql"], "k: s.k IDENTITY; v: s.v IDENTITY")
    assert_exactly(found["report.sql"], "k: s.k IDENTITY; n: s.n IDENTITY")


def test_a_link_to_a_folder_is_followed_once(file, tmp_path):
    file("elsewhere/a.sql", TOTALS)
    file("sql/b.sql", TOTALS)
    (tmp_path / "sql/linked").symlink_to("../elsewhere")
    (tmp_path / "elsewhere/back").symlink_to("../sql")

    assert list(headwater.lineage_of_files("sql")) == ["sql/b.sql", "sql/linked/a.sql"]


def test_a_column_takes_in_its_fields():
    lineage = headwater.lineage_of("SELECT r.f AS v, c FROM s", dialect="hive")

    assert_exactly(lineage.of_column("s.r"), "v: s.r.f IDENTITY")


def test_a_project_knows_its_procedures(file):
    file("load.sql", "CREATE PROCEDURE load(day DATE) INSERT INTO t SELECT v FROM s WHERE d = day")
    file("night.sql", "CALL load('2024-01-01')")
    file("other.sql", "CALL load((SELECT max(d) FROM s))")

    found = headwater.lineage_of_files(".", project=True)

    assert [lineage.status for lineage in found.values()] == ["COMPLETE", "COMPLETE", "UNAVAILABLE"]


def chain(file, length):
    file("sql/0000.sql", "CREATE TABLE v0 (k INT, v INT)")
    for i in range(1, length):
        file(f"sql/{i:04}.sql", f"-- {'.' * 300}\nCREATE VIEW v{i} AS SELECT * FROM v{i // 2} WHERE k > {i}")


@pytest.mark.parametrize("project", [(), ("--project",)])
@pytest.mark.long
def test_many_processes_give_what_one_does(command, file, project):
    chain(file, 600)

    one, many = (
        lines(command("lineage", "sql", "--format", "jsonl", "--jobs", jobs, *project)) for jobs in (1, 3)
    )

    assert one == many
    assert {line["status"] for line in many[1:]} == {"COMPLETE" if project else "PARTIAL"}


def test_workers_end_with_the_command(command, file):
    for number in range(40):
        file(f"{number}.sql", f"{TOTALS};" * 2000)
    process = command.start("lineage", ".", "--jobs", 2)
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    eventually(lambda: len(children.read_text().split()) == 2)
    workers = children.read_text().split()

    process.kill()

    def is_gone(worker):
        return not os.access(f"/proc/{worker}/cwd", os.F_OK)

    eventually(lambda: all(map(is_gone, workers)))
    assert process.wait() == -9
