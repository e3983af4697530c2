import pytest

import headwater
from headwater import BuildError, DirtyLimitExceeded, HeadwaterError, copy
from tests.databases import EMBEDDED, MYSQLS, SERVERS, on

TABLES = "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1); CREATE TABLE log (what varchar(99), n int)"
COUNT = "INSERT INTO log SELECT '{}', count(*) FROM t"


def test_statements_run_once_around_a_new_tables_rows_with_parameters_and_lineage(database, workflow, file):
    database.execute("CREATE TABLE log (what varchar(99), n int)")
    file("rows.csv", "id\n5\n7\n")
    text = "it's; \\ %s ? ${text} $$"
    steps = """
        parameters: {text: {type: text}}
        steps:
          - name: load
            type: dataflow
            nodes:
              - {name: rows, type: read, source: {connection: here, path: rows.csv}}
              - name: out
                type: write
                input: rows
                target:
                  connection: db
                  table: t
                  before: INSERT INTO log SELECT ${text}, count(*) FROM t
                  after: |
                    INSERT INTO log SELECT 'sum ${text}', sum(id) FROM t; -- ;
                    DELETE FROM t WHERE id = 5;
        """

    run = headwater.run(workflow(database, steps), {"text": text})

    assert (database.rows("log", "n"), database.rows("t")) == ([(text, 0), (f"sum {text}", 12)], [(7,)])
    lineage = run.steps[0].lineage
    assert (run.rows_written, lineage.status) == (2, "COMPLETE")
    edges = {(e.source_table, e.source_column, e.target_column, e.subtype) for e in lineage.columns}
    (written,) = [table for table in lineage.targets if table.endswith((".t", "/t"))]
    assert (written, "id", "n", "AGGREGATION") in edges


def test_any_failure_undoes_the_statements_and_the_rows(database, csv):
    database.execute(TABLES)
    around = {"before": "DELETE FROM t; " + COUNT.format("before"), "after": COUNT.format("after")}

    with pytest.raises(DirtyLimitExceeded, match="line 3"):
        copy(csv("id\n2\n2\n"), database.url, to="t", batch_rows=1, **around)
    for field in around:
        with pytest.raises(
            HeadwaterError, match=rf"{field}: statement \d, on line 2 of the SQL: .*nowhere"
        ) as failure:
            copy(
                csv("id\n2\n"),
                database.url,
                to="t",
                **around | {field: around[field] + ";\nDELETE FROM nowhere"},
            )
        assert failure.value.path[-2:] == ("target", field)
    with pytest.raises(HeadwaterError, match="nowhere"):
        copy(csv("id\n2\n"), database.url, to="fresh", after="DELETE FROM nowhere")

    assert (database.rows("t"), database.rows("log"), database.tables()) == ([(1,)], [], {"t", "log"})


def test_statements_outlast_a_refused_batch_and_run_for_no_rows_too(database, csv):
    database.execute(TABLES)
    around = {"before": COUNT.format("before"), "after": COUNT.format("after")}

    copy(csv("id\n1\n2\n"), database.url, to="t", max_dirty=1, **around)
    copy(csv("id\n"), database.url, to="t", mode="replace", **around)

    assert database.rows("log", "1, 2") == [("after", 0), ("after", 2), ("before", 1), ("before", 2)]


def test_the_source_can_be_dropped_and_the_target_indexed_afterwards(database):
    database.execute("CREATE TABLE staged (id int); INSERT INTO staged VALUES (1)")

    copy(
        database.url,
        database.url,
        table="staged",
        to="t",
        after="DROP TABLE staged; CREATE INDEX by_id ON t (id)",
    )

    assert (database.rows("t"), database.tables()) == ([(1,)], {"t"})


@on(*SERVERS)
def test_a_statement_that_would_lock_the_source_is_refused(database):
    database.execute(f"{TABLES}; CREATE TABLE staged (id int); INSERT INTO staged VALUES (2)")
    source = {"query": "SELECT t.id FROM staged AS t", "to": "t"}

    with pytest.raises(BuildError, match=r"line 1 would lock .*staged, which the source reads"):
        copy(database.url, database.url, before="TRUNCATE TABLE staged", **source)
    copy(database.url, database.url, before="TRUNCATE TABLE t", **source)

    assert database.rows("t") == [(2,)]


@on("postgresql", *EMBEDDED)
def test_ddl_is_undone_too(database, csv):
    database.execute(TABLES)

    with pytest.raises(HeadwaterError, match="nowhere"):
        copy(
            csv("id\n2\n"),
            database.url,
            to="t",
            before="DROP TABLE log",
            after="CREATE TABLE a (n int); DROP TABLE nowhere",
        )

    assert (database.rows("t"), database.tables()) == ([(1,)], {"t", "log"})


@on("postgresql")
def test_a_column_cannot_change_its_type_under_the_load(database, csv):
    database.execute(TABLES)

    with pytest.raises(HeadwaterError, match='changed column "id" of the target'):
        copy(csv("id\n2\n"), database.url, to="t", before="ALTER TABLE t ALTER id TYPE real")
    copy(
        csv("id\n2\n"), database.url, to="t", before="DROP TABLE t; CREATE TABLE t (n int DEFAULT 5, id int)"
    )

    assert database.rows("t") == [(5, 2)]


@on(*MYSQLS)
def test_ddl_before_commits_only_what_precedes_it(database, csv):
    database.execute(TABLES)

    with pytest.raises(DirtyLimitExceeded):
        copy(
            csv("id\n2\nx\n"),
            database.url,
            to="t",
            batch_rows=1,
            before=f"{COUNT.format('kept')}; CREATE TABLE a (n int); DELETE FROM t",
        )

    assert (database.rows("t"), database.rows("log")) == ([(1,)], [("kept", 1)])


@on(*MYSQLS)
def test_ddl_after_fails_with_the_rows_and_their_checkpoint_committed(database, csv):
    rows = csv("id\n1\n2\n")

    with pytest.raises(HeadwaterError, match=r"statement 2.*The rows were committed before it"):
        copy(rows, database.url, to="t", cursor="id", after="UPDATE t SET id = -id; DROP TABLE nowhere")
    copy(rows, database.url, to="t", cursor="id")

    assert database.rows("t") == [(-2,), (-1,)]


@on(*MYSQLS)
def test_a_procedure_cannot_drop_the_rows_unseen(database, csv):
    database.execute(f"{TABLES}; CREATE PROCEDURE undoing() BEGIN ROLLBACK; START TRANSACTION; END")

    with pytest.raises(HeadwaterError, match="statement 1 ended the write's transaction"):
        copy(csv("id\n2\n"), database.url, to="t", after="CALL undoing()")


@pytest.mark.parametrize("statement", ["COMMIT", "/* undo */ rollback", "BEGIN", "END"])
def test_statements_cannot_end_the_transaction(sqlite, csv, statement):
    with pytest.raises(BuildError, match="on line 2 cannot run here"):
        copy(csv("id\n2\n"), sqlite.url, to="t", after=f"SELECT 1;\n{statement}")


def test_the_command_takes_them_as_written(sqlite, csv, command):
    sqlite.execute(TABLES)
    around = ["--before", COUNT.format("${a}"), "--after", COUNT.format("after")]

    merged = command(
        "copy", csv("id,op\n2,added\n"), sqlite.url, "--to", "t", "--mode", "merge", "--marker", "op", *around
    )
    overwritten = command(
        "copy", csv("id\n3\n"), sqlite.url, "--to", "t", "--mode", "overwrite", "--where", "id > 1"
    )

    assert (merged.returncode, overwritten.returncode) == (0, 0)
    assert (sqlite.rows("log"), sqlite.rows("t")) == ([("${a}", 1), ("after", 2)], [(1,), (3,)])
