import pytest

import headwater
from headwater import HeadwaterError
from tests.databases import EMBEDDED, MYSQLS, on

AWKWARD = [
    "it's",
    'a "b"',
    "x'); DROP TABLE t; --",
    "back\\",
    "\\'; DROP TABLE t; --",
    "%s %(a)s ? :x",
    "${value}",
    "$$",
    "青\n",
]


@pytest.fixture
def script(workflow):
    def run(database, sql, fields="", **parameters):
        declared = (
            "".join(f"  {name}: {{type: {kind}}}\n" for name, (kind, _) in parameters.items()) or "  {}\n"
        )
        body = "".join(f"      {line}\n" for line in sql.splitlines())
        step = f"steps:\n  - name: run\n    type: sql\n    connection: db\n    {fields}\n    sql: |\n{body}"
        return headwater.run(
            workflow(database, f"parameters:\n{declared}{step}"), {n: v for n, (_, v) in parameters.items()}
        )

    return run


def test_statements_run_in_order_with_their_lineage(database, script):
    database.execute(
        "CREATE TABLE orders (id int, price int, ok int); INSERT INTO orders VALUES (1, 5, 1), (2, 6, 0)"
    )

    run = script(
        database,
        "CREATE TABLE totals (total int); -- ;\nSELECT ';';\nINSERT INTO totals SELECT sum(price) FROM orders WHERE ok = 1;",
    )

    assert (database.rows("totals"), run.rows_written) == ([(5,)], 1)
    edges = {(edge.source_column, edge.target_column, edge.subtype) for edge in run.steps[0].lineage.columns}
    assert edges == {("price", "total", "AGGREGATION"), ("ok", "total", "FILTER")}


@on("postgresql")
def test_lineage_follows_the_schema_in_force_and_the_statements_of_a_block(database, script):
    database.execute(
        "CREATE SCHEMA shop; CREATE TABLE shop.orders (price int); CREATE TABLE orders (other int);"
        "CREATE TABLE shop.totals (total int); INSERT INTO shop.orders VALUES (5)"
    )

    run = script(
        database,
        "SET search_path = shop;\nDO $$ DECLARE top int; BEGIN SELECT max(price) INTO top FROM Orders;\n"
        "INSERT INTO totals VALUES (top); END $$",
    )

    (edge,) = run.steps[0].lineage.columns
    assert (database.query("SELECT * FROM shop.totals"), run.steps[0].lineage.status) == ([(5,)], "COMPLETE")
    assert edge.source_table.endswith(".shop.orders")
    assert (edge.source_column, edge.target_column, edge.subtype) == ("price", "total", "AGGREGATION")


@pytest.mark.parametrize(("transaction", "rows"), [("false", [(1,)]), ("true", [])])
def test_a_failure_names_its_statement(database, script, transaction, rows):
    database.execute("CREATE TABLE t (id int)")

    with pytest.raises(HeadwaterError, match=r"step run: statement 2, on line 3 of the SQL: .*nowhere"):
        script(
            database,
            "INSERT INTO t VALUES (1);\n\nINSERT INTO nowhere VALUES (1)",
            f"transaction: {transaction}",
        )

    assert database.rows("t") == rows


def test_a_transaction_commits_and_one_left_open_is_an_error(database, script):
    database.execute("CREATE TABLE t (id int)")

    assert script(database, "INSERT INTO t VALUES (1)", "transaction: true").rows_written == 1
    with pytest.raises(HeadwaterError, match="left a transaction open"):
        script(database, "BEGIN; INSERT INTO t VALUES (2); SELECT 1")

    assert database.rows("t") == [(1,)]


def test_values_stay_text_alone_and_inside_strings(database, script):
    database.execute("CREATE TABLE t (id int, alone varchar(50), inside varchar(50))")

    for number, value in enumerate(AWKWARD):
        script(
            database,
            "INSERT INTO t VALUES (${id}, ${value}, '<${value}>')",
            id=("number", number),
            value=("text", value),
        )

    assert database.rows("t") == [(n, value, f"<{value}>") for n, value in enumerate(AWKWARD)]


def test_typed_values_lists_and_parts_of_names(database, script):
    sql = """CREATE TABLE sales_${day} (n int, day date);
             INSERT INTO sales_${day} SELECT 5-${less}, ${when} WHERE 2 IN (${ids}) AND ${yes}"""
    values = {
        "less": ("number", "-3"),
        "when": ("date", "2026-01-31"),
        "ids": ("number, many: true", "1, 2"),
        "yes": ("boolean", "true"),
    }

    script(database, sql.replace(" WHERE", " FROM (SELECT 1 AS one) q WHERE"), day=("text", "0131"), **values)

    assert [(n, str(day)) for n, day in database.rows("sales_0131")] == [(8, "2026-01-31")]


@on("postgresql", *MYSQLS, "sqlite")
def test_the_body_of_a_routine_stays_whole(database, script):
    routine = {
        "postgresql": "DO $$ BEGIN INSERT INTO t VALUES (${n}); INSERT INTO t VALUES (2); END $$",
        "sqlite": """CREATE TRIGGER more AFTER INSERT ON t BEGIN SELECT CASE WHEN 1 THEN 1 END; INSERT INTO t VALUES (2); END;
                     INSERT INTO t VALUES (${n})""",
    }.get(
        database.system,
        """CREATE PROCEDURE fill() BEGIN IF true THEN INSERT INTO t VALUES (${n}); END IF; SELECT 1; INSERT INTO t VALUES (2); END;
           CALL fill()""",
    )

    script(database, f"CREATE TABLE t (id int); {routine};", n=("number", 1))

    assert database.rows("t") == [(1,), (2,)]


@on(*EMBEDDED, "mariadb")
def test_a_script_reaches_no_file_of_this_machine(database, script, file, tmp_path):
    database.execute("CREATE TABLE t (v text)")
    secret = file("secret.csv", "hidden\n")
    attempts = {
        "sqlite": [f"ATTACH '{tmp_path}/other.db' AS other", f"VACUUM INTO '{tmp_path}/other.db'"],
        "duckdb": [
            f"ATTACH '{tmp_path}/other.db'",
            f"COPY t FROM '{secret}'",
            "SET enable_external_access = true",
        ],
        "mariadb": [f"LOAD DATA LOCAL INFILE '{secret}' INTO TABLE t"],
    }

    for sql in attempts[database.system]:
        with pytest.raises(HeadwaterError):
            script(database, sql)

    assert (database.rows("t"), (tmp_path / "other.db").exists()) == ([], False)
