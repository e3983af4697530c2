"""An edge leads to the line, or the node, of the expression that it shows."""

import pytest

import headwater
from headwater.lineage.renaming import renamed
from headwater.lineage.union import Union
from tests.lineage.notation import read

SCRIPT = """CREATE VIEW v AS SELECT DISTINCT
    k,
    x + 1 AS n
  FROM a
  WHERE y > 0
    AND x < 9;
/* Two
   lines. */ INSERT INTO t SELECT
    k,
    sum(n)
  FROM v JOIN b
    USING (k)
  GROUP BY 1
  EXCEPT SELECT 1, 2;
INSERT INTO u
  SELECT * FROM b"""


def lines(edges):
    return {(edge.expression, edge.line) for edge in edges}


def places(run):
    return {(edge.expression, edge.node, edge.line) for edge in run.steps[0].lineage.columns}


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_each_expression_has_its_own_line_and_a_star_that_of_its_statement(end):
    edges = read(SCRIPT.replace("\n", end)).columns

    assert lines(edge for edge in edges if edge.target_table == "t") == {
        *[("k", 2), ("DISTINCT", 2), ("DISTINCT", 3), ("y > 0", 5), ("x < 9", 6)],
        *[("k", 9), ("sum(n)", 10), ("USING (k)", 12), ("k", 13), ("EXCEPT", 14)],
    }
    assert lines(edge for edge in edges if edge.target_table == "u") == {("k", 15), ("z", 15)}


def test_the_body_of_a_routine_counts_in_its_file():
    sql = "CREATE PROCEDURE p() AS $$\nBEGIN\n  INSERT INTO u\n  SELECT x * 2 AS n FROM a;\nEND $$ LANGUAGE plpgsql"

    assert lines(read(sql, "postgres").columns) == {("x * 2", 4)}


def test_what_another_file_defines_has_no_line(file):
    file("etl/a.sql", "CREATE TABLE s (x INT,\ny INT AS (x + 1));\nCREATE VIEW v AS SELECT y * 2 AS n FROM s")
    folder = file("etl/b.sql", "INSERT INTO t SELECT n FROM v\nWHERE n > 0;\nSELECT 1 FROM s").parent

    own, other = headwater.lineage_of_files(folder, project=True, jobs=1).values()

    assert (lines(own.columns), lines(own.computed)) == ({("y * 2", 3)}, {("x + 1", 2)})
    assert lines(other.columns) == {("y * 2", None), ("n > 0", 2), ("1", 3)}
    assert lines(other.computed) == {("x + 1", None)}


def test_edges_that_differ_only_in_their_places_are_one():
    first = read("INSERT INTO t SELECT x FROM a")
    union = Union()
    union.add(first)
    both = read("INSERT INTO t SELECT x FROM a;\nINSERT INTO u SELECT x AS p FROM a")

    assert union.add(read("\nINSERT INTO t SELECT x FROM a")).columns == first.columns
    assert renamed(both, {"u": ["t"]}).columns == first.columns


@pytest.mark.parametrize(("value", "line"), [("one", 3), ("one\ntwo", None)])
@pytest.mark.parametrize(
    "step",
    [
        r'type: sql, connection: db, sql: "INSERT INTO t SELECT x\nFROM a WHERE ${p} <> ${p} OR 1 AND\n1 ORDER BY -x"',
        r'type: copy, target: {connection: db, table: t}, source: {connection: db, query: "SELECT x\nFROM a WHERE ${p} <> ${p} OR 1 AND\n1 ORDER BY -x"}',
    ],
    ids=["sql", "copy"],
)
def test_a_step_has_no_lines_if_a_parameter_moved_them(sqlite, workflow, step, value, line):
    sqlite.execute("CREATE TABLE a (x INT); CREATE TABLE t (x INT)")
    folder = workflow(sqlite, f"parameters: {{p: {{type: text}}}}\nsteps: [{{name: one, {step}}}]")

    assert places(headwater.run(folder, {"p": value})) == {("x", None, line and 1), ("-x", None, line)}


def test_a_dataflow_has_nodes_and_only_the_lines_that_were_written(sqlite, workflow):
    sqlite.execute("CREATE TABLE a (k INT, x INT, y INT); CREATE TABLE t (k INT, n INT, m INT, c INT)")
    steps = r"""
        steps:
          - name: flow
            type: dataflow
            nodes:
              - {name: rows, type: read, source: {connection: db, query: "SELECT\nk, x, y FROM a\nWHERE y > 0"}}
              - {name: few, type: filter, input: rows, where: x < 9}
              - {name: more, type: compute, input: few, columns: {n: x + 1}}
              - {name: own, type: sql, inputs: [more], query: "SELECT k, n,\ny * 2 AS m, 7 AS c FROM more"}
              - {name: out, type: write, input: own, target: {connection: db, table: t, after: "UPDATE t SET c = k - 1"}}
        """

    assert places(headwater.run(workflow(sqlite, steps))) == {
        *[("k", "rows", 2), ("y > 0", "rows", 3), ("x < 9", "few", None), ("x + 1", "more", None)],
        *[("y * 2", "own", None), ("7", "own", None), ("k - 1", "out", None)],
    }
