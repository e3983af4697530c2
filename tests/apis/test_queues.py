"""Queues: APIs fill them, and tasks read them."""

import json
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

import headwater
from headwater.connectors.queues.marks import alike_until, mark_of
from headwater.control.access.actors import local_actor
from headwater.control.apis.recording import prune
from headwater.control.lifecycle.in_force import find_connection
from headwater.control.workspace import open_workspace
from headwater.errors import HeadwaterError
from headwater.store.apis import queues
from headwater.store.backups import leftovers
from tests.apis.posting import EVERY_TYPE, FIELDS, INBOX, ids, post, receiver, rows
from tests.apis.rig import briefly_on, running_service


@pytest.fixture
def inbox(rig):
    rig.apply(INBOX)
    rig.publish(receiver(connection="inbox"))
    return rig


@pytest.fixture
def days_pass(monkeypatch):
    def prune_after(days):
        with monkeypatch.context() as patch, open_workspace() as workspace:
            patch.setattr(
                "headwater.control.apis.queues.clock", lambda _: datetime.now(UTC) + timedelta(days=days)
            )
            while prune(workspace):
                pass

    return prune_after


def consume(database, to="orders", connection="inbox", columns=None, **queue):
    options = {"queue": queue} | ({"columns": columns} if columns else {})
    return headwater.copy(connection, database.url, table="orders", to=to, source_options=options)


def offsets(rig):
    return [
        (q["name"], q["first_offset"], q["next_offset"], q["rows"])
        for q in rig.admin("GET /connections/inbox/queues")["items"]
    ]


@briefly_on("postgresql", "sqlite")
def test_each_target_gets_each_row_once(store, inbox, database):
    consume(database)
    assert [post(inbox, rows(1, 2), "a"), post(inbox, rows(1, 2), "a"), post(inbox, [], "b")] == [2, 2, 0]
    assert post(inbox, rows(9), "a").startswith("422")
    assert post(inbox, [{"id": 9}, {"id": "x"}]).startswith("400 row 2")
    consume(database)
    assert post(inbox, rows(3)) == 1
    for to in ("orders", "orders", "later"):
        consume(database, to)

    assert ids(database) == ids(database, "later") == [1, 2, 3]
    assert offsets(inbox) == [("orders", 0, 3, 3)]


def test_values_come_out_as_they_went_in_with_their_offsets_and_times(inbox, sqlite):
    inbox.publish(receiver(fields=EVERY_TYPE, connection="inbox"))
    body = """[{"id": 9100000000000001, "name": "", "price": 0.10000000000000000007, "paid": false,
        "day": "0001-01-01", "at": "2026-01-31T08:00:00+08:00"}, {"id": 2}]"""
    assert post(inbox, body) == 2

    consume(sqlite, offset_column="n", timestamp_column="came")

    first, second = sqlite.rows("orders", "n")
    assert first[:-1] == (
        9100000000000001,
        "",
        "0.10000000000000000007",
        0,
        "0001-01-01",
        "2026-01-31 00:00:00+00:00",
        0,
    )
    assert second[:-1] == (2, None, None, None, None, None, 1)
    assert timedelta(0) < datetime.now(UTC) - datetime.fromisoformat(first[-1]) < timedelta(minutes=5)
    with pytest.raises(HeadwaterError, match='the rows have a field "id" too'):
        consume(sqlite, "other", offset_column="id")


@pytest.mark.long
def test_a_reader_passes_over_none_of_the_rows_that_two_hosts_add_meanwhile(
    store, inbox, sqlite, monkeypatch
):
    monkeypatch.setattr(queues, "_ENTRIES_AT_ONCE", 3)

    with running_service() as other, ThreadPoolExecutor(6) as threads:
        calls = [
            threads.submit(post, inbox, rows(2 * n, 2 * n + 1), f"key {n}", f"{url}open/orders")
            for n in range(20)
            for url in (inbox.url, other)
        ]
        while not all(call.done() for call in calls):
            consume(sqlite, offset_column="n")
    consume(sqlite, offset_column="n")

    assert [call.result() for call in calls] == [2] * 40
    assert ids(sqlite) == [n for (n,) in sqlite.query("SELECT n FROM orders ORDER BY n")] == list(range(40))


def test_a_load_that_fails_leaves_its_offset_and_names_the_row(inbox, sqlite):
    sqlite.execute("CREATE TABLE orders (id INT UNIQUE, name TEXT); INSERT INTO orders VALUES (3, NULL)")
    assert [post(inbox, rows(1)), post(inbox, rows(2, 3))] == [1, 2]

    with pytest.raises(HeadwaterError, match="offset 2: UNIQUE"):
        consume(sqlite)
    sqlite.execute("DELETE FROM orders")
    consume(sqlite)

    assert ids(sqlite) == [1, 2, 3]


def test_fields_may_change_between_versions(inbox, sqlite):
    post(inbox, {"id": 1, "name": "ash"})
    consume(sqlite)
    inbox.publish(receiver(fields={"id": {"type": "number"}}, connection="inbox"))
    post(inbox, {"id": 2})
    consume(sqlite, columns=["id", "name"])
    inbox.publish(
        receiver(fields={"id": {"type": "number"}, "paid": {"type": "boolean"}}, connection="inbox")
    )
    post(inbox, {"id": 3, "paid": True})

    with pytest.raises(HeadwaterError, match='no column "paid" in orders'):
        consume(sqlite)
    sqlite.execute("ALTER TABLE orders ADD paid INT")
    consume(sqlite)
    assert sqlite.rows("orders") == [(1, "ash", None), (2, None, None), (3, None, 1)]

    inbox.publish(receiver(fields={"id": {"type": "number"}, "paid": {"type": "text"}}, connection="inbox"))
    post(inbox, {"id": 4.5, "paid": "in part"})
    consume(sqlite, "everything")
    assert sqlite.rows("everything") == [
        ("1", "ash", None),
        ("2", None, None),
        ("3", None, "true"),
        ("4.5", None, "in part"),
    ]


def test_a_reader_that_fell_behind_stops_and_says_so(store, inbox, sqlite, days_pass, monkeypatch):
    monkeypatch.setattr(queues, "_ENTRIES_AT_ONCE", 1)
    inbox.apply(INBOX | {"keep_days": 30})
    post(inbox, rows(1))
    consume(sqlite, "behind")
    post(inbox, rows(2, 3))
    consume(sqlite, "abreast")
    days_pass(29)
    assert offsets(inbox) == [("orders", 0, 3, 3)]
    days_pass(31)
    assert offsets(inbox) == [("orders", 3, 3, 0)]
    consume(sqlite, "abreast")
    post(inbox, rows(4))

    with pytest.raises(HeadwaterError, match=r"2 of its rows, from offset 1, were deleted unread.*skip_lost"):
        consume(sqlite, "behind")
    consume(sqlite, "behind", skip_lost=True)
    for to in ("behind", "abreast", "new"):
        consume(sqlite, to)

    assert [ids(sqlite, table) for table in ("behind", "abreast", "new")] == [[1, 4], [1, 2, 3, 4], [4]]


@pytest.mark.long
def test_rows_that_are_deleted_as_they_are_read_fail_the_load(inbox, sqlite, days_pass, monkeypatch):
    post(inbox, rows(1))
    post(inbox, rows(2))
    monkeypatch.setattr(queues, "_ENTRIES_AT_ONCE", 1)
    read = queues.entries
    monkeypatch.setattr(queues, "entries", lambda *arguments: (read(*arguments), days_pass(8))[0])

    with pytest.raises(HeadwaterError, match="were deleted as it was read"):
        consume(sqlite)

    assert "orders" not in sqlite.tables()


def test_a_restored_store_that_has_been_filled_again_is_noticed(store, inbox, sqlite):
    post(inbox, rows(1))
    ((mark,),) = store.query("SELECT mark FROM queues")
    post(inbox, rows(2))
    consume(sqlite)
    store.execute(
        f"DELETE FROM queue_entries WHERE first_offset = 1; UPDATE queues SET next_offset = 1, mark = '{mark}'"
    )

    for number in (3, 4, 5):
        with pytest.raises(HeadwaterError, match="it is not what was read up to offset 2"):
            consume(sqlite)
        post(inbox, rows(number))

    assert ids(sqlite) == [1, 2]


def test_a_renamed_connection_keeps_its_rows_and_its_readers_offsets(inbox, sqlite):
    post(inbox, rows(1))
    consume(sqlite)
    inbox.admin("POST /resources/inbox/rename", name="tray")
    assert post(inbox, rows(2)) == 1

    consume(sqlite, connection="tray")
    consume(sqlite, "all_kept", "tray", only_new=False)
    consume(sqlite, "all_kept", "tray", only_new=False)

    assert (ids(sqlite), ids(sqlite, "all_kept")) == ([1, 2], [1, 1, 2, 2])


def test_a_queue_is_only_read_and_only_by_its_name(inbox, sqlite, csv):
    with pytest.raises(
        HeadwaterError, match='no queue "ordres", and no API that fills it. Did you mean "orders"'
    ):
        headwater.copy("inbox", sqlite.url, table="ordres")
    with pytest.raises(HeadwaterError, match="would drop the earlier rows"):
        headwater.copy("inbox", sqlite.url, table="orders", mode="replace")
    with pytest.raises(HeadwaterError, match="cannot be written"):
        headwater.copy(csv("id\n1\n"), "inbox", to="orders")
    assert inbox.admin("POST /connections/inbox/test")["message"] == "its queues are orders"
    inbox.connect(sqlite)
    assert inbox.admin.refused("GET /connections/db/queues").endswith('connection "db" is not of type queue')


def test_a_connection_reaches_its_queues_from_another_process(store, inbox):
    post(inbox, rows(1))
    with open_workspace() as workspace:
        connection = find_connection(workspace, local_actor(), "inbox")

    passed = pickle.loads(pickle.dumps(connection))

    assert passed == connection
    assert [entry.columns for entry in passed.queues.entries("orders", 0, 1)] == [
        {"id": ["1"], "name": [None]}
    ]
    passed.queues._store.close()


@pytest.mark.long
def test_a_dataflow_reads_what_is_new_and_its_preview_moves_no_offset(inbox, sqlite, command, file, tmp_path):
    inbox.publish(receiver(fields=FIELDS | {"price": {"type": "number"}}, connection="inbox"))
    read = {"name": "new", "type": "read", "source": {"connection": "inbox", "table": "orders"}}
    nodes = [
        read,
        {"name": "dear", "type": "filter", "input": "new", "where": "price::DECIMAL(9,2) > 10"},
        {"name": "out", "type": "write", "input": "dear", "target": {"connection": "db", "table": "orders"}},
    ]
    task = {
        "kind": "workflow",
        "name": "load",
        "steps": [{"name": "flow", "type": "dataflow", "nodes": nodes}],
    }
    documents = [INBOX, {"kind": "connection", "name": "db", "url": sqlite.url}, task]
    path = file("task.yaml", "\n---\n".join(map(json.dumps, documents)))
    post(inbox, [{"id": 1, "price": 10.5}, {"id": 2, "price": 1}])

    assert "10.5" in str(inbox.admin("POST /previews", node="new", nodes=[read]))
    assert command("run", path, "--events", tmp_path / "events").returncode == 0
    post(inbox, {"id": 3, "price": 11})
    assert command("run", path).returncode == 0

    assert [(n, Decimal(price)) for n, _, price in sqlite.rows("orders")] == [(1, Decimal("10.5")), (3, 11)]
    events = map(json.loads, (tmp_path / "events").read_text().splitlines())
    assert {(own["namespace"], own["name"]) for event in events for own in event.get("inputs", [])} == {
        ("queue://inbox", "orders")
    }
    assert re.search(r"orders +0 +3 +3 .* orders\n", command("apis", "queues", "inbox").stdout)


def test_the_lineage_of_a_task_has_the_fields_of_its_queue_before_any_row(inbox, sqlite, outlines_here):
    inbox.connect(sqlite)
    ends = {
        "source": {"connection": "inbox", "table": "orders"},
        "target": {"connection": "db", "table": "kept"},
    }
    inbox.apply({"kind": "workflow", "name": "load", "steps": [{"name": "copy", "type": "copy", **ends}]})

    reached = inbox.admin("GET /lineage/impact", table="orders.name")["columns"]

    assert [(own["table"], own["column"]) for own in reached] == [("kept", "name")]


@pytest.mark.parametrize(
    ("read", "now", "offset"),
    [
        ({"a": 5}, {"a": 2, "b": 9}, 2),
        ({"a": 2, "b": 7}, {"a": 2, "c": 4}, 2),
        ({"a": 2, "b": 7}, {"a": 4, "c": 9}, 2),
        ({"b": 7}, {"a": 2, "b": 4, "c": 9}, 4),
        ({"a": 5}, {"a": 3}, 0),
        ({"a": 5}, {"b": 9}, 0),
    ],
    ids=["restored", "twice", "from a later backup", "restored again", "set back", "made anew"],
)
def test_only_rows_that_were_surely_read_are_passed_over_after_a_loss(read, now, offset):
    assert alike_until(mark_of(read, "x"), mark_of(now, "y")) == offset


@pytest.mark.long
def test_a_restore_makes_no_reader_take_a_row_twice(store, inbox, sqlite):
    post(inbox, rows(1, 2))
    consume(sqlite, "abreast")
    ((mark,),) = store.query("SELECT mark FROM queues")
    post(inbox, rows(3))
    consume(sqlite, "ahead")
    store.execute(
        f"DELETE FROM queue_entries WHERE first_offset = 2; UPDATE queues SET next_offset = 2, mark = '{mark}'"
    )
    with open_workspace() as workspace, workspace.store.writing() as restored:
        leftovers.branch_queues(restored)
    post(inbox, rows(4, 5))

    consume(sqlite, "abreast")
    consume(sqlite, "ahead", skip_lost=True)
    post(inbox, rows(6))
    consume(sqlite, "ahead")

    assert (ids(sqlite, "abreast"), ids(sqlite, "ahead")) == ([1, 2, 4, 5], [1, 2, 3, 4, 5, 6])
