import re

import pytest

import headwater
from headwater import BuildError, DefinitionError, DirtyLimitExceeded, HeadwaterError, copy
from headwater.connectors.sqlite.writer import SqliteWriter
from tests.databases import SERVERS, on

SALES = """
CREATE TABLE sales (id int PRIMARY KEY, day int, amount int CHECK (amount >= 0));
INSERT INTO sales VALUES (1, 1, 10), (2, 2, 20), (3, 2, 30), (4, NULL, 40)"""
OLD = [(1, 1, 10), (2, 2, 20), (3, 2, 30), (4, None, 40)]


def overwrite(rows, database, where="day = 2", **options):
    return copy(rows, database.url, to="sales", mode="overwrite", where=where, **options)


def test_a_day_can_be_run_again(database, csv):
    database.execute(SALES)
    rows = csv("id,day,amount\n2,2,21\n5,2,50\n6,2,-1\n")

    for _ in range(2):
        run = overwrite(rows, database, "day = 2 OR day = 7 -- a comment", max_dirty=1)

        assert database.rows("sales") == [(1, 1, 10), (2, 2, 21), (4, None, 40), (5, 2, 50)]
        assert (run.rows_written, run.dirty_rows) == (2, 1)
    overwrite(csv("id,day,amount\n"), database)
    assert database.rows("sales") == [(1, 1, 10), (4, None, 40)]


def test_a_failure_keeps_the_old_rows(database, csv):
    database.execute(SALES)

    with pytest.raises(DirtyLimitExceeded, match="line 3"):
        overwrite(csv("id,day,amount\n2,2,21\n1,2,11\n"), database, batch_rows=1)
    with pytest.raises(HeadwaterError, match="does not hold for 2 of the 3 rows"):
        overwrite(csv("id,day,amount\n2,2,21\n5,3,50\n6,,60\n"), database)
    with pytest.raises(HeadwaterError, match="dya") as failure:
        overwrite(csv("id,day,amount\n2,2,21\n"), database, "dya = 2")

    assert failure.value.path[-2:] == ("target", "where")
    assert database.rows("sales") == OLD


def test_a_missing_table_is_made_only_for_rows_that_match(database, csv):
    with pytest.raises(HeadwaterError, match="does not hold for 1 of the 1 rows"):
        overwrite(csv("id,day\n1,3\n"), database)
    assert database.tables() == set()

    overwrite(csv("id,day\n1,2\n"), database, "sales.day = 2")
    assert database.rows("sales") == [(1, 2)]


def test_a_parameter_stays_text_in_a_dataflow(database, workflow):
    shop = "x' OR 'a' = 'a'; -- \\ %s ? ${shop}"
    database.execute(
        "CREATE TABLE staged (shop varchar(99), n int); CREATE TABLE sales (shop varchar(99), n int)"
    )
    database.insert("staged", [(shop, 2)])
    database.insert("sales", [("other", 0), (shop, 1)])
    steps = """
        parameters: {shop: {type: text}}
        steps:
          - name: day
            type: dataflow
            nodes:
              - {name: rows, type: read, source: {connection: db, table: staged}}
              - name: out
                type: write
                input: rows
                target: {connection: db, table: sales, mode: overwrite, where: "shop = ${shop} AND shop = '${shop}'"}
        """

    run = headwater.run(workflow(database, steps), {"shop": shop})

    assert database.rows("sales", "n") == [("other", 0), (shop, 2)]
    edges = [edge for edge in run.steps[0].lineage.columns if edge.target_column == "n"]
    assert {
        (re.split("[./]", edge.source_table)[-1], edge.source_column, edge.subtype) for edge in edges
    } == {
        ("staged", "n", "IDENTITY"),
        ("sales", "shop", "FILTER"),
    }


@on(*SERVERS)
def test_rows_that_pass_through_unseen_are_held_to_the_condition(database, new_database):
    origin = new_database("postgresql")
    origin.execute(SALES)
    database.execute(SALES + "; UPDATE sales SET amount = 0; DELETE FROM sales WHERE id = 4")

    with pytest.raises(HeadwaterError, match="does not hold for 1 of the 3 rows"):
        overwrite(origin.url, database, query="SELECT * FROM sales WHERE id > 1")
    overwrite(origin.url, database, query="SELECT * FROM sales WHERE day = 2")

    assert database.rows("sales") == [(1, 1, 0), (2, 2, 20), (3, 2, 30)]


@on(*SERVERS, "sqlite")
def test_no_row_outside_the_condition_is_deleted_or_orphaned(database, csv):
    tree = "(id int PRIMARY KEY, day int, up int, FOREIGN KEY (up) REFERENCES {0} (id) {1}); INSERT INTO {0} VALUES (1, 2, NULL), (2, 1, 1)"
    database.execute(
        f"{SALES}; CREATE TABLE items (sale int, FOREIGN KEY (sale) REFERENCES sales (id) ON DELETE CASCADE);"
        f"CREATE TABLE falling {tree.format('falling', 'ON DELETE CASCADE')}; CREATE TABLE held {tree.format('held', '')}"
    )
    options = {"mode": "overwrite", "where": "day = 2"}

    with pytest.raises(BuildError, match='would also change table "items"'):
        overwrite(csv("id,day\n2,2\n"), database)
    with pytest.raises(BuildError, match="foreign key to itself that cascades"):
        copy(csv("id,day\n1,2\n"), database.url, to="falling", **options)
    with pytest.raises(HeadwaterError, match=r"(?i)foreign key"):
        copy(csv("id,day\n3,2\n"), database.url, to="held", **options)

    assert database.rows("falling") == database.rows("held") == [(1, 2, None), (2, 1, 1)]
    database.execute("DELETE FROM held WHERE id = 2")
    copy(csv("id,day,up\n3,2,\n4,2,3\n"), database.url, to="held", **options)
    assert database.rows("held") == [(3, 2, None), (4, 2, 3)]


def test_a_writer_that_knows_no_condition_is_not_asked_to_replace(sqlite, csv, monkeypatch):
    sqlite.execute(SALES)
    monkeypatch.delattr(SqliteWriter, "count_matching")

    with pytest.raises(BuildError, match="cannot take mode overwrite"):
        overwrite(csv("id,day\n2,2\n"), sqlite)


def test_a_source_without_columns_is_not_passed_over(sqlite, file):
    sqlite.execute(SALES)

    with pytest.raises(BuildError, match="the source is empty"):
        overwrite(file("day.jsonl", ""), sqlite)


def test_an_incremental_append_does_not_trust_its_checkpoint_afterwards(sqlite, csv):
    rows = csv("id,day\n1,1\n")
    copy(rows, sqlite.url, to="sales", cursor="day")
    overwrite(csv("id,day\n2,2\n"), sqlite)

    with pytest.raises(BuildError, match="were replaced since"):
        copy(rows, sqlite.url, to="sales", cursor="day")


@pytest.mark.parametrize(
    "where", ["day = 2) OR (1 = 1", "day = 2; DELETE FROM sales", "-- day", "WHERE day = 2"]
)
def test_the_condition_is_one_expression(sqlite, csv, where):
    with pytest.raises(BuildError, match="expected one condition"):
        overwrite(csv("id,day\n2,2\n"), sqlite, where)


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("sqlite:///t.db", {"mode": "overwrite"}, "needs where"),
        ("sqlite:///t.db", {"mode": "replace", "where": "id = 1"}, "where goes with mode overwrite"),
        ("sqlite:///t.db", {"mode": "overwrite", "where": "id = 1", "cursor": "id"}, "cannot overwrite"),
        ("sqlite:///t.db", {"marker": "op"}, "marker goes with mode merge"),
        ("out.csv", {"mode": "overwrite", "where": "id = 1"}, "a file takes mode append or replace"),
        ("out.csv", {"mode": "merge"}, "a file takes mode append or replace"),
        ("out.csv", {"after": "SELECT 1"}, "a file runs no SQL"),
    ],
)
def test_options_that_do_not_go_together(csv, target, options, message):
    with pytest.raises(DefinitionError, match=message):
        copy(csv("id\n1\n"), target, **options)
