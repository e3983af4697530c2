import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import headwater
from headwater import BuildError, DefinitionError, DirtyLimitExceeded, copy, dirty_rows
from headwater.engine.transfer.markers import in_order
from tests.databases import MYSQLS, SERVERS, on

STOCK = """
CREATE TABLE stock (id int PRIMARY KEY, n int NOT NULL CHECK (n >= 0), note varchar(9) DEFAULT 'new');
INSERT INTO stock VALUES (1, 10, 'old'), (2, 20, 'old'), (3, 30, 'old'), (4, 40, 'old')"""
OLD = [(1, 10, "old"), (2, 20, "old"), (3, 30, "old"), (4, 40, "old")]


def merge(rows, database, to="stock", **options):
    return copy(rows, database.url, to=to, mode="merge", **options)


def test_rows_are_inserted_updated_and_deleted_and_can_be_again(database, csv):
    database.execute(STOCK)
    rows = csv("id,change,n\n1,same,junk\n2,changed,21\n3,removed,\n5,added,50\n9,removed,junk\n")

    for written in (3, 2):
        run = merge(rows, database)

        assert database.rows("stock") == [(1, 10, "old"), (2, 21, "old"), (4, 40, "old"), (5, 50, "new")]
        assert (run.rows_read, run.rows_written) == (5, written)
    assert merge(csv("id,change,n\n"), database).rows_written == 0
    edges = [edge for edge in run.steps[0].lineage.columns if edge.target_column == "n"]
    assert {(edge.source_column, edge.role, edge.subtype) for edge in edges} == {
        ("n", "DIRECT", "IDENTITY"),
        ("change", "INDIRECT", "FILTER"),
    }


@pytest.mark.parametrize("batch_rows", [1, 3, 1000])
def test_the_rows_of_one_key_are_applied_in_order(database, csv, batch_rows):
    database.execute(STOCK)
    rows = """id,n,change
1,,removed
2,21,changed
5,50,added
1,11,added
2,,removed
5,51,changed
6,60,added
3,31,changed
6,,removed
3,,removed
3,32,added
3,33,changed
"""

    merge(csv(rows), database, batch_rows=batch_rows)

    assert database.rows("stock") == [(1, 11, "new"), (3, 33, "new"), (4, 40, "old"), (5, 51, "new")]


@given(st.lists(st.tuples(st.integers(0, 3), st.booleans()), max_size=20))
def test_no_row_overtakes_one_of_its_key_and_no_write_overtakes_a_delete(rows):
    keys, deleted = np.array([key for key, _ in rows], int), np.array([gone for _, gone in rows], bool)

    parts = list(in_order(deleted, keys))

    order = [int(position) for at, _ in parts for position in at]
    assert sorted(order) == list(range(len(rows)))
    assert all((deleted[at] == deletes).all() for at, deletes in parts)
    overtakes = [(first, then) for n, first in enumerate(order) for then in order[n:] if first > then]
    assert all(keys[first] != keys[then] and deleted[first] for first, then in overtakes)


def test_dirty_rows_are_set_aside_or_undo_everything(database, csv):
    database.execute(
        f"{STOCK}; CREATE TABLE held (id int, FOREIGN KEY (id) REFERENCES stock (id)); INSERT INTO held VALUES (4)"
    )
    rows = csv(
        "id,n,change\n1,,removed\n2,21,Changed\n2,22,\n,1,removed\n,1,added\n3,,changed\n4,,removed\n5,-1,added\n6,60,added\n3,,removed\n"
    )

    with pytest.raises(DirtyLimitExceeded, match="line 9"):
        merge(rows, database, max_dirty=6, batch_rows=2)
    assert database.rows("stock") == OLD

    run = merge(rows, database, max_dirty=7)
    assert database.rows("stock") == [(2, 20, "old"), (4, 40, "old"), (6, 60, "new")]
    found = list(dirty_rows(run.run_id))
    markers = 'not one of the markers "added", "changed", "removed", "same"'
    assert [row["place"] for row in found] == [f"line {n}" for n in range(3, 10)]
    assert [(row["column"], row["cause"]) for row in found[:5]] == [
        ("change", f'"Changed" is {markers}'),
        ("change", f"is NULL, {markers}"),
        ("id", "is NULL, and a key cannot be"),
        ("id", "is NULL, and a key cannot be"),
        ("n", "is NULL, and the column needs a value"),
    ]
    assert found[5]["values"] == {"id": "4", "n": None, "change": "removed"}


def test_a_dataflow_names_its_own_marker_and_makes_the_table_without_it(database, workflow):
    database.execute(
        "CREATE TABLE log (shop varchar(9), op int, id int, n int);"
        "INSERT INTO log VALUES ('a', 1, 1, 10), ('b', 1, 1, 20), ('a', 1, 2, 30), ('a', 2, 2, 31), ('a', 0, 1, NULL), ('B', 0, 1, NULL)"
    )
    steps = """
        steps:
          - name: apply
            type: dataflow
            nodes:
              - {name: rows, type: read, source: {connection: db, table: log}}
              - name: out
                type: write
                input: rows
                target:
                  connection: db
                  table: s
                  mode: merge
                  key: [id, shop]
                  marker: {column: OP, insert: [1], update: [2], delete: [0]}
        """

    run = headwater.run(workflow(database, steps))

    assert database.rows("s") == [("a", 2, 31), ("b", 1, 20)]
    edges = {(edge.source_column, edge.target_column, edge.subtype) for edge in run.steps[0].lineage.columns}
    assert {edge for edge in edges if "op" in edge} == {
        ("op", name, "FILTER") for name in ("shop", "id", "n")
    }


@on(*SERVERS, "sqlite")
def test_a_child_moves_before_its_old_parent_goes(database, csv):
    database.execute(
        "CREATE TABLE tree (id int PRIMARY KEY, up int, FOREIGN KEY (up) REFERENCES tree (id) ON DELETE CASCADE);"
        "INSERT INTO tree VALUES (1, NULL), (2, NULL), (3, 1), (4, 3), (5, 1)"
    )

    merge(csv("id,up,change\n3,2,changed\n1,,removed\n"), database, to="tree")

    assert database.rows("tree") == [(2, None), (3, 2), (4, 3)]


@on(*MYSQLS)
def test_a_delete_tells_keys_apart_as_an_update_does(database, csv):
    database.execute("CREATE TABLE t (sku varchar(9) PRIMARY KEY); INSERT INTO t VALUES ('a'), ('b')")

    copy(
        csv("sku,change\nA,removed\nb,removed\n"),
        database.server.url(""),
        to=f"{database.name}.t",
        mode="merge",
    )

    assert database.rows("t") == [("a",)]


def test_a_log_of_changes_is_followed_by_its_cursor(sqlite, file):
    log = "seq,id,change\n1,1,added\n2,2,added\n3,1,removed\n"
    merge(file("log.csv", log), sqlite, key="id", cursor="seq")

    run = merge(file("log.csv", log + "4,1,added\n5,2,removed\n"), sqlite, key="id", cursor="seq")

    assert (sqlite.rows("stock"), run.rows_written) == ([(4, 1)], 2)


def test_what_a_merge_lacks_is_named(sqlite, csv, workflow):
    with pytest.raises(BuildError, match='no column "change". Did you mean "changes"'):
        merge(csv("id,changes\n1,added\n"), sqlite, key="id")
    with pytest.raises(BuildError, match="mode merge needs a key"):
        merge(csv("id,op\n1,added\n"), sqlite, marker="op")
    target = "{connection: db, table: t, mode: merge, marker: {delete: [changed]}}"
    with pytest.raises(DefinitionError, match='"changed" cannot mean both update and delete'):
        headwater.run(
            workflow(
                sqlite,
                f"steps: [{{name: a, type: copy, source: {{connection: db, table: s}}, target: {target}}}]",
            )
        )
