"""`kind: sync`."""

import json
import textwrap
from datetime import UTC, datetime

import pytest

import headwater
from headwater import DefinitionError, HeadwaterError
from headwater.control.runs.requests import find_task
from headwater.control.runs.running import run_task
from headwater.control.runs.task import RunRequest
from headwater.control.workspace import open_workspace
from headwater.engine.sync.choosing import Chosen
from headwater.engine.sync.planning import by_position
from headwater.engine.sync.references import depths
from headwater.errors import BuildError
from headwater.spec.definitions import define
from headwater.spec.syncs import SyncTable
from headwater.sql.tables import Column, Table
from headwater.sql.types import TEXT
from tests.databases import on

SHOP = """
CREATE TABLE orders (id int PRIMARY KEY, code varchar(9) NOT NULL UNIQUE, qty int NOT NULL, seen int NOT NULL);
INSERT INTO orders VALUES (1, 'a', 10, 1), (2, 'b', 20, 2), (3, 'c', 30, 3);
CREATE TABLE notes (body varchar(20));
INSERT INTO notes VALUES ('hello')
"""


@pytest.fixture
def shop(new_database):
    made = new_database("sqlite")
    made.execute(SHOP)
    return made


@pytest.fixture
def sync(file):
    """Runs a sync with these fields, and gives its record whether it failed or not."""

    def run(source, target, fields="", ends=("", ""), **request):
        to = f"url: {target.url}" if hasattr(target, "url") else f"type: files\nroot: {target}"
        path = file(
            "sync.yaml",
            f"kind: sync\nname: shop\nsource: {{connection: a, {ends[0]}}}\ntarget: {{connection: b, {ends[1]}}}\n"
            f"{textwrap.dedent(fields)}\n---\nkind: connection\nname: a\nurl: {source.url}\n---\nkind: connection\nname: b\n{to}",
        )
        with open_workspace() as workspace:
            record = run_task(workspace, RunRequest(*find_task(workspace, path), **request)).record
        assert "unexpected" not in (record.error or ""), record.error
        return record

    return run


def steps(record, field="status"):
    return {step.name: getattr(step, field) for step in record.steps}


def own_tables(database):
    return database.tables() - {"_headwater_state"}


@on("postgresql")
def test_a_table_s_own_options_hold_over_those_for_all(sync, shop, database, sqlite):
    fields = """
        table_options: {properties: {fillfactor: 70, parallel_workers: 2}}
        include: ["*"]
        tables: [{name: notes, table_options: {properties: {fillfactor: 90}}}]
    """
    sync(shop, database, fields)

    assert database.query(
        "SELECT reloptions FROM pg_class WHERE relname IN ('notes', 'orders') ORDER BY relname"
    ) == [
        (["fillfactor=90", "parallel_workers=2"],),
        (["fillfactor=70", "parallel_workers=2"],),
    ]
    assert "a table of type sqlite takes no properties" in sync(shop, sqlite, fields).error


def test_columns_go_by_position_also_in_the_key_and_for_deleted_rows(sync, shop, sqlite):
    sqlite.execute("CREATE TABLE orders (no int PRIMARY KEY, id text, n int, at int)")
    fields = "deletes: mark\ntables: [{name: orders, match: position, cursor: seen}]"
    sync(shop, sqlite, fields)
    shop.execute("DELETE FROM orders WHERE id = 1; UPDATE orders SET qty = 21, seen = 4 WHERE id = 2")

    assert sync(shop, sqlite, fields).error is None

    assert sqlite.rows("orders") == [(1, "a", 10, 1, 1), (2, "b", 21, 4, 0), (3, "c", 30, 3, 0)]
    shop.execute("ALTER TABLE orders DROP qty")
    assert "the source has 3 columns and the target 4" in sync(shop, sqlite, fields).error


def test_a_whole_database_is_copied_and_follows_its_changes(sync, source, sqlite):
    source.execute(SHOP + "; CREATE VIEW big AS SELECT * FROM orders")
    assert steps(sync(source, sqlite), "rows_written") == {"notes": 1, "orders": 3}

    source.execute(
        "DELETE FROM orders WHERE id > 1; CREATE TABLE later (n int); INSERT INTO later VALUES (7)"
    )

    assert steps(sync(source, sqlite)) == dict.fromkeys(["later", "notes", "orders"], "SUCCESS")
    assert own_tables(sqlite) == {"later", "notes", "orders"}
    assert (sqlite.rows("orders"), sqlite.rows("later")) == ([(1, "a", 10, 1)], [(7,)])


@on("postgresql", "mariadb", "mysql")
def test_many_tables_load_side_by_side_on_few_connections(sync, sqlite, database):
    sqlite.execute(
        "".join(
            f"CREATE TABLE t{n} (id int PRIMARY KEY, seen int); INSERT INTO t{n} VALUES ({n}, 1);"
            for n in range(24)
        )
    )

    for fields in ("cursor: seen", "", "cursor: seen"):
        assert sync(sqlite, database, fields).error is None

    assert [database.rows(f"t{n}") for n in range(24)] == [[(n, 1)] for n in range(24)]


def test_tables_are_chosen_by_list_and_pattern_and_renamed(sync, shop, sqlite):
    shop.execute(
        'CREATE TABLE "Old.Items" (n int); CREATE TABLE old_tmp (n int); CREATE VIEW old_view AS SELECT 1 AS n'
    )
    fields = """
        parameters: {zone: {default: ods}}
        include: [old*]
        exclude: ["*_TMP", notes]
        views: true
        tables:
          - {name: NOTES, to: remarks, rename: {BODY: text}}
          - {name: orders, columns: [id, qty]}
        rename: {replace: [{pattern: '(?i)^old[._](.*)', by: '\\1_old'}], prefix: "${zone}_", letter_case: lower}
    """

    assert list(steps(sync(shop, sqlite, fields))) == ["notes", "orders", "Old.Items", "old_view"]

    assert own_tables(sqlite) == {"remarks", "ods_orders", "ods_items_old", "ods_view_old"}
    assert sqlite.query("SELECT text FROM remarks") == [("hello",)]
    assert sqlite.rows("ods_orders") == [(1, 10), (2, 20), (3, 30)]


@on("postgresql", fixture="source")
@on("mariadb")
def test_schemas_partitions_and_comments(sync, source, database):
    source.execute("""
        CREATE SCHEMA sales; CREATE TABLE elsewhere (n int);
        CREATE TABLE sales.days (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE sales.own (n int);
        CREATE TABLE sales.days_1 PARTITION OF sales.days DEFAULT; INSERT INTO sales.days VALUES (1);
        COMMENT ON TABLE sales.days IS '日子'; COMMENT ON COLUMN sales.days.id IS 'it''s the key'
    """)
    fields = "include: ['*']\ntables: [{name: own, comment: mine}]"
    sync(source, database, fields, ("schema: sales", ""))
    source.execute("ALTER TABLE sales.days ADD more text; COMMENT ON COLUMN sales.days.more IS 'new'")

    sync(source, database, fields, ("schema: sales", ""))

    here = "WHERE table_schema = DATABASE()"
    assert database.query(
        f"SELECT table_name, table_comment FROM information_schema.tables {here} ORDER BY 1"
    ) == [("days", "日子"), ("own", "mine")]
    assert database.query(
        f"SELECT column_comment FROM information_schema.columns {here} AND table_name = 'days' ORDER BY ordinal_position"
    ) == [("it's the key",), ("new",)]


def test_an_incremental_table_reads_what_changed_and_the_others_are_replaced(sync, shop, database):
    sync(shop, database, "cursor: seen\nlookback: 1")
    shop.execute("""
        UPDATE orders SET code = 'x' WHERE id = 2; UPDATE orders SET code = 'b', seen = 5 WHERE id = 3;
        UPDATE orders SET code = 'c' WHERE id = 2; UPDATE orders SET qty = 0 WHERE id = 1; INSERT INTO notes VALUES ('more')
    """)

    assert steps(sync(shop, database, "cursor: seen\nlookback: 1"), "rows_written") == {
        "notes": 2,
        "orders": 2,
    }

    assert database.rows("orders") == [(1, "a", 10, 1), (2, "c", 20, 2), (3, "b", 30, 5)]


def test_deleted_rows_are_found_before_a_new_row_takes_their_place(sync, shop, database):
    database.execute(
        "CREATE TABLE orders (id bigint PRIMARY KEY, code varchar(9) NOT NULL UNIQUE, qty int NOT NULL, seen int NOT NULL)"
    )
    fields = "cursor: seen\ndeletes: delete"
    sync(shop, database, fields)
    shop.execute("DELETE FROM orders WHERE id = 1; INSERT INTO orders VALUES (4, 'a', 40, 4)")

    assert sync(shop, database, fields).error is None

    assert database.rows("orders") == shop.rows("orders")


def test_deleted_rows_can_be_marked_and_come_back(sync, shop, database):
    fields = "cursor: seen\ndeletes: mark\nupdate_time_column: synced\ninclude: [orders]"
    sync(shop, database, "include: [orders]")
    sync(shop, database, fields)
    database.execute("UPDATE orders SET synced = NULL")
    shop.execute("DELETE FROM orders WHERE id = 1")

    def held():
        return database.query("SELECT id, qty, _deleted, synced IS NOT NULL FROM orders ORDER BY 1")

    sync(shop, database, fields)
    assert held() == [(1, 10, True, True), (2, 20, False, False), (3, 30, False, True)]

    database.execute("UPDATE orders SET synced = NULL")
    sync(shop, database, fields)
    assert held()[0] == (1, 10, True, False)

    shop.execute("INSERT INTO orders VALUES (1, 'a', 11, 9)")
    sync(shop, database, fields)
    assert held()[0] == (1, 11, False, True)


@on("postgresql", fixture="source")
@pytest.mark.parametrize(("deletes", "alive"), [("delete", "true"), ("mark", "NOT _deleted")])
def test_no_row_that_lives_is_taken_for_deleted_whatever_its_key(sync, source, database, deletes, alive):
    source.execute("""
        CREATE TABLE t (a varchar(5), b numeric, c timestamptz, d bytea, e uuid, seen int, PRIMARY KEY (a, c, d, e));
        INSERT INTO t SELECT a, 1.50, '2026-01-01 08:00:00.25+02', '\\x00ff', gen_random_uuid(), n
        FROM (VALUES ('sku', 1), ('SKU', 2), ('sku ', 3), ('', 4)) v(a, n)
    """)
    fields = f"cursor: seen\ndeletes: {deletes}"
    assert sync(source, database, fields).error is None
    source.execute("DELETE FROM t WHERE a = 'SKU'")

    assert sync(source, database, fields).error is None

    assert database.query(f"SELECT seen FROM t WHERE {alive} ORDER BY 1") == [(1,), (3,), (4,)]
    assert database.query("SELECT count(*), count(b) FROM t") == [(3, 3) if deletes == "delete" else (4, 4)]


@on("postgresql")
def test_a_target_that_pads_its_key_loses_no_row(sync, shop, database):
    database.execute("CREATE TABLE orders (id int, code char(9) PRIMARY KEY, qty int, seen int)")
    for _ in range(2):
        sync(shop, database, "tables: [{name: orders, key: [code], cursor: seen, deletes: delete}]")

    assert database.query("SELECT id FROM orders ORDER BY 1") == [(1,), (2,), (3,)]


def test_keys_that_differ_by_a_last_space_are_two_where_char_does_not_pad(sync, shop, sqlite):
    shop.execute("INSERT INTO orders VALUES (4, 'a ', 40, 4)")
    sqlite.execute("CREATE TABLE orders (id int, code char(9) PRIMARY KEY, qty int, seen int)")
    fields = "tables: [{name: orders, key: [code], cursor: seen, deletes: delete}]"
    sync(shop, sqlite, fields)
    shop.execute("DELETE FROM orders WHERE id = 4")

    sync(shop, sqlite, fields)

    assert sqlite.query("SELECT id FROM orders ORDER BY 1") == [(1,), (2,), (3,)]


def test_a_new_column_is_added_and_filled_for_old_rows_too_and_a_dropped_one_stays(sync, shop, database):
    sync(shop, database, "cursor: seen")
    shop.execute(
        "ALTER TABLE orders ADD tier int DEFAULT 5; ALTER TABLE orders DROP qty; INSERT INTO orders VALUES (4, 'd', 4, 6)"
    )

    assert sync(shop, database, "cursor: seen").error is None

    assert database.query("SELECT id, qty, tier FROM orders ORDER BY 1") == [
        (1, 10, 5),
        (2, 20, 5),
        (3, 30, 5),
        (4, None, 6),
    ]


def test_a_new_column_can_be_ignored_or_stop_its_table(sync, shop, sqlite):
    sync(shop, sqlite)
    shop.execute("ALTER TABLE orders ADD tier int; DELETE FROM orders WHERE id > 1")

    stopped = sync(shop, sqlite, "new_columns: stop")
    assert (
        stopped.error == 'table orders: the target lacks the source\'s column "tier", and new_columns is stop'
    )
    assert len(sqlite.rows("orders")) == 3

    sync(shop, sqlite, "new_columns: ignore")
    assert sqlite.rows("orders") == [(1, "a", 10, 1)]


def test_the_update_time_is_stamped_and_traced(sync, shop, sqlite, tmp_path):
    before = datetime.now(UTC).replace(microsecond=0)

    record = sync(
        shop,
        sqlite,
        "update_time_column: at\ntables: [{name: orders, load: upsert, deletes: delete}]",
        events=tmp_path / "e",
    )

    assert all(datetime.fromisoformat(at) >= before for (at,) in sqlite.query("SELECT at FROM orders"))
    lineage = record.steps[0].lineage
    assert lineage.status == "COMPLETE"
    edges = {(e.source_column, e.target_column, e.subtype) for e in lineage.columns}
    assert {edge for edge in edges if edge[1] in ("qty", "at")} == {
        ("qty", "qty", "IDENTITY"),
        ("id", "qty", "FILTER"),
        ("id", "at", "FILTER"),
        (None, "at", "CONSTANT"),
    }
    assert [
        (e["eventType"], e["job"]["name"]) for e in map(json.loads, (tmp_path / "e").read_text().splitlines())
    ] == [("START", "shop.orders"), ("COMPLETE", "shop.orders")]


def test_a_table_with_no_key_is_appended_once_and_never_onto_older_rows(sync, shop, sqlite):
    shop.execute("CREATE TABLE log (seen int); INSERT INTO log VALUES (1), (1)")
    fields = "tables: [{name: log, cursor: seen}]"
    sync(shop, sqlite, "include: [log]")
    assert "would repeat; name a key, or empty the target" in sync(shop, sqlite, fields).error

    sqlite.execute("DELETE FROM log")
    sync(shop, sqlite, fields)
    shop.execute("INSERT INTO log VALUES (1), (2)")
    sync(shop, sqlite, fields)

    assert sqlite.rows("log") == [(1,), (1,), (1,), (2,)]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("{name: note}", 'table note: the source has no such table. Did you mean "notes"?'),
        (
            "{name: notes, load: upsert}",
            "load: upsert finds rows by their key, and it has no key; name one with key",
        ),
        ("{name: notes, cursor: sen}", 'no column "sen"'),
        ("{name: notes, key: [id]}", 'no column "id" in the source'),
        ("{name: notes, to: _headwater_state}", "are kept for Headwater's own tables"),
    ],
)
def test_one_table_s_failure_stops_no_other(sync, shop, sqlite, table, message):
    record = sync(shop, sqlite, f"tables: [{table}, {{name: orders}}]")

    assert message in record.error
    assert (record.status, [step.status for step in record.steps]) == (
        "BUILD_FAIL",
        ["BUILD_FAIL", "SUCCESS"],
    )


def test_two_tables_never_share_a_target(sync, shop, sqlite):
    record = sync(shop, sqlite, "rename: {replace: [{pattern: '.+', by: one}]}")

    assert 'table notes: table "orders" would go into "one" too' in record.error
    assert set(steps(record).values()) == {"BUILD_FAIL"}


@on("postgresql", "duckdb")
def test_within_one_schema_no_source_is_overwritten_and_no_copy_copied(sync, database):
    database.execute(SHOP)
    assert "would be written over the source's own table" in sync(database, database).error

    for _ in range(2):
        assert sync(database, database, "rename: {prefix: old_}").error is None

    assert own_tables(database) == {"notes", "orders", "old_notes", "old_orders"}


def test_with_create_off_only_existing_tables_are_filled(sync, shop, sqlite):
    sqlite.execute("CREATE TABLE notes (body text)")

    record = sync(shop, sqlite, ends=("", "create: false"))

    assert record.error == 'table orders: the target has no table "orders", and create is off'
    assert sqlite.rows("notes") == [("hello",)]


def test_a_folder_gets_a_file_for_each_table(sync, shop, tmp_path):
    assert sync(shop, tmp_path, "cursor: seen", ("", "schema: out, format: csv")).error is None

    assert (tmp_path / "out/notes.csv").read_text() == "body\nhello\n"
    assert (tmp_path / "out/orders.csv").read_text().count("\n") == 4


def test_one_table_can_be_run_alone(sync, shop, sqlite):
    assert steps(sync(shop, sqlite, step="notes")) == {"notes": "SUCCESS"}
    assert 'it has no table "note". Did you mean "notes"?' in sync(shop, sqlite, step="note").error


def test_a_source_that_cannot_be_listed_fails_the_run_and_names_the_line(sync, shop, sqlite):
    record = sync(shop, sqlite, ends=("schema: nowhere", ""))

    assert 'sync.yaml:3: no schema "nowhere"' in record.error


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("tables: [{name: a}, {name: a}]", 'table a: table "a" is listed twice'),
        ("tables: [{name: a, load: incremental}]", "an incremental load needs a cursor"),
        ("tables: [{name: a, load: full, cursor: b}]", "load: full reads all rows, so it takes no cursor"),
        ("tables: []", "choose a table; or leave tables out"),
        ("lookback: 1h", "lookback goes with a cursor"),
        ("rename: {replace: [{pattern: '('}]}", "this is no regular expression"),
        ("rename: {replace: [{pattern: a, by: '\\2'}]}", "this cannot replace a match"),
        ("rename: {prefix: '${zone}'}", 'no parameter "zone"'),
    ],
)
def test_a_wrong_definition_is_refused_with_its_line(sync, shop, sqlite, fields, message):
    with pytest.raises(DefinitionError, match="sync.yaml:5: ") as refusal:
        sync(shop, sqlite, fields)

    assert message in str(refusal.value)


def test_the_python_api_runs_it_and_raises_its_first_failure(sync, shop, sqlite, tmp_path):
    sync(shop, sqlite, "tables: [{name: gone}]")

    with pytest.raises(HeadwaterError, match="table gone"):
        headwater.run(tmp_path / "sync.yaml")


@pytest.mark.parametrize(("deletes", "alive"), [("delete", "true"), ("mark", "NOT _deleted")])
def test_a_row_that_the_cursor_has_passed_is_loaded_if_the_target_lacks_it(
    sync, shop, sqlite, deletes, alive
):
    def after(change):
        shop.execute(change)
        written = steps(
            sync(shop, sqlite, f"include: [orders]\ncursor: seen\ndeletes: {deletes}"), "rows_written"
        )
        return written["orders"], [
            n for (n,) in sqlite.query(f"SELECT id FROM orders WHERE {alive} ORDER BY 1")
        ]

    after("")
    assert after("UPDATE orders SET id = 7 WHERE id = 1") == (3, [2, 3, 7])
    assert after("CREATE TABLE kept AS SELECT * FROM orders; DELETE FROM orders") == (3, [])
    assert after("INSERT INTO orders SELECT * FROM kept") == (3, [2, 3, 7])
    assert after("") == (1, [2, 3, 7])


@on("postgresql", "mysql", "sqlite", fixture="source")
def test_missed_rows_are_found_by_a_time_and_past_the_limit(sync, source, sqlite, monkeypatch):
    source.execute("""
        CREATE TABLE t (id int PRIMARY KEY, seen timestamp(3));
        INSERT INTO t VALUES (1, '2026-01-01 08:00:00.25'), (2, '2026-01-02 08:00:00'), (3, '2026-01-03 08:00:00')
    """)
    fields = "cursor: seen\nlookback: 1h\ndeletes: delete"
    sync(source, sqlite, fields)
    for most, written in ((1, 2), (0, 3)):
        monkeypatch.setattr("headwater.engine.transfer.cursor.MOST_MISSED", most)
        sqlite.execute("DELETE FROM t WHERE id = 1")

        assert steps(sync(source, sqlite, fields), "rows_written") == {"t": written}
        assert len(sqlite.rows("t")) == 3


FAMILY = """
CREATE TABLE users (id int PRIMARY KEY, name varchar(9) UNIQUE, seen int);
CREATE TABLE orders (id int PRIMARY KEY, up int, seen int, FOREIGN KEY (up) REFERENCES users (id));
CREATE TABLE items (id int PRIMARY KEY, up int, seen int, FOREIGN KEY (up) REFERENCES orders (id));
"""
MEMBERS = """
INSERT INTO users VALUES (1, 'a', 1), (2, 'b', 1); INSERT INTO orders VALUES (1, 1, 1), (2, 1, 1);
INSERT INTO items VALUES (1, 1, 1), (2, 2, 1)
"""


@on("postgresql", "mariadb", "mysql", "sqlite")
@pytest.mark.parametrize("fields", ["", "cursor: seen\ndeletes: delete"], ids=["full", "incremental"])
def test_tables_that_refer_to_each_other_in_the_target_follow_in_one_run(
    sync, new_database, database, fields
):
    shop = new_database("sqlite")
    shop.execute(FAMILY + MEMBERS)
    database.execute(FAMILY.rstrip(";\n"))
    assert sync(shop, database, fields).error is None
    shop.execute("""
        INSERT INTO users VALUES (3, 'c', 2); INSERT INTO orders VALUES (3, 3, 2); INSERT INTO items VALUES (3, 3, 2);
        UPDATE orders SET up = 3, seen = 2 WHERE id = 2;
        DELETE FROM items WHERE id = 1; DELETE FROM orders WHERE id = 1; DELETE FROM users WHERE id = 1
    """)

    assert sync(shop, database, fields).error is None

    assert all(database.rows(table) == shop.rows(table) for table in ("users", "orders", "items"))


def test_a_parent_whose_new_row_takes_a_deleted_one_s_value_succeeds_in_the_next_run(
    sync, new_database, sqlite
):
    shop = new_database("sqlite")
    for database in (shop, sqlite):
        database.execute(FAMILY + MEMBERS)
    shop.execute("UPDATE users SET id = 9 WHERE id = 2")

    assert "so no row is added or updated" in sync(shop, sqlite).error
    assert sync(shop, sqlite).error is None

    assert sqlite.rows("users") == [(1, "a", 1), (9, "b", 1)]


def test_tables_in_a_circle_are_ordered_too():
    parents = {"a": {"b"}, "b": {"a", "top"}, "below": {"a", "top"}, "top": set()}

    assert depths(parents) == {"top": 0, "b": 1, "a": 2, "below": 3}


def test_columns_that_doris_has_put_key_first_are_not_matched_by_position():
    sync = define(
        {"kind": "sync", "name": "s", "source": {"connection": "a"}, "target": {"connection": "b"}}
    ).resource
    doris = define({"kind": "connection", "name": "b", "type": "doris", "database": "d"}).resource
    table, held = Chosen(sync, SyncTable(name="t"), "t"), Table((Column("id", TEXT), Column("v", TEXT)))

    assert by_position(table, ["no", "v"], held, doris).own.rename == {"no": "id", "v": "v"}
    with pytest.raises(BuildError, match="match them by name"):
        by_position(table, ["v", "id"], held, doris)
