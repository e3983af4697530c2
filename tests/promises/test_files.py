"""What every release has written outside its store is read as it was meant."""

from datetime import date
from decimal import Decimal

import pytest

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.changes.log import ChangeLog
from headwater.connectors.changes.model import Changes, Note, Operation
from headwater.connectors.changes.segments import Segments
from headwater.connectors.mysql.capture import positions
from headwater.connectors.registry import connect
from headwater.control.lifecycle.in_force import find_connection
from headwater.engine.replication.checkpoints import checkpoint_of
from headwater.engine.streams.saved_plans import saved_plan_in
from headwater.lineage.payload import unpacked
from headwater.spec.connections import FilesConnection
from headwater.spec.endpoints import Source
from tests.databases import Database
from tests.promises import asking
from tests.replication.operating import call

INSERTED = [
    ("INSERT", 3, "青茶", Decimal("12.25"), date(2026, 2, 28)),
    ("INSERT", 4, "refund", Decimal("-1.00"), None),
]
UPDATED = ("UPDATE", 1, "tea", Decimal("10.00"), date(2026, 1, 31))
WIDER = ("INSERT", 5, None, Decimal("0.01"), None, 50)
# Of a row as it was, PostgreSQL logs only the key.
ROWS = {
    "erp": [*INSERTED, UPDATED, ("DELETE", 2, None, None, None), WIDER],
    "pos": [
        *INSERTED,
        ("BEFORE", 1, "tea", Decimal("9.50"), date(2026, 1, 31)),
        UPDATED,
        ("DELETE", 2, "cup", Decimal("3.00"), None),
        WIDER,
    ],
}
COLUMNS = {
    "id": "integer",
    "name": "varchar(20)",
    "price": "decimal(8,2)",
    "since": "date",
    "stock": "integer",
}
each_source = pytest.mark.parametrize("name", ["erp", "pos"], ids=["from_postgresql", "from_mysql"])


def change_log(release, site, name):
    capture = release.answers["home"][f"replications/from_{name}"]["capture"]
    return ChangeLog(Segments(site / "home" / "changes" / capture))


def is_at_the_end(release, name, position):
    """By what the source's server said then: past its last change, and no further than its log went."""
    source = connect(call(find_connection, name)).changes(Cancellation())
    before, end = (
        source.point(text) if name == "erp" else positions.point(text, position)
        for text in (release.facts["before_last_change"][name], release.facts["at_the_end"][name])
    )
    return source.reached(end, position) and not source.reached(before, position)


@each_source
@pytest.mark.parametrize("origin", ["home", "backup"])
def test_a_change_log_gives_exactly_its_rows(release, site, name, origin):
    if origin == "backup":
        asking.restore(release, site)
    log = change_log(release, site, name)
    head = log.head()
    (table,) = (own for own in head.state.tables if "items" in own)

    entries = [logged.entry for logged in log.read(log.medium.first(), head.end, [table])]

    assert [
        (Operation(operation).name, *row.values())
        for changes in entries
        if isinstance(changes, Changes)
        for operation, row in zip(changes.operations, changes.rows.to_pylist(), strict=True)
    ] == ROWS[name]
    assert [note[1:4] for note in entries if isinstance(note, Note)] == [("added", "stock", "7")]
    assert {column.name: str(column.type) for column in head.state.tables[table].shape.columns} == COLUMNS
    assert is_at_the_end(release, name, head.position)


@each_source
def test_a_replications_checkpoint_says_where_its_table_stands(release, site, name):
    replica, log = Database("sqlite", str(site / "replica.db")), change_log(release, site, name)
    ((text,),) = replica.query(f"SELECT state FROM _headwater_state WHERE target = '{name}_items'")

    checkpoint = checkpoint_of(text)

    assert {column.name: str(column.type) for column in checkpoint.shape.columns} == COLUMNS
    assert (checkpoint.columns, list(checkpoint.key)) == ({own: own for own in COLUMNS}, ["id"])
    assert (checkpoint.loading, checkpoint.owed, checkpoint.is_partial) == (None, None, False)
    assert (checkpoint.set_aside.rows if checkpoint.set_aside else 0) == {"erp": 1, "pos": 0}[name]
    assert is_at_the_end(release, name, checkpoint.position)
    (table,) = (
        own
        for own, followed in log.head().state.tables.items()
        if followed.coverage == checkpoint.coverage and "items" in own
    )
    assert log.last_boundary(0, checkpoint.offset, lambda _: True) == checkpoint.offset
    assert not any(
        isinstance(own.entry, Changes) for own in log.read(checkpoint.offset, log.head().end, [table])
    )


def test_a_jobs_payload_and_a_saved_plan_give_their_edges(site):
    ((text,),) = Database("sqlite", str(site / "home" / "headwater.db")).query(
        "SELECT payload FROM stream_starts"
    )
    saved = saved_plan_in((site / "plan.json").read_text(), "plan.json", is_batch=True)

    for payload in (unpacked(text), saved.payload):
        assert {
            (payload.datasets[edge.source_table].name, edge.source_column, edge.target_column, edge.subtype)
            for edge in payload.lineage.columns
        } == {
            ("/srv/headwater/drop/sales.csv", "shop", "shop", "IDENTITY"),
            ("/srv/headwater/drop/sales.csv", "shop", "shop", "GROUP_BY"),
            ("/srv/headwater/drop/sales.csv", "shop", "total", "GROUP_BY"),
            ("/srv/headwater/drop/sales.csv", "amount", "total", "AGGREGATION"),
        }
        assert (payload.is_batch, payload.lineage.status) == (True, "COMPLETE")


def test_parquet_keeps_the_types_that_arrow_lacks(site):
    files = connect(FilesConnection(name="site", root=str(site)))

    with files.open_source(Source(connection="site", path="kinds.parquet"), Cancellation()) as reader:
        types = {column.name: str(column.type) for column in reader.describe({}).columns}

    assert types == {"wide": "decimal", "document": "json", "id": "uuid", "note": "text"}
