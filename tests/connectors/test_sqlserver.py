"""SQL Server: the real driver, with set answers. With a URL in HEADWATER_TEST_SQLSERVER, a server too."""

import json
import os
import struct
import threading
from contextlib import nullcontext
from datetime import datetime

import pyarrow as pa
import pytest

import headwater
from headwater import HeadwaterError
from headwater.connectors import network
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.protocols import ReadRequest, Since
from headwater.connectors.sqlserver import catalog, types
from headwater.connectors.values.text import to_text
from headwater.errors import Cancelled, ConnectionFailed
from headwater.spec.endpoints import Source
from headwater.sql.tables import Column
from headwater.sql.types import parse_type
from tests.connectors import tds_protocol, unproven
from tests.connectors.contract import Place
from tests.connectors.every_type import TYPES, fill
from tests.connectors.tds_protocol import HANG, Fault
from tests.connectors.unproven import PASSWORD, assert_parses, connector_of, spec_of
from tests.databases import eventually
from tests.mailbox import certify

REAL = os.getenv("HEADWATER_TEST_SQLSERVER")
URL = f"mssql://loader:{PASSWORD}@127.0.0.1/shop"
INT, BIN2 = ("int", 4, 10, 0), "Latin1_General_100_BIN2"


@pytest.fixture
def server():
    with tds_protocol.running() as server:
        server.url = f"mssql://loader:{PASSWORD}@127.0.0.1:{server.port}/shop"
        server.answers = {
            "SERVERPROPERTY": [("16.0", "loader")],
            "SCHEMA_NAME\\(\\)": [("shop", "dbo")],
            "sp_getapplock": [(0,)],
            r"^\s*SELECT": [],
            "^INSERT": 1000,
        }
        yield server


def answer(server, answers):
    server.answers = answers | {sign: given for sign, given in server.answers.items() if sign not in answers}


def has_table(server, columns, *, identity=None, page=1252, computed=None):
    """The table `t`, whose first column is its key. Each is its type's name, size, precision and scale."""
    first = next(iter(columns))
    answer(
        server,
        {
            "SELECT o.name FROM": [("t",)],
            r"o.name = N't'": [("t", "table", None, 0)],
            "GeneratedAlwaysType": [
                (name, *kind, int(name != first), int(name == identity), int(name == computed), 0, None, None)
                for name, kind in columns.items()
            ],
            "CodePage": [(name, int(name == identity), "Chinese_PRC_CI_AS", page) for name in columns],
            "sys.indexes": [("primary", "pk", first, None, None, None)],
        },
    )


def changes(server):
    """What was sent, but for questions and settings."""
    ignored = ("SELECT", "SET ANSI", "SET XACT", "DECLARE", "use", "SET LOCK")
    return [sql for sql in server.heard if not sql.lstrip().startswith(ignored)]


def execute(server, sql):
    with connector_of(server.url).open_session(Cancellation()) as session:
        return session.execute(sql), session.in_transaction


if REAL:

    @pytest.mark.servers
    class TestServer(unproven.ServerContract):
        @pytest.fixture
        def place(self):
            spec = spec_of(REAL)
            with unproven.emptied(REAL) as schema:
                yield Place(
                    {"url": REAL},
                    lambda name: {"table": name},
                    lambda name: (f"mssql://{spec.host}:{spec.port}", f"{spec.database}.{schema}.{name}"),
                    cannot_hold=["twice"],
                    wrong_secret={"password": "not-the-password"},
                )

        def test_keys_that_differ_in_case_or_a_last_space_stay_apart(self, place, local):
            """No collation tells keys apart by a last space, so the second is refused."""
            local.execute("CREATE TABLE skus (sku varchar PRIMARY KEY); INSERT INTO skus VALUES ('a'), ('A')")
            place.put(local, "skus", mode="upsert")
            local.insert("skus", [("a ",)])

            with pytest.raises(HeadwaterError, match='takes the key "a " for its "a"'):
                place.put(local, "skus", mode="upsert")

            assert place.rows(local, "skus") == [("A",), ("a",)]


@pytest.mark.parametrize(
    ("listed", "native", "logical", "fetched"),
    [
        (("tinyint", 1, 3, 0), "tinyint", "tinyint unsigned", "tinyint"),
        (("numeric", 9, 18, 7), "numeric(18,7)", "decimal(18,7)", "numeric(18,7)"),
        (("money", 8, 19, 4), "money", "decimal(19,4)", "money"),
        (("varchar", 10, 0, 0), "varchar(10)", "varchar(10)", "nvarchar(10)"),
        (("varchar", 8000, 0, 0), "varchar(8000)", "varchar(8000)", "nvarchar(max)"),
        (("nvarchar", 20, 0, 0), "nvarchar(10)", "varchar(10)", "nvarchar(10)"),
        (("nvarchar", -1, 0, 0), "nvarchar(max)", "text", "nvarchar(max)"),
        (("text", 16, 0, 0), "text", "text", "nvarchar(max)"),
        (("xml", -1, 0, 0), "xml", "text", "nvarchar(max)"),
        (("image", 16, 0, 0), "image", "binary", "varbinary(max)"),
        (("timestamp", 8, 0, 0), "rowversion", "bigint", "bigint"),
        (("datetime", 8, 23, 3), "datetime", "timestamp(3)", "datetime"),
        (("datetime2", 8, 27, 7), "datetime2(7)", "timestamp(7)", "nvarchar(34)"),
        (("datetimeoffset", 10, 30, 3), "datetimeoffset(3)", "timestamptz(3)", "datetimeoffset(3)"),
        (("time", 5, 16, 7), "time(7)", "time(7)", "nvarchar(34)"),
    ],
)
def test_its_types_are_read_as(listed, native, logical, fetched):
    assert types.spelling(*listed) == native
    assert (types.logical_type(native), types.fetched_as(native)) == (parse_type(logical), fetched)


def test_new_columns_get_types_that_hold_their_values():
    made = {
        "tinyint": "smallint",
        "integer unsigned": "bigint",
        "decimal": "decimal(38,10)",
        "decimal(65,30)": "nvarchar(68)",
        "varchar(2001)": "nvarchar(max)",
        "varbinary(16)": "varbinary(16)",
        "timestamp(9)": "datetime2(7)",
        "interval": "nvarchar(100)",
    }

    assert {name: types.native_type(Column("c", parse_type(name)), None)[0] for name in made} == made


def test_the_catalogs_queries_are_t_sql():
    assert_parses(unproven.queries_of(catalog), "tsql")


def test_a_new_table_takes_every_type_as_text_that_converts_exactly(server, new_database):
    local = new_database("duckdb")
    fill(local, "t")
    local.execute(
        "DELETE FROM t WHERE id = 0; UPDATE t SET twice = 0.1 WHERE id = 1; COMMENT ON TABLE t IS '订单'"
    )
    answer(server, {"CodePage": [(name, 0, None, None) for name in ("id", *TYPES)]})

    headwater.copy(local.url, server.url, table="t", key="id")

    create, comment, begin, save, insert, commit = changes(server)
    assert create == (
        "CREATE TABLE [dbo].[t] ([id] int NOT NULL, [flag] bit, [small] smallint, [medium] int, [big] bigint, "
        "[huge] decimal(20,0), [money] decimal(12,2), [fine] decimal(38,18), [wide] nvarchar(max), "
        "[single] real, [twice] float, [third] float, [word] nvarchar(max), [prose] nvarchar(max), "
        "[raw] varbinary(max), [day] date, [clock] time(6), [wall] datetime2(6), [instant] datetimeoffset(6), "
        "[token] uniqueidentifier, [document] nvarchar(max), PRIMARY KEY ([id]))"
    )
    assert comment == "EXEC sp_addextendedproperty 'MS_Description', N'订单', 'SCHEMA', N'dbo', 'TABLE', N't'"
    assert insert.partition(" VALUES ")[2] == (
        "(N'1', N'0', N'32767', N'2147483647', N'9223372036854775807', N'18446744073709551615', N'0.10', "
        f"N'-0.000000000000000001', N'-0.{'0' * 29}1', N'-0.5', N'0.1', N'-1e+22', N'青山茶业青山茶业', N'NULL', 0x, "
        "N'9999-12-31', N'23:59:59.999999', N'9999-12-31T23:59:59.999999', N'2024-03-10T09:30:00.000001', "
        f"N'123e4567-e89b-12d3-a456-426614174000', N'[]'), (N'2'{', NULL' * len(TYPES)})"
    )
    assert (begin, save, commit[:6]) == ("BEGIN TRANSACTION", "SAVE TRANSACTION headwater", "COMMIT")
    assert_parses([create, insert], "tsql")


def test_a_merge_looks_keys_up_and_keeps_the_sources_identities(server, csv):
    has_table(server, {"id": INT, "v": ("nvarchar", 40, 0, 0), "twice": INT}, identity="id", computed="twice")
    answer(server, {r"^SELECT s.n .*\(0, N'[13]'\)": [(0,)]})

    rows = csv('id,v,twice,change\n1,,2,changed\n2,"it\'s \\\nx",4,added\n3,,,removed\n')
    headwater.copy(rows, server.url, to="t", mode="merge")

    joined = "FROM [dbo].[t] AS t JOIN (VALUES {}) AS s (n, c0{}) ON t.[id] = s.c0"
    sent = [sql for sql in changes(server) if "TRANSACTION" not in sql][:-1]
    assert sorted(sent) == sorted(
        [
            "UPDATE t SET [v] = s.c1 " + joined.format("(0, N'1', CAST(NULL AS nvarchar(1)))", ", c1"),
            "SET IDENTITY_INSERT [dbo].[t] ON",
            "INSERT INTO [dbo].[t] ([id], [v]) VALUES (N'2', N'it''s \\\\\n\nx')",
            "SET IDENTITY_INSERT [dbo].[t] OFF",
            "DELETE t " + joined.format("(0, N'3')", ""),
        ]
    )
    assert_parses([sql for sql in sent if "IDENTITY" not in sql], "tsql")


def test_a_key_that_the_collation_takes_for_another_is_refused(server, csv):
    has_table(server, {"sku": ("varchar", 9, 0, 0), "n": INT})
    answer(server, {"^SELECT s.n": [(0, "sku")]})

    with pytest.raises(HeadwaterError, match='takes the key "SKU" for its "sku"'):
        headwater.copy(csv("sku,n\nSKU,2\n"), server.url, to="t", mode="upsert")

    assert server.heard[-2].endswith("ON t.[sku] = CAST(s.c0 COLLATE Chinese_PRC_CI_AS AS varchar(8000))")
    assert changes(server)[-1] == "ROLLBACK TRANSACTION headwater"


def test_an_identity_that_an_upsert_would_have_to_change_is_refused(server, csv):
    has_table(server, {"code": INT, "id": INT}, identity="id")

    with pytest.raises(HeadwaterError, match='"id" is an identity'):
        headwater.copy(csv("code,id\n1,2\n"), server.url, to="t", mode="upsert")


@pytest.mark.parametrize(
    ("kind", "fits", "sent", "unfit", "cause"),
    [
        (("varchar", 4, 0, 0), "青山", "青山", "青山茶", "more than the 4 bytes"),
        (("varchar", 9, 0, 0), "a", "a", "😀", "a character that varchar(9) lacks"),
        (("nvarchar", 4, 0, 0), "😀", "😀", "😀a", "more than the 4 bytes"),
        (("datetime", 8, 23, 3), "2026-01-02 08:00:00.007", "2026-01-02T08:00:00.007", "2026-01-02 08:00:00.005", "rounded"),
        (("datetime", 8, 23, 3), "1753-01-01", "1753-01-01T00:00:00", "1752-12-31", "out of range"),
        (("smalldatetime", 4, 16, 0), "2026-01-02 08:01", "2026-01-02T08:01:00", "2026-01-02 08:00:30", "rounded"),
        (("datetime2", 8, 27, 7), "9999-12-31 23:59:59.9999999", "9999-12-31T23:59:59.9999999", "2026-01-02 08:00:00.00000001", "part of a second"),
        (("datetimeoffset", 10, 34, 7), "2026-01-02 08:00:00.0000001+08:00", "2026-01-02T00:00:00.0000001", "infinity", "not a value"),
        (("date", 3, 10, 0), "0001-01-01", "0001-01-01", "infinity", "not a value"),
        (("time", 5, 16, 7), "08:00:00.1234567", "08:00:00.1234567", "24:00:00", "not a value"),
        (("smallmoney", 4, 10, 4), "214748.3647", "214748.3647", "214748.3648", "out of range"),
        (("float", 8, 53, 0), "1e-300", "1e-300", "5e-324", "out of range"),
        (("float", 8, 53, 0), "0", "0", "NaN", "not a value"),
    ],
)  # fmt: skip
def test_what_the_server_would_alter_is_dirty(server, kind, fits, sent, unfit, cause):
    has_table(server, {"v": kind}, page=936)

    assert cause in unproven.write_but_the_last(server.url, pa.array([fits, unfit]))

    assert changes(server)[-1] == f"INSERT INTO [dbo].[t] ([v]) VALUES (N'{sent}')"


def test_a_trigger_that_gives_a_result_does_not_refuse_the_rows(server, csv):
    has_table(server, {"id": INT})
    answer(server, {"^INSERT": ([("left over from debugging",)], 2)})

    assert headwater.copy(csv("id\n1\n2\n"), server.url, to="t").steps[0].rows_written == 2


def test_a_nul_character_does_not_cut_a_statement_short(server, sqlite):
    has_table(server, {"v": ("nvarchar", -1, 0, 0)})
    sqlite.execute("CREATE TABLE t (v text)")
    sqlite.insert("t", [("a\0b",)])

    headwater.copy(sqlite.url, server.url, table="t")

    assert changes(server)[-2].endswith("VALUES (CAST(0x610000006200 AS nvarchar(max)))")
    with pytest.raises(HeadwaterError, match="NUL"):
        execute(server, "DELETE FROM t\0 WHERE 1 = 0")


def test_a_refused_row_is_set_aside_and_the_checkpoint_commits_with_the_rest(server, csv):
    has_table(server, {"id": INT})
    answer(
        server,
        {
            r"^INSERT.*N'2'": Fault(2627, "Violation of PRIMARY KEY constraint"),
            "CodePage.*\n.*_headwater_state": [
                (n, 0, BIN2, 1252) for n in ("target", "name", "epoch", "state")
            ],
        },
    )

    record = headwater.copy(csv("id\n1\n2\n"), server.url, to="t", cursor="id", max_dirty=1)

    state, *sent, checkpoint, commit = changes(server)
    assert state == (
        f"CREATE TABLE [dbo].[_headwater_state] ([target] nvarchar(225) COLLATE {BIN2} NOT NULL, "
        f"[name] nvarchar(225) COLLATE {BIN2} NOT NULL, [epoch] bigint NOT NULL, "
        "[state] nvarchar(max) NOT NULL, PRIMARY KEY ([target], [name]))"
    )
    assert [sql.split()[0] for sql in sent] == (
        "BEGIN SAVE INSERT ROLLBACK SAVE INSERT SAVE INSERT ROLLBACK".split()
    )
    assert "[_headwater_state]" in checkpoint
    assert '"cursor": "1"' in checkpoint
    assert commit.startswith("COMMIT")
    assert (record.steps[0].rows_written, record.steps[0].dirty_rows) == (1, 1)


@pytest.mark.parametrize(
    ("answers", "error", "message"),
    [
        ({"^INSERT": Fault(9002, "The log is full.", 17)}, HeadwaterError, "The log is full"),
        ({"^INSERT": Fault(596, "The session is killed.", 21)}, ConnectionFailed, "lost the connection"),
        ({"^INSERT": Fault(50000, "No."), "^ROLLBACK": Fault(3903, "No BEGIN.")}, HeadwaterError, "No. That ended"),
    ],
)  # fmt: skip
def test_other_errors_fail_the_load_and_its_new_table_goes(server, csv, answers, error, message):
    answer(server, {**answers, "CodePage": [("id", 0, None, None)], "SELECT count": [(0,)]})

    with pytest.raises(error, match=message):
        headwater.copy(csv("id\n1\n"), server.url, to="t", max_dirty=9)

    assert changes(server)[-1] == "DROP TABLE [dbo].[t]"
    assert not [sql for sql in server.heard if "COMMIT" in sql]


def typed(kind, data):
    return tds_protocol.Typed(bytes(kind), bytes([len(data)]) + data)


def clock(micros):
    return micros.to_bytes(5, "little")


def test_the_driver_gives_each_type_exactly(server):
    last_day, last_micro = (3_652_058).to_bytes(3, "little"), clock(86_400 * 10**6 - 1)
    sent = {
        ("money", 8, 19, 4): (typed([0x6E, 8], struct.pack("<iI", -(2**31), 1)), "-922337203685477.5807"),
        ("smallmoney", 4, 10, 4): (typed([0x6E, 4], struct.pack("<i", 12345)), "1.2345"),
        ("decimal", 17, 38, 37): (
            typed([0x6A, 17, 38, 37], b"\0" + (10**38 - 1).to_bytes(16, "little")),
            "-9." + "9" * 37,
        ),
        ("decimal", 17, 38, 38): (
            typed([0x6A, 17, 38, 38], b"\0" + (10**38 - 1).to_bytes(16, "little")),
            "-0." + "9" * 38,
        ),
        ("tinyint", 1, 3, 0): (typed([0x26, 1], b"\xff"), "255"),
        ("bit", 1, 1, 0): (typed([0x68, 1], b"\1"), "true"),
        ("real", 4, 24, 0): (typed([0x6D, 4], struct.pack("<f", 0.1)), "0.1"),
        ("datetime", 8, 23, 3): (
            typed([0x6F, 8], struct.pack("<iI", -53690, 299)),
            "1753-01-01 00:00:00.997000",
        ),
        ("smalldatetime", 4, 16, 0): (
            typed([0x6F, 4], struct.pack("<HH", 65535, 1439)),
            "2079-06-06 23:59:00",
        ),
        ("date", 3, 10, 0): (typed([0x28], bytes(3)), "0001-01-01"),
        ("time", 5, 15, 6): (typed([0x29, 6], last_micro), "23:59:59.999999"),
        ("datetime2", 8, 26, 6): (typed([0x2A, 6], last_micro + last_day), "9999-12-31 23:59:59.999999"),
        ("datetimeoffset", 10, 33, 6): (
            typed([0x2B, 6], clock(1) + last_day + struct.pack("<h", -210)),
            "9999-12-31 00:00:00.000001+00:00",
        ),
        ("uniqueidentifier", 16, 0, 0): (
            typed([0x24, 16], bytes(range(16))),
            "03020100-0504-0706-0809-0a0b0c0d0e0f",
        ),
        ("varbinary", 9, 0, 0): (tds_protocol.Typed(b"\xa5\x09\0", b"\0\0"), "\\x"),
        ("nvarchar", 18, 0, 0): ("\ufeff\0😀 ", "\ufeff\0😀 "),
    }
    has_table(server, {f"c{n}": kind for n, kind in enumerate(sent)})
    answer(server, {r"^SELECT \[c0\]": [[value for value, _ in sent.values()]]})

    with connector_of(server.url).open_source(Source(connection="db", table="t"), Cancellation()) as reader:
        (batch,) = reader.streams(ReadRequest(range(len(sent)), 10))[0]
        texts = map(to_text, batch.rows.columns, (column.type for column in reader.describe({}).columns))

    assert [text[0].as_py() for text in texts] == [text for _, text in sent.values()]


def test_a_table_is_read_with_every_digit_and_named_for_lineage(server, sqlite, tmp_path):
    has_table(server, {"id": INT, "v": ("varchar", 9, 0, 0), "seen": ("datetimeoffset", 10, 34, 7)})
    rows = [(1, "青山", "2026-01-02 08:00:00.1234567 +08:00"), (2, "", None)]
    answer(server, {r"^SELECT \[id\]": rows})
    sqlite.execute("CREATE TABLE t (id integer, v text, seen text)")

    headwater.copy(server.url, sqlite.url, table="t", events=tmp_path / "events.jsonl")

    assert server.heard[-1] == (
        "SELECT [id], CAST([v] AS nvarchar(9)), CAST([seen] AS nvarchar(34)) FROM [dbo].[t]"
    )
    assert sqlite.rows("t") == [(1, "青山", "2026-01-02 00:00:00.123456700+00:00"), (2, "", None)]
    (read,) = json.loads((tmp_path / "events.jsonl").read_text().splitlines()[-1])["inputs"]
    assert (read["namespace"], read["name"]) == (f"mssql://127.0.0.1:{server.port}", "shop.dbo.t")


@pytest.mark.parametrize(
    ("kind", "least", "condition"),
    [
        (("timestamp", 8, 0, 0), 255, "[c] >= 0x00000000000000ff AND [c] < 0x0000000000000100"),
        (("timestamp", 8, 0, 0), None, "[c] < 0x0000000000000100"),
        (("datetime", 8, 23, 3), datetime(2026, 1, 2, 0, 0, 0, 7000), "[c] >= CAST('2026-01-02 00:00:00.006000' AS datetime2)"),
    ],
)  # fmt: skip
def test_a_cursor_loses_no_row_to_an_open_transaction_or_to_rounding(server, kind, least, condition):
    has_table(server, {"c": kind})
    answer(server, {"MIN_ACTIVE_ROWVERSION": [(256,)]})

    with connector_of(server.url).open_source(
        Source(connection="there", table="t"), Cancellation()
    ) as reader:
        reader.streams(ReadRequest([0], 10, least and Since(0, least), cursor=0))

    assert server.heard[-1].partition(" WHERE ")[2] == condition


def test_a_query_is_described_and_runs_in_a_transaction_that_never_commits(server, sqlite):
    described = [(None, "v", "varchar", 9, 0, 0), (None, None, *INT)]
    answer(server, {"describe_first": described, "sp_executesql": [("a", 1)]})

    headwater.copy(server.url, sqlite.url, query="SELECT 'a' v, 1 ORDER BY 1", to="t")
    with pytest.raises(HeadwaterError, match="not a statement with DROP"):
        headwater.copy(server.url, sqlite.url, query="SELECT 1 DROP TABLE t", to="t")

    assert changes(server) == [
        "BEGIN TRANSACTION",
        "EXEC sp_executesql N'SELECT ''a'' v, 1 ORDER BY 1' WITH RESULT SETS ((c0 nvarchar(9), c1 int))",
    ]
    assert sqlite.query("SELECT v, column2 FROM t") == [("a", 1)]


def test_a_batch_runs_to_its_end_and_tells_its_count_its_transaction_and_a_late_error(server):
    answer(server, {"late": ([(1,)], 3, [(2,)], Fault(8134, "Divide by zero")), "UPDATE": 7})

    assert execute(server, "UPDATE t SET n = 1") == (7, False)
    assert execute(server, "BEGIN TRAN; UPDATE t SET n = 1") == (7, True)
    with pytest.raises(HeadwaterError, match=r"^Divide by zero$"):
        execute(server, "EXEC late")


def test_a_stop_ends_a_statement(server):
    answer(server, {"WAITFOR": HANG})
    cancellation = Cancellation()

    def stop():
        eventually(lambda: "WAITFOR" in "".join(server.heard))
        cancellation.cancel()

    threading.Thread(target=stop).start()
    with pytest.raises(Cancelled), connector_of(server.url).open_session(cancellation) as session:
        session.execute("WAITFOR DELAY '01:00'")


def test_tls_checks_what_it_is_told_to_before_the_password_is_sent(server, tmp_path):
    def said(**fields):
        return connector_of(server.url, **fields).test(Cancellation())

    def refused(**fields):
        before = server.logins
        with pytest.raises(ConnectionFailed, match="must offer TLS"):
            said(**fields)
        return server.logins == before

    assert said() == f"SQL Server 16.0 at 127.0.0.1:{server.port}, as loader, without TLS"
    assert refused(tls="require")
    other, server.context = certify(tmp_path, "127.0.0.9")
    assert said().endswith("with TLS")
    assert refused(tls_ca=str(other))
    own, server.context = certify(tmp_path)
    assert said(tls_ca=str(own)).endswith("with verified TLS")
    assert refused(tls_ca=str(other))
    assert refused(tls="verify")
    assert "FREETDSCONF" not in os.environ


def test_through_a_tunnel_the_certificate_must_be_the_hosts(server, tmp_path, monkeypatch):
    monkeypatch.setattr(network, "tunnel_of", lambda spec: nullcontext(server.port))
    authority, server.context = certify(tmp_path, "127.0.0.9")

    assert "verified TLS" in connector_of(URL, host="127.0.0.9", tls_ca=str(authority)).test(Cancellation())


def test_a_wrong_password_is_tried_once_and_not_shown(server, tmp_path):
    server.context = certify(tmp_path)[1]
    server.refusal = Fault(18456, f"Login failed for user '{PASSWORD}'.", 14)

    with pytest.raises(ConnectionFailed, match=r"user '\*\*\*'. Check the user, the password"):
        connector_of(server.url).test(Cancellation())

    assert server.logins == 1


def test_a_closed_port_is_named():
    unproven.check_a_closed_port(URL, "SQL Server")


def test_a_missing_driver_names_its_extra(monkeypatch):
    unproven.check_a_missing_driver(URL, "pymssql", "sqlserver", monkeypatch)


def test_a_url_for_odbc_keeps_its_meaning():
    spec = spec_of("mssql+pyodbc://me@db/shop?driver=ODBC+Driver+18&Encrypt=yes&TrustServerCertificate=yes")

    assert (spec.type, spec.tls, spec.options) == ("sqlserver", "require", {})
