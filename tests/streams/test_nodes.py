"""Streams that are made of nodes."""

import pytest

from headwater.connectors.flink.programs import Statement
from headwater.engine.streams import nodes as building
from headwater.engine.streams.lineage import job_lineage
from headwater.engine.streams.nodes import node_columns, statements_of
from headwater.engine.streams.programs import prepare, program_of
from headwater.errors import BuildError, DefinitionError, HeadwaterError
from headwater.spec.definitions import define
from headwater.sql.dialects import FLINK
from tests.streams.tables_rig import Rig, running
from tests.streams.two_engines import nodes_in

SHOP = """
    CREATE TABLE customers (id int PRIMARY KEY, tier text); INSERT INTO customers VALUES (1, 'gold'), (2, 'silver');
    CREATE TABLE orders (id bigint, customer bigint, payload text, at timestamp(3));
    INSERT INTO orders VALUES
      (1, 1, '{"amount": 1.50}', '2026-01-31 08:00:01'), (2, 2, '{"amount": 2.25}', '2026-01-31 08:00:59.999'),
      (3, 1, '{"amount": 4}', '2026-01-31 08:00:30'), (3, 1, '{"amount": 4}', '2026-01-31 08:00:30'),
      (4, 1, '{"amount": 8}', '2026-01-31 08:01:00'), (5, 9000000000, '{"amount": 16}', '2026-01-31 08:01:10'),
      (6, 1, '{}', '2026-01-31 08:01:20'), (7, 1, '{"amount": 32}', '2026-01-31 08:05:00')
"""
PAID = """
orders: {type: read, source: {connection: db, table: orders, watermark: {column: at, delay: 1h}}}
customers: {type: read, source: {connection: db, table: customers}}
once: {type: distinct, input: orders, by: [id]}
parsed: {type: parse_json, input: once, column: payload, fields: {amount: {path: $.amount, type: "decimal(6,2)"}}}
known: {type: filter, input: parsed, where: amount IS NOT NULL}
named: {type: lookup, inputs: [known, customers], keys: [customer], right_keys: [id], suffix: _of_customer}
filled: {type: fill_nulls, input: named, values: {tier: none}}
paid: {type: select, input: filled, columns: [id, tier, amount, at], rename: {at: paid_at}}
"""
EVENTS = """
events: {type: read, source: {connection: here, path: events, columns: {id: int, text: text, at: timestamp}, watermark: {column: at}}}
"""


def stream_of(text, mode="streaming", **targets):
    """`targets` are the nodes to write, each to a table of its name with this key."""
    writes = [
        {
            "name": f"to {name}",
            "type": "write",
            "input": name,
            "target": {"connection": "db", "table": name, "key": key},
        }
        for name, key in targets.items()
    ]
    return define(
        {"kind": "stream", "name": "test", "mode": mode, "nodes": [*nodes_in(text), *writes]}
    ).resource


@pytest.fixture
def rig(tmp_path):
    (tmp_path / "events").mkdir()
    return Rig(tmp_path)


@pytest.fixture
def shop(rig, new_database):
    database = new_database("postgresql")
    database.execute(SHOP)
    rig.connect("db", database.url)
    return database


def finished(rig, planner, flink, stream):
    """The source is a table that is read once, so the job ends, and all windows with it. Gives its lineage."""
    prepared, found = prepare(stream, rig.tables(is_batch=stream.mode == "batch"), planner=planner), []
    with running(
        planner, flink.spec, prepared, lambda s: found.append(job_lineage(s, prepared.tables.datasets))
    ) as job:
        job.finish()
    return found[0].lineage


def rows(database, table):
    return sorted(
        " ".join(str(value).removeprefix("2026-01-31 ") for value in row) for row in database.rows(table)
    )


@pytest.mark.servers
def test_orders_are_looked_up_and_summed_by_the_minute(rig, shop, planner, flink):
    stream = stream_of(
        PAID
        + """
raw: {type: flink_sql, inputs: [paid], query: "SELECT *, UPPER(tier) AS label FROM paid -- in Flink's words"}
minutes: {type: time_window, input: raw, size: 1m, by: [label], columns: {total: sum(amount), orders: count(*)}}
best: {type: top, input: paid, by: [tier], order: [{column: amount, descending: true}], rows: 2, rank_column: place}
""",
        minutes=[],
        best=["tier", "place"],
    )

    lineage = finished(rig, planner, flink, stream)

    assert rows(shop, "minutes") == [
        "08:00:00 08:01:00 GOLD 5.50 2",
        "08:00:00 08:01:00 SILVER 2.25 1",
        "08:01:00 08:02:00 GOLD 8.00 1",
        "08:01:00 08:02:00 NONE 16.00 1",
        "08:05:00 08:06:00 GOLD 32.00 1",
    ]
    assert rows(shop, "best") == [
        "2 silver 2.25 08:00:59.999000 1",
        "4 gold 8.00 08:01:00 2",
        "5 none 16.00 08:01:10 1",
        "7 gold 32.00 08:05:00 1",
    ]
    assert lineage.status == "COMPLETE"
    assert {
        (f"{edge.source_table.rpartition('.')[2]}.{edge.source_column}", edge.subtype)
        for edge in lineage.columns
        if edge.target_column == "total"
    } == {
        ("orders.payload", "AGGREGATION"),
        ("orders.payload", "FILTER"),
        ("orders.id", "FILTER"),
        ("orders.customer", "JOIN"),
        ("customers.id", "JOIN"),
        ("customers.tier", "GROUP_BY"),
        ("orders.at", "GROUP_BY"),
    }


@pytest.mark.servers
@pytest.mark.long
@pytest.mark.parametrize("mode", ["streaming", "batch"])
def test_the_other_windows_and_operators(rig, shop, planner, flink, mode):
    sessions = "sessions: {type: time_window, input: paid, window: session, gap: 1m, by: [tier], columns: {total: sum(amount)}}"
    stream = stream_of(
        PAID
        + f"""
gold: {{type: filter, input: paid, where: tier = 'gold'}}
hops: {{type: time_window, input: gold, window: hop, size: 2m, every: 1m, columns: {{total: sum(amount)}}}}
growing: {{type: time_window, input: gold, window: cumulate, size: 6m, every: 3m, columns: {{mean: avg(amount)}}}}
minutes: {{type: time_window, input: paid, size: 1m, columns: {{n: count(*)}}, time_column: window_time}}
days: {{type: time_window, input: minutes, size: 1d, columns: {{most: max(n), n: sum(n)}}}}
{sessions * (mode == "streaming")}
ran: {{type: window, input: gold, order: [{{column: paid_at}}], frame: moving, rows: 2, columns: {{two: sum(amount)}}}}
twos: {{type: select, input: ran, columns: [id, two]}}
latest: {{type: top, input: paid, by: [tier], order: [{{column: paid_at, descending: true}}]}}
copied: {{type: compute, input: gold, columns: {{again: paid_at, tags: "'a,' || id"}}}}
tagged: {{type: split_rows, input: copied, column: tags}}
both: {{type: union, inputs: [tagged, gold], allow_missing: true}}
counted: {{type: time_window, input: both, size: 1h, columns: {{n: count(*), tags: count(DISTINCT tags), last: max(again)}}}}
joined: {{type: join, inputs: [paid, customers], keys: [tier], suffix: _2}}
tiers: {{type: pivot, input: joined, by: [id_2], column: tier, values: [gold], aggregate: sum(amount)}}
""",
        mode,
        **{
            name: []
            for name in [
                "hops",
                "growing",
                "days",
                "twos",
                "counted",
                "copied",
                *["sessions"] * (mode == "streaming"),
            ]
        },
        latest=["tier"],
        tiers=["id_2"],
    )

    assert finished(rig, planner, flink, stream).status == "COMPLETE"

    assert rows(shop, "hops") == [
        "07:59:00 08:01:00 5.50",
        "08:00:00 08:02:00 13.50",
        "08:01:00 08:03:00 8.00",
        "08:04:00 08:06:00 32.00",
        "08:05:00 08:07:00 32.00",
    ]
    assert rows(shop, "growing") == ["08:00:00 08:03:00 4.5", "08:00:00 08:06:00 11.375"]
    assert rows(shop, "days") == ["00:00:00 2026-02-01 00:00:00 3 6"]
    assert rows(shop, "twos") == ["1 1.50", "3 5.50", "4 12.00", "7 40.00"]
    assert rows(shop, "counted") == ["08:00:00 09:00:00 12 5 08:05:00"]
    assert rows(shop, "copied")[0] == "1 gold 1.50 08:00:01 08:00:01 a,1"
    assert [row[0] for row in rows(shop, "latest")] == ["2", "5", "7"]
    assert rows(shop, "tiers") == ["1 45.50", "2 None"]
    if mode == "streaming":
        assert rows(shop, "sessions") == [
            "08:00:01 08:02:00 gold 13.50",
            "08:00:59.999000 08:01:59.999000 silver 2.25",
            "08:01:10 08:02:10 none 16.00",
            "08:05:00 08:06:00 gold 32.00",
        ]


def test_a_nodes_columns_are_found_without_java_and_without_the_nodes_after_it(rig, monkeypatch):
    monkeypatch.setattr(building, "Planner", None)
    nodes = stream_of(
        EVENTS
        + """
counted: {type: time_window, input: events, size: 1m, by: [text], columns: {n: sum(id), last: max(at)}, time_column: at}
broken: {type: filter, input: counted, where: nothing}
raw: {type: flink_sql, inputs: [broken], query: SELECT 1}
""",
        counted=[],
    ).nodes

    columns = node_columns(nodes, rig.tables(is_trial=True), "to counted").columns
    tables = rig.tables(is_trial=True)
    last = statements_of(nodes, tables, "to counted")[-1]

    assert [f"{column.name} {column.type}" for column in columns] == [
        *("window_start timestamp(3)", "window_end timestamp(3)", "text text", "n bigint"),
        *("last timestamp(3)", "at timestamp(3)"),
    ]
    assert last.sql == "SELECT `window_start`, `window_end`, `text`, `n`, `last`, `at` FROM `counted`"
    assert list(tables.datasets) == ["events"]


@pytest.mark.parametrize(
    ("text", "path", "message"),
    [
        (
            "n: {type: filter, input: events, where: idd > 1}",
            (1, "where"),
            'no column "idd". Did you mean "id"?',
        ),
        (
            "n: {type: top, input: events, by: [txt], order: [{column: at}]}",
            (1, "by"),
            'Did you mean "text"?',
        ),
        (
            "n: {type: lookup, inputs: [events, events], keys: [id]}",
            (1, "inputs"),
            '"events" cannot be looked up',
        ),
        (
            "n: {type: window, input: events, order: [{column: id}], columns: {s: sum(id)}}",
            (1, "order"),
            'the watermark\'s column, "at"',
        ),
        (
            "n: {type: window, input: events, order: [{column: at}], columns: {s: rank()}}",
            (1, "columns", "s"),
            "see top",
        ),
        (
            "n: {type: time_window, input: events, size: 1m, columns: {window_end: count(*)}}",
            (1,),
            'two columns are named "window_end"',
        ),
        (
            "later: {type: compute, input: events, columns: {at: events.at + INTERVAL 1 HOUR}}\nn: {type: time_window, input: later, size: 1m, columns: {c: count(*)}}",
            (2, "input"),
            "the rows of later have no time",
        ),
    ],
)
def test_an_error_lands_on_its_node(rig, text, path, message):
    with pytest.raises(BuildError) as error:
        node_columns(stream_of(EVENTS + text, n=[]).nodes, rig.tables(is_trial=True), "n")

    assert message in error.value.message
    assert error.value.path == ("nodes", *path)


@pytest.mark.servers
@pytest.mark.parametrize(
    ("source", "how", "after", "said"),
    [
        ("counts", "left", "type: filter, where: tier = 'gold'", '"counts" change, so "n" would go wrong'),
        (
            "changes",
            "left",
            "type: aggregate, by: [tier], columns: {c: count(*)}",
            '"changes" change, so "n"',
        ),
        ("changes", "inner", "type: select, columns: [id, tier]", "so an inner lookup would go wrong"),
    ],
)
def test_rows_that_change_are_looked_up_only_where_taking_one_back_is_safe(
    rig, shop, source, how, after, said
):
    rig.connect("bus", "kafka://127.0.0.1")

    def columns(source, how, after, *, is_batch=False):
        text = f"""
changes: {{type: read, source: {{connection: db, table: customers, columns: {{id: int}}, changes_via: bus}}}}
counts: {{type: aggregate, input: events, by: [id], columns: {{c: count(*)}}}}
customers: {{type: read, source: {{connection: db, table: customers}}}}
named: {{type: lookup, inputs: [{source}, customers], keys: [id], how: {how}}}
n: {{input: named, {after}}}"""
        tables = rig.tables(is_trial=True, is_batch=is_batch)
        return node_columns(stream_of(EVENTS + text, n=[]).nodes, tables, "n").names

    with pytest.raises(BuildError, match=said) as error:
        columns(source, how, after)

    assert error.value.path == ("nodes", 4, "inputs")
    assert "tier" in columns(source, how, after, is_batch=True)
    assert "tier" in columns("events", how, after)
    assert "tier" in columns(source, "left", "type: compute, columns: {label: upper(tier)}")


def test_a_text_that_reads_like_a_definition_has_nothing_fetched_or_compiled(rig):
    texts = ["language python", "jdbc:postgresql:", "jdbc:headwater:", "headwater", "'url' = 'jdbc:mysql:"]
    query = Statement(f"CREATE TEMPORARY VIEW v AS SELECT {', '.join(map(FLINK.string, texts))}")

    program = program_of("test", [query], rig.tables().context, is_batch=True)

    assert (program.jars, program.python) == ([], None)


@pytest.mark.servers
@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT id,\\n  nope FROM events", "line 2, column 3 of the SQL: Column 'nope' not found"),
        ("SELECT 1; DROP TABLE events", "expected one query"),
        (
            "SELECT ARRAY[id] AS ids FROM events",
            'column "ids" is ARRAY<INT> NOT NULL, which a node cannot give',
        ),
    ],
)
def test_an_error_in_flinks_own_sql_has_its_line(rig, planner, query, message):
    stream = stream_of(EVENTS + f'n: {{type: flink_sql, inputs: [events], query: "{query}"}}', n=[])

    with pytest.raises(HeadwaterError) as error:
        node_columns(stream.nodes, rig.tables(is_trial=True), "n", planner)

    assert error.value.message.startswith(message)
    assert error.value.path == ("nodes", 1, "query")
    assert stream.local_fields() == ['node "n"']


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("type: sort, order: [{column: id}]", "a stream cannot have a sort node; see top"),
        ("type: python, script: pass", "a stream cannot have a python node"),
        ("type: fill_nulls, down: [id]", "a stream's rows have no order to fill down by"),
        ("type: compute, columns: {a: uuid()}", "the function uuid() cannot be translated for Flink"),
        ("type: time_window, window: hop, size: 1m, columns: {n: count(*)}", "a hop window needs every"),
        ("type: time_window, size: 1m, gap: 1s, columns: {n: count(*)}", "a tumble window takes no gap"),
        (
            "type: time_window, window: hop, size: 1m, every: 7s, columns: {n: count(*)}",
            "1m is no whole number of times 7s",
        ),
    ],
)
def test_what_a_stream_cannot_do_is_refused_before_it_is_published(fields, message):
    with pytest.raises(DefinitionError) as refusal:
        stream_of(EVENTS + f"n: {{input: events, {fields}}}", n=[])

    assert refusal.value.message.startswith(f"node n: {message}")


@pytest.mark.servers
@pytest.mark.long
def test_a_job_leaves_out_what_is_disabled(rig, shop, planner, flink):
    nodes = """
old: {type: read, source: {connection: db, table: gone}, disabled: true}
new: {type: read, source: {connection: db, table: customers}}
everyone: {type: union, inputs: [old, new]}
"""
    finished(rig, planner, flink, stream_of(nodes, everyone=["id"], old=[]))

    assert rows(shop, "everyone") == ["1 gold", "2 silver"]
    assert "old" not in shop.tables()
