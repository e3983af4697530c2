"""Every type, between databases, topics and files, against what the databases and `copy` say of it."""

import gzip
import json
from contextlib import closing

import pytest

import headwater
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.local_cluster import LocalCluster, Size
from headwater.engine.streams.tables.dirty import dirty_rows
from headwater.errors import HeadwaterError
from tests.databases import MYSQLS
from tests.kafka_broker import Topic
from tests.streams.tables_rig import Rig, lines_in, running

pytestmark = pytest.mark.servers

# New York's clocks skip the one time and repeat the other; Java's old calendar lacks the day in 1582.
POSTGRES = r"""
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE SCHEMA "Odd one";
CREATE TABLE "Odd one"."All" (
  id int PRIMARY KEY, "user" text, "Mixed" varchar(3), yes boolean, small smallint, big bigint,
  exact numeric(38,10), single real, twice double precision, bytes bytea, day date, clock time,
  wall timestamp, instant timestamptz, uid uuid, doc jsonb, how mood, list int[]);
INSERT INTO "Odd one"."All" (id) VALUES (0);
INSERT INTO "Odd one"."All" VALUES
  (1, E'a "b", \\ ''c''\r\n水😀', '', false, -32768, -9223372036854775808, -9999999999999999999999999999.9999999999,
   '-3.4028235e38', '5e-324', '', '0001-01-01', '00:00', '0001-01-01', '0001-01-01 00:00+00',
   '00000000-0000-0000-0000-000000000000', '"text"', 'sad', '{}'),
  (2, 'null', '水😀é', true, 32767, 9223372036854775807, 0.0000000001, 0.1, 0.1, '\x00ff5c', '9999-12-31',
   '23:59:59.999', '9999-12-31 23:59:59.999999', '9999-12-31 23:59:59.999999+00',
   'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a": [1.10, null, "\"}"], "b": {}}', 'glad', '{1,NULL}'),
  (3, ' ', ' a', NULL, 0, 0, 0, '1e-45', 'Infinity', NULL, '1582-10-10', '12:00:00.5',
   '2026-03-08 02:30', '2026-11-01 01:30-05', NULL, '12345678901234567890.123', NULL, NULL),
  (4, NULL, NULL, NULL, NULL, NULL, NULL, 'NaN', '1.7976931348623157e308', NULL, '1969-12-31', NULL,
   '1969-12-31 23:59:59.000001', '2026-11-01 01:30-04', NULL, '[]', NULL, NULL);
"""
COLUMNS = {
    "id": "int",
    "user": "text",
    "Mixed": "varchar(3)",
    "yes": "boolean",
    "small": "smallint",
    "big": "bigint",
    "exact": "decimal(38,10)",
    "single": "real",
    "twice": "double",
    "bytes": "binary",
    "day": "date",
    "clock": "time",
    "wall": "timestamp",
    "instant": "timestamptz",
    "uid": "uuid",
    "doc": "json",
    "how": "text",
    "list": "text",
}
MYSQL = r"""
SET time_zone = '+00:00';
CREATE TABLE `All` (
  id int AUTO_INCREMENT PRIMARY KEY, `order` text, flag tinyint(1), tiny tinyint unsigned, medium mediumint,
  plain int unsigned, big bigint unsigned, exact decimal(38,10), single float, twice double, bytes blob,
  day date, clock time(3), wall datetime(6), second datetime, instant timestamp(6) NULL, doc json,
  how enum('sad', 'glad'), some_of set('a', 'b'), one bit(1), bits bit(12), born year);
SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO';
INSERT INTO `All` (id) VALUES (0);
INSERT INTO `All` VALUES
  (1, 'a "b", \\ ''c''\r\n水😀', 7, 255, -8388608, 4294967295, 18446744073709551615,
   -9999999999999999999999999999.9999999999, 1.2345678, 5e-324, x'00ff5c', '1000-01-01', '23:59:59.999',
   '2026-03-08 02:30:00.000001', '9999-12-31 23:59:59', '2026-11-01 06:30:00.000010', '{"a": [1, "水"]}',
   'glad', 'a,b', 1, 4095, 2155),
  (2, '', 0, 0, 0, 0, 0, 0.0000000001, -3.40282346e38, 1.7976931348623157e308, '', '1582-10-10', '00:00',
   '1582-10-10', '1969-12-31', '2026-11-01 05:30', 'null', 'sad', '', 0, 0, 0);
"""
COPIES = ("by_jdbc", "from_theirs", "from_ours", "from_csv", "from_lines")


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)


def texts(database, table):
    if database.is_mysql:
        return database.query(f"SELECT *, single + 0e0 FROM {table} ORDER BY 1")
    return database.query(f"SELECT t::text FROM {table} t ORDER BY id")


def round_trip(rig, planner, cluster, new_database, broker, outside, zone):
    postgres, mysqls = new_database("postgresql"), {system: new_database(system) for system in MYSQLS}
    postgres.execute(
        POSTGRES + "".join(f'CREATE TABLE {n} (LIKE "Odd one"."All" INCLUDING ALL);' for n in COPIES)
    )
    rig.connect("pg", postgres.url)
    rig.connect("kafka", broker.url)
    theirs, ours = (f"{rig.identity}-{name}" for name in ("theirs", "ours"))
    headwater.copy(postgres.url, broker.url, table='"Odd one"."All"', to=theirs)
    headwater.copy(postgres.url, rig.folder / "all.csv", table='"Odd one"."All"')
    sources = {
        "pg": {"connection": "pg", "table": '"Odd one"."All"'},
        "theirs": {"connection": "kafka", "table": theirs, "columns": COLUMNS},
        "sheet": {"connection": "here", "path": "all.csv", "columns": COLUMNS},
    }
    targets = {name: {"connection": "pg", "table": name} for name in ("by_jdbc", "from_theirs")} | {
        "ours": {"connection": "kafka", "table": ours, "columns": COLUMNS, "key": ["instant", "id"]},
        "parts": {"connection": "here", "path": "csv parts", "format": "csv", "columns": COLUMNS},
        "lines": {"connection": "here", "path": "lines", "columns": COLUMNS},
    }
    sql = """
        INSERT INTO by_jdbc SELECT * FROM pg; INSERT INTO from_theirs SELECT * FROM theirs;
        INSERT INTO ours SELECT * FROM pg WHERE id > 0;
        INSERT INTO parts SELECT * FROM sheet; INSERT INTO `lines` SELECT * FROM pg;
    """
    for system, database in mysqls.items():
        database.execute(MYSQL + "CREATE TABLE by_jdbc LIKE `All`")
        rig.connect(system, database.url)
        sources[system] = {"connection": system, "table": "All"}
        targets[f"to_{system}"] = {"connection": system, "table": "by_jdbc"}
        sql += f"INSERT INTO to_{system} SELECT * FROM {system};"
    made = {"id": "int", "yes": "boolean", "instant": "timestamptz", "uid": "uuid"}
    targets["made"] = {"connection": "mysql", "table": "made", "columns": made, "key": ["id"]}
    sql += "INSERT INTO made SELECT id, yes, instant, uid FROM pg WHERE `user` = 'null'"

    prepared = rig.prepared(sql, sources, targets, mode="batch", tables=rig.tables(is_batch=True, zone=zone))
    with running(planner, cluster, prepared) as job:
        job.finish()

    headwater.copy(broker.url, postgres.url, table=ours, to="from_ours")
    postgres.execute("INSERT INTO from_ours (id) VALUES (0)")
    for folder, name, ending in (("csv parts", "from_csv", ".csv"), ("lines", "from_lines", ".jsonl")):
        for part in (rig.folder / folder).glob("part-*"):
            headwater.copy(part.rename(part.with_name(part.name + ending)), postgres.url, to=name)
    original = texts(postgres, '"Odd one"."All"')
    assert {name: texts(postgres, name) for name in COPIES} == dict.fromkeys(COPIES, original)
    for database in mysqls.values():
        assert texts(database, "by_jdbc") == texts(database, "`All`")
    assert mysqls["mysql"].query("SELECT id, yes, CAST(instant AS CHAR), uid FROM made") == [
        (2, 1, "9999-12-31 23:59:59.999999", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11")
    ]
    written, by_copy = (
        {json.loads(value)["id"]: (key, value) for key, value in Topic(outside, name, None).messages()}
        for name in (ours, theirs)
    )
    assert written[2] == (b'{"instant":"9999-12-31 23:59:59.999999+00:00","id":2}', by_copy[2][1])


def test_every_type_arrives_exactly(rig, planner, flink, new_database, broker, outside):
    round_trip(rig, planner, flink.spec, new_database, broker, outside, "America/New_York")


@pytest.mark.long
def test_every_type_arrives_exactly_in_a_cluster_of_another_zone(rig, planner, new_database, broker, outside):
    with closing(LocalCluster(rig.folder / "cluster", Size(768), zone="America/New_York")) as local:
        round_trip(rig, planner, local.ready(Cancellation()), new_database, broker, outside, "Asia/Shanghai")


@pytest.mark.long
@pytest.mark.parametrize(
    ("native", "value", "columns", "cause"),
    [
        ("date", "infinity", {}, '"infinity" is not a date such as 2026-01-31'),
        ("time", "08:00:00.0001", {}, r"would lose part of a second in time\(3\)"),
        ("numeric", "1.005", {"v": "decimal(9,2)"}, r'"1.005" would be rounded in decimal\(9,2\)'),
        ("numeric(5,2)", "NaN", {}, '"NaN" is not a number'),
    ],
)
def test_a_value_that_flink_cannot_hold_fails_the_job(
    rig, planner, flink, new_database, native, value, columns, cause
):
    (database := new_database("postgresql")).execute(f"CREATE TABLE t AS SELECT '{value}'::{native} AS v")
    rig.connect("db", database.url)
    source, target = (
        {"connection": "db", "table": "t", "columns": columns},
        {"connection": "here", "path": "out"},
    )
    sql, target["columns"] = "INSERT INTO o SELECT CAST(v AS STRING) FROM t", {"v": "text"}

    with (
        running(planner, flink.spec, rig.prepared(sql, {"t": source}, {"o": target}, mode="batch")) as job,
        pytest.raises(HeadwaterError, match=f"t, column v: .*{cause}"),
    ):
        job.finish()


@pytest.mark.long
def test_a_batch_sets_lines_aside_and_follows_no_link_out_of_the_root(rig, planner, flink, file):
    file("root/in/a.jsonl", '{"n": 1}\n\n{"n": "x"}\n{"n": 2}')
    file("root/in/below/b.jsonl.gz", gzip.compress(b'{"n": 3}\n'))
    file("root/c.csv", 'n\n4\n\n5,6\n"7"8')
    rig.connect("here", type="files", root=str(root := rig.folder / "root"))
    folder, sheet, out = (
        {"connection": "here", "path": p, "columns": {"n": "int"}} for p in ("in", "c.csv", "out")
    )
    sql, tables = (
        "INSERT INTO o SELECT * FROM a UNION ALL SELECT * FROM c",
        rig.tables(is_batch=True, dirty=root / "dirty"),
    )
    prepared = rig.prepared(sql, {"a": folder, "c": sheet}, {"o": out}, mode="batch", tables=tables)

    with running(planner, flink.spec, prepared) as job:
        job.finish()

    assert lines_in(root / "out") == ['{"n":1}', '{"n":2}', '{"n":3}', '{"n":4}', '{"n":null}']
    assert sorted(map(str, dirty_rows(root / "dirty", 9)[1])) == [
        'a, in/a.jsonl, line 3, column n: "x" is not an integer',
        "c, c.csv, line 4: has 2 fields, not 1",
        "c, c.csv, line 5: has text after a closing quote",
    ]
    file("root/c.csv", 'n\n"4\n5\n6\n')
    with (
        running(planner, flink.spec, prepared) as job,
        pytest.raises(HeadwaterError, match=r"c, c\.csv, line 2: a quote is opened and never closed"),
    ):
        job.finish()
    file("root/c.csv", "n\n")
    (root / "in/link").symlink_to(file("beyond", '{"n": 0}'))
    with (
        running(planner, flink.spec, prepared) as job,
        pytest.raises(HeadwaterError, match="in/link is a link that leaves"),
    ):
        job.finish()


@pytest.mark.long
@pytest.mark.parametrize("system", MYSQLS)
def test_a_row_with_another_key_is_not_overwritten(rig, planner, flink, new_database, system):
    (database := new_database(system)).execute("""
        CREATE TABLE t (shop varchar(9), id int, email varchar(9) UNIQUE, PRIMARY KEY (shop, id));
        INSERT INTO t VALUES ('s', 1, 'a'), ('s', 2, 'b')""")
    rig.connect("db", database.url)
    target = {"t": {"connection": "db", "table": "t", "options": {"sink.max-retries": "0"}}}

    def insert(rows):
        prepared = rig.prepared(f"INSERT INTO t VALUES {rows}", targets=target, mode="batch")
        with running(planner, flink.spec, prepared) as job:
            job.finish()

    insert("('s', 1, 'a'), ('s', 2, 'c'), ('s', 3, 'd')")
    with pytest.raises(HeadwaterError, match="a row with another key has the same value in a unique index"):
        insert("('s', 4, 'a')")

    assert database.rows("t", "2") == [("s", 1, "a"), ("s", 2, "c"), ("s", 3, "d")]


@pytest.mark.long
@pytest.mark.parametrize("system", ["postgresql", "mysql"])
def test_a_large_table_is_read_whole_across_checkpoints(rig, planner, flink, new_database, system):
    (database := new_database(system)).execute(f"""
        CREATE TABLE digits (d int); INSERT INTO digits VALUES {", ".join(f"({n})" for n in range(50))};
        CREATE TABLE t AS SELECT a.d * 2500 + b.d * 50 + c.d AS id FROM digits a, digits b, digits c;
        CREATE TABLE u (id int, note varchar(9) DEFAULT 'new')""")
    rig.connect("db", database.url)
    source, target = (
        {"connection": "db", "table": "t"},
        {"connection": "db", "table": "u", "columns": {"id": "int"}},
    )

    with running(
        planner, flink.spec, rig.prepared("INSERT INTO u SELECT * FROM t", {"t": source}, {"u": target})
    ) as job:
        job.finish()

    assert database.query("SELECT count(*), count(DISTINCT id), min(note) FROM u") == [
        (125_000, 125_000, "new")
    ]
