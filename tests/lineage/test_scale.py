"""Scripts that a recursive or path-by-path reading would never finish, and the limits."""

import pytest

from headwater.lineage import derive, limits
from tests.lineage.notation import assert_exactly, found, read, stated, table_edges

pytestmark = pytest.mark.timeout(60)
COPY, COPY_OF_B = "INSERT INTO t SELECT * FROM b", "p: b.k IDENTITY; q: b.z IDENTITY"


@pytest.mark.parametrize("columns", ["l.k, l.x + r.x AS x", "l.*"])
def test_ctes_that_each_join_the_one_before_to_itself(columns):
    steps = [f"c{i + 1} AS (SELECT {columns} FROM c{i} l JOIN c{i} r ON l.k = r.k)" for i in range(1000)]
    lineage = read(f"WITH c0 AS (SELECT * FROM u), {', '.join(steps)} SELECT x + 1 AS x FROM c1000")

    assert_exactly(lineage, "x: u.x TRANSFORMATION, u.k JOIN")


def test_a_thousand_union_branches():
    lineage = read(" UNION ".join(f"SELECT v FROM s{i}" for i in range(1000)))

    assert found(lineage) == {f"v: s{i}.v {way}" for i in range(1000) for way in ("IDENTITY", "GROUP_BY")}


def test_two_thousand_columns_and_terms():
    names = [f"c{i}" for i in range(2000)]
    lineage = read(
        f"CREATE TABLE wide ({' INT, '.join(names)} INT); SELECT *, {' + '.join(names)} AS v FROM wide"
    )

    assert found(lineage) == {f"{c}: wide.{c} IDENTITY" for c in names} | {
        f"v: wide.{c} TRANSFORMATION" for c in names
    }
    assert max(len(edge.expression) for edge in lineage.columns) == limits.MAX_EXPRESSION_CHARACTERS


@pytest.mark.parametrize(("dialect", "separator"), [("ansi", ";\n"), ("tsql", "\n")])
@pytest.mark.long
def test_ten_thousand_statements(dialect, separator):
    inserts = [f"INSERT INTO s SELECT v FROM u{i}" for i in range(10_000)]
    table = "#s" if dialect == "tsql" else "s"
    script = separator.join(
        [f"CREATE TEMPORARY TABLE {table} (v INT)", *inserts, "INSERT INTO o SELECT v FROM s"]
    )

    assert found(read(script.replace(" s", f" {table}"), dialect)) == {
        f"v: u{i}.v IDENTITY" for i in range(10_000)
    }


@pytest.mark.long
def test_a_chain_of_views():
    views = [f"CREATE VIEW v{i + 1} AS SELECT * FROM v{i} WHERE y > {i}" for i in range(3000)]
    lineage = read(
        ";".join(["CREATE VIEW v0 AS SELECT * FROM a", *views, "INSERT INTO u SELECT x FROM v3000"])
    )

    assert_exactly(lineage, "x: a.x IDENTITY, a.y FILTER")


def test_joins_with_no_conditions():
    assert (
        len(table_edges(read("SELECT 1 FROM " + " JOIN ".join(f"u{i}" for i in range(200)), "mysql"))) == 200
    )


@pytest.mark.parametrize(
    ("opening", "closing", "edges"),
    [
        ("(", ")", "a.x IDENTITY"),
        ("nvl(", ", 0)", "a.x TRANSFORMATION CONDITIONAL"),
        ("CASE WHEN y > 0 THEN ", " END", "a.x TRANSFORMATION, a.y CONDITIONAL"),
        ("(SELECT ", ")", "a.x IDENTITY"),
        ("CAST(", " AS INT)", "a.x TRANSFORMATION"),
        ("date(", ")", "a.x TRANSFORMATION"),
    ],
)
@pytest.mark.parametrize("dialect", ["ansi", "flink", "snowflake"])
def test_nesting_is_read_up_to_its_limit_and_refused_past_it(dialect, opening, closing, edges):
    def nested(depth):
        return read(f"SELECT {opening * depth}x{closing * depth} AS v FROM a; {COPY}", dialect)

    assert_exactly(nested(limits.MAX_NESTING), {"<query>": f"v: {edges}", "t": COPY_OF_B})
    assert_exactly(
        nested(limits.MAX_NESTING + 1),
        {"<query>": "", "t": COPY_OF_B},
        ["this statement is nested more than 200 deep"],
    )


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        (f"SELECT {'NOT ' * 20_000}1", "this statement is nested more than 200 deep"),
        (f"SELECT '{'a' * limits.MAX_STATEMENT_CHARACTERS}'", "this statement is longer than 4,000,000 characters"),
        ("WITH c0 AS (SELECT * FROM a)" + "".join(f", c{i + 1} AS (SELECT *, * FROM c{i})" for i in range(60)) + " SELECT 1", "this query has more than 20,000 columns"),
        ("SET @s = 'EXECUTE IMMEDIATE @s'; EXECUTE IMMEDIATE @s", "there is too much SQL inside strings"),
        ("SET @s = 'aa';" + "SET @s = concat(@s, @s);" * 60 + "EXECUTE IMMEDIATE @s", "the SQL that is run here is unknown"),
        (f"SELECT {'ARRAY[' * 50}1{']' * 50}", "this statement can be read in too many ways"),
        ("BEGIN " * 300 + "NULL", "blocks are nested more than 200 deep"),
    ],
    ids=lambda value: value[:30],
)  # fmt: skip
def test_a_statement_past_a_limit_is_refused_and_the_next_is_read(sql, message):
    lineage = read(f"{sql};\n{COPY}")

    assert (lineage.issues[0].message, found(lineage, "t")) == (message, stated(COPY_OF_B))


def test_a_script_past_its_limit_is_refused():
    lineage = read(COPY + " " * limits.MAX_SCRIPT_CHARACTERS)

    assert (lineage.status, lineage.issues) == (
        "UNAVAILABLE",
        (("the script is longer than 32,000,000 characters", 1, 1),),
    )


def test_text_that_is_not_sql_is_given_up_on():
    lineage = read("select is what we do;\n" * 100_000)

    assert len(lineage.issues) == limits.MAX_FAILURES + 1
    assert "is the dialect right?" in {issue.message[-21:] for issue in lineage.issues}


def test_past_the_limit_on_edges_the_values_are_kept(monkeypatch):
    monkeypatch.setattr(derive, "MAX_EDGES", 5)

    assert_exactly(
        read("SELECT DISTINCT * FROM a"),
        "k: a.k IDENTITY; x: a.x IDENTITY; y: a.y IDENTITY",
        ["there would be more than 5 edges, so those that shape the rows of <query> are left out"],
    )
