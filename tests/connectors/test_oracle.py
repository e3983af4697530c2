"""Oracle, with a stand-in for the driver's connection. With a URL in HEADWATER_TEST_ORACLE, a server too.

The stand-in runs no SQL, so it proves what is sent and how answers are taken, and not that Oracle accepts it.
"""

import inspect
import os
import re
import socket
import ssl
import subprocess
import threading
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from types import SimpleNamespace

import oracledb
import pyarrow as pa
import pytest
from oracledb.errors import _Error

import headwater
from headwater import HeadwaterError
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.oracle import catalog, client, types
from headwater.connectors.protocols import ReadRequest, Since
from headwater.errors import ConnectionFailed
from headwater.spec.endpoints import Source
from headwater.sql.tables import Column
from headwater.sql.types import parse_type
from tests.connectors import unproven
from tests.connectors.contract import LOOK_ALIKES, Place
from tests.connectors.every_type import TYPES, fill
from tests.connectors.unproven import PASSWORD, assert_parses, connector_of, spec_of
from tests.mailbox import certify

REAL = os.getenv("HEADWATER_TEST_ORACLE")
URL = f"oracle://app:{PASSWORD}@127.0.0.1?service_name=shop"
INT = ("NUMBER", 22, None, 9, 0)
FORM = "YYYY-MM-DD HH24:MI:SS"


def fault(code, text):
    detail = _Error(f"ORA-{code:05}: {text}", code=code)
    return detail.exc_type(detail)


def described(name, kind, size=None, precision=None, scale=None, is_json=False):
    fields = {"display_size": size, "precision": precision, "scale": scale, "is_json": is_json}
    assert all(hasattr(oracledb.FetchInfo, field) for field in fields)
    return SimpleNamespace(name=name, type_code=getattr(oracledb, f"DB_TYPE_{kind}"), **fields)


class Cursor:
    warning = description = None

    def __init__(self, server):
        self._server, self._bound = server, []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def setinputsizes(self, *bound):
        self._bound = [kind.name.removeprefix("DB_TYPE_") for kind in bound]

    def parse(self, sql):
        self.description = self._server.described

    def execute(self, sql, values=()):
        self.executemany(sql, [values])

    def executemany(self, sql, rows):
        assert {len(row) for row in rows} == {len(self._bound)}
        assert re.findall(r":p(\d+)", sql) == [str(n) for n in range(len(self._bound))]
        self._server.heard.append((sql, self._bound, rows))
        answer = next((a for sign, a in self._server.answers.items() if re.search(sign, f"{sql} {rows}")), [])
        if isinstance(answer, Exception):
            raise answer
        self._rows, self.rowcount = list(answer), len(rows)
        self.warning = "DPY-7000: creation succeeded with compilation errors" if "broken" in sql else None

    def fetchmany(self, size=100):
        rows, self._rows = self._rows[:size], self._rows[size:]
        return rows

    def fetchall(self):
        return self._rows


class Server:
    version, max_identifier_length = "11.2.0.4.0", 30

    def __init__(self):
        self.heard = []
        self.answers = {"CURRENT_SCHEMA": [("APP",)], "nls_database": [("AL32UTF8",), ("AL16UTF16",)]}

    def cursor(self):
        return Cursor(self)

    def commit(self):
        self.heard.append(("COMMIT", [], []))

    def close(self):
        pass

    def has_table(self, columns, virtual=None):
        """The table `T`, whose first column is its key. Each is its type's name, length, unit and digits."""
        first = next(iter(columns))
        self.answers |= {
            "^SELECT table_name FROM": [("T",)],
            "o.table_name = 'T'": [("T", "table", None, Decimal(0))],
            "all_tab_cols": [
                (
                    name,
                    *kind,
                    "YN"[name == first],
                    *(("YES", None, "1") if name == virtual else ("NO", None, None)),
                )
                for name, kind in columns.items()
            ],
            "all_cons_columns": [("primary", "PK", first, None, None, None)],
        }

    def changes(self):
        return [sql for sql, _, _ in self.heard if not sql.lstrip().startswith(("SELECT", "ALTER SESSION"))][
            1:
        ]

    def last(self, start):
        return [heard for heard in self.heard if heard[0].startswith(start)][-1]


@pytest.fixture
def server(monkeypatch):
    server, signature = Server(), inspect.signature(oracledb.connect)
    monkeypatch.setattr(oracledb, "connect", lambda **given: signature.bind(**given) and server)
    return server


if REAL:

    @pytest.mark.servers
    class TestServer(unproven.ServerContract):
        @pytest.fixture
        def place(self):
            spec = spec_of(REAL)
            with unproven.emptied(REAL) as schema:
                yield Place(
                    {"url": REAL, "letter_case": "keep"},
                    lambda name: {"table": name},
                    lambda name: (f"oracle://{spec.host}:{spec.port}", f"{spec.service}.{schema}.{name}"),
                    cannot_hold=["word", "raw"],
                    wrong_secret={"password": "not-the-password"},
                )

        def test_empty_null_and_look_alikes_stay_distinct(self, place, local):
            """But for empty text, which is refused unless it may become NULL."""
            local.execute("CREATE TABLE notes (id int, body text)")
            local.insert("notes", list(enumerate(LOOK_ALIKES)))

            with pytest.raises(HeadwaterError, match="empty_as_null"):
                place.put(local, "notes")
            place.connection["empty_as_null"] = True
            place.put(local, "notes")

            assert place.rows(local, "notes") == [(n, text or None) for n, text in enumerate(LOOK_ALIKES)]


def test_the_stand_in_has_nothing_that_the_driver_lacks():
    for own, real in ((Cursor, oracledb.Cursor), (Server, oracledb.Connection)):
        names = {name for name in vars(own) if name[0] != "_"} - {"has_table", "changes", "last"}
        assert names <= set(dir(real))


@pytest.mark.parametrize(
    ("listed", "native", "logical", "selected"),
    [
        (("NUMBER", 22, None, None, None), "NUMBER", "decimal", "{}"),
        (("NUMBER", 22, None, None, 0), "NUMBER(38)", "decimal(38,0)", "{}"),
        (("NUMBER", 22, None, 10, 0), "NUMBER(10)", "bigint", "{}"),
        (("NUMBER", 22, None, 5, -2), "NUMBER(5,-2)", "decimal(7,0)", "{}"),
        (("NUMBER", 22, None, 2, 5), "NUMBER(2,5)", "decimal(5,5)", "{}"),
        (("FLOAT", 22, None, 126, None), "FLOAT(126)", "decimal", "{}"),
        (("BINARY_FLOAT", 4, None, None, None), "BINARY_FLOAT", "real", "{}"),
        (("VARCHAR2", 10, "B", None, None), "VARCHAR2(10 BYTE)", "varchar(10)", "{}"),
        (("NCHAR", 10, "C", None, None), "NCHAR(10)", "varchar(10)", "{}"),
        (("RAW", 16, None, None, None), "RAW(16)", "varbinary(16)", "{}"),
        (("CLOB", 4000, None, None, None), "CLOB", "text", "{}"),
        (("XMLTYPE", 2000, None, None, None), "XMLTYPE", "text", "XMLSERIALIZE(CONTENT {} AS CLOB)"),
        (("DATE", 7, None, None, None), "DATE", "timestamp(0)", "{}"),
        (("TIMESTAMP(6)", 11, None, None, 6), "TIMESTAMP(6)", "timestamp", "{}"),
        (("TIMESTAMP(9)", 11, None, None, 9), "TIMESTAMP(9)", "timestamp(9)", f"LTRIM(TO_CHAR({{}}, 'S{FORM}.FF9'))"),
        (("TIMESTAMP(3) WITH LOCAL TIME ZONE", 11, None, None, 3), "TIMESTAMP(3) WITH LOCAL TIME ZONE", "timestamptz(3)",
         f"""LTRIM(TO_CHAR(SYS_EXTRACT_UTC({{}}), 'S{FORM}.FF6"+00:00"'))"""),
        (("INTERVAL YEAR(2) TO MONTH", 5, None, 2, 0), "INTERVAL YEAR(2) TO MONTH", "text", "TO_CHAR({})"),
    ],
)  # fmt: skip
def test_its_types_are_read_as(listed, native, logical, selected):
    assert types.spelling(*listed) == native
    assert types.logical_type(native) == parse_type(logical)
    assert types.selected("c", native) == selected.format('"c"')


def test_a_type_that_has_no_text_is_refused():
    with pytest.raises(HeadwaterError, match='"SHAPE" is SDO_GEOMETRY; leave it out'):
        types.selected("SHAPE", "SDO_GEOMETRY")


def test_new_columns_get_types_that_hold_their_values():
    made = {
        "tinyint": "NUMBER(3)",
        "decimal": "NUMBER",
        "decimal(65,30)": "VARCHAR2(68 CHAR)",
        "varchar(1000)": "VARCHAR2(1000 CHAR)",
        "varchar(1001)": "CLOB",
        "varbinary(16)": "RAW(16)",
        "timestamp(7)": "TIMESTAMP(9)",
    }
    kept = ["DATE", "NUMBER", "VARCHAR2(4000 CHAR)", "NVARCHAR2(10)"]

    assert {name: types.native_type(Column("c", parse_type(name)), None)[0] for name in made} == made
    assert [types.native_type(types.column("c", native), None)[0] for native in kept] == kept


@pytest.mark.parametrize(
    ("found", "wanted"),
    [
        (described("c", "NUMBER", precision=0, scale=-127), Decimal),
        (described("c", "NUMBER"), Decimal),
        (described("c", "NUMBER", precision=9, scale=2), Decimal),
        (described("c", "NUMBER", precision=9, scale=0), None),
        (described("c", "BLOB"), oracledb.DB_TYPE_LONG_RAW),
        (described("c", "VARCHAR", is_json=True), str),
    ],
)
def test_no_number_is_fetched_as_a_float_and_no_document_is_parsed(found, wanted):
    def var(*given, **named):
        return inspect.signature(oracledb.Cursor.var).bind(None, *given, **named).arguments["typ"]

    assert client._fetched_as(SimpleNamespace(var=var, arraysize=5), found) is wanted


def test_the_catalogs_queries_are_oracles_sql():
    assert_parses(unproven.queries_of(catalog), "oracle")


def test_a_table_is_described_with_its_keys(server):
    server.has_table({"ID": INT, "N": ("NUMBER", Decimal(22), None, Decimal(9), Decimal(2))})
    server.answers["all_cons_columns"] += [("foreign", "FK", n, "HR", "P", n.lower()) for n in ("ID", "N")]
    server.answers["all_users"] = [("APEX_240100",), ("APP",), ("SYS",), ("SYSTEMS",)]

    with connector_of(URL).open_catalog(Cancellation()) as found:
        schemas, table = found.schemas(), found.describe("APP", "T")

    assert schemas == ["APP", "SYSTEMS"]
    assert [(c.type, c.nullable) for c in table.columns] == [("NUMBER(9)", False), ("NUMBER(9,2)", True)]
    assert [(key.kind, key.columns, key.references) for key in table.keys] == [
        ("primary", ["ID"], None),
        ("foreign", ["ID", "N"], "HR.P (id, n)"),
    ]


@pytest.mark.parametrize(
    ("version", "own"), [("11.2.0.4.0", "hidden_column = 'NO'"), ("19.3.0.0.0", "user_generated = 'YES'")]
)
def test_invisible_columns_are_asked_for_where_there_are_any(server, version, own):
    server.version = version
    server.has_table({"ID": INT})

    with connector_of(URL).open_catalog(Cancellation()) as tables:
        tables.describe("APP", "T")

    assert [own in sql for sql, _, _ in server.heard if "all_tab_cols" in sql] == [True]


def test_a_new_table_is_made_first_and_takes_every_type_exactly(server, new_database):
    local = new_database("duckdb")
    fill(local, "t")
    local.execute("DELETE FROM t WHERE id = 0; COMMENT ON TABLE t IS '订单'")

    headwater.copy(local.url, f"{URL}&empty_as_null=true", table="t", key="id")

    create, _, comment, _, save, insert, commit = server.changes()
    assert create == (
        'CREATE TABLE "APP"."T" ("ID" NUMBER(10) NOT NULL, "FLAG" NUMBER(1), "SMALL" NUMBER(5), '
        '"MEDIUM" NUMBER(10), "BIG" NUMBER(19), "HUGE" NUMBER(20), "MONEY" NUMBER(12,2), '
        '"FINE" NUMBER(38,18), "WIDE" CLOB, "SINGLE" BINARY_FLOAT, "TWICE" BINARY_DOUBLE, '
        '"THIRD" BINARY_DOUBLE, "WORD" CLOB, "PROSE" CLOB, "RAW" BLOB, "DAY" DATE, '
        '"CLOCK" VARCHAR2(18 CHAR), "WALL" TIMESTAMP(6), "INSTANT" TIMESTAMP(6) WITH TIME ZONE, '
        '"TOKEN" VARCHAR2(36 CHAR), "DOCUMENT" CLOB, PRIMARY KEY ("ID"))'
    )
    assert (comment, save, commit) == (
        """COMMENT ON TABLE "APP"."T" IS '订单'""",
        "SAVEPOINT headwater",
        "COMMIT",
    )
    assert insert.endswith(
        f":p10, TO_DATE(:p11, '{FORM}'), :p12, TO_TIMESTAMP(:p13, '{FORM}.FF'), "
        f"FROM_TZ(TO_TIMESTAMP(:p14, '{FORM}.FF'), '+00:00'), :p15, :p16, :p17, :p18, :p19, :p20)"
    )
    _, bound, rows = server.last("INSERT")
    assert bound == [
        *["NUMBER"] * 8,
        *("BINARY_FLOAT", "BINARY_DOUBLE", "BINARY_DOUBLE"),
        *["VARCHAR"] * 5,
        *("LONG", "LONG", "LONG", "LONG_RAW", "LONG"),
    ]
    assert rows == [
        [
            *(1, 0, 32767, 2**31 - 1, 2**63 - 1, 2**64 - 1, Decimal("0.1"), Decimal("-1e-18"), -0.5, 5e-324, -1e22),
            *("9999-12-31 00:00:00", "23:59:59.999999", "9999-12-31 23:59:59.999999", "2024-03-10 09:30:00.000001"),
            *(TYPES["token"].values[1], f"-0.{'0' * 29}1", "青山茶业青山茶业", "NULL", b"", "[]"),
        ],
        [2, *[None] * len(TYPES)],
    ]  # fmt: skip
    assert_parses([create, comment, insert], "oracle")


def test_a_merge_locks_the_table_and_looks_keys_up(server, csv):
    server.has_table({"ID": INT, "V": ("VARCHAR2", 9, "C", None, None), "TWICE": INT}, virtual="TWICE")
    server.answers[r"^SELECT 0 FROM .*\[\[[13]"] = [(Decimal(0),)]

    rows = csv("id,v,twice,change\n1,a,2,changed\n2,b,4,added\n3,,,removed\n")
    headwater.copy(rows, URL, to="t", mode="merge")

    sent = {
        'UPDATE "APP"."T" SET "V" = :p0 WHERE "ID" = :p1': [["a", 1]],
        'INSERT INTO "APP"."T" ("ID", "V") VALUES (:p0, :p1)': [[2, "b"]],
        'DELETE FROM "APP"."T" WHERE "ID" = :p0': [[3]],
        'SELECT 0 FROM "APP"."T" WHERE "ID" = :p0 UNION ALL SELECT 1 FROM "APP"."T" WHERE "ID" = :p1': [
            [1, 2]
        ],
    }
    assert {sql: server.last(sql)[2] for sql in sent} == sent
    assert server.changes()[0] == 'LOCK TABLE "APP"."T" IN EXCLUSIVE MODE'
    assert server.changes().count("COMMIT") == 1
    assert_parses(sent, "oracle")


@pytest.mark.parametrize(
    ("kind", "fits", "sent", "unfit", "cause"),
    [
        (("VARCHAR2", 4, "B", None, None), "青山", "青山", "青山茶", "more than the 4 bytes"),
        (("CLOB", 4000, None, None, None), " ", " ", "😀", "CLOB lacks, in the character set gbk"),
        (("NVARCHAR2", 4, "C", None, None), "😀", "😀", "", "Oracle stores as NULL"),
        (("BLOB", 4000, None, None, None), "a", b"a", "", "Oracle stores as NULL"),
        (("NUMBER", 22, None, None, None), "." + "3" * 40, Decimal("." + "3" * 40), "3." + "3" * 39, "rounded"),
        (("NUMBER", 22, None, None, None), "1e125", Decimal("1e125"), "NaN", "not a value"),
        (("NUMBER", 22, None, 5, -2), "1200", 1200, "1250", "rounded"),
        (("FLOAT", 22, None, 5, None), "120", 120, "123", "rounded"),
        (("NUMBER", 22, None, 1, 0), "true", 1, "0.5", "fraction"),
        (("DATE", 7, None, None, None), "2026-01-02 08:00", "2026-01-02 08:00:00", "2026-01-02 08:00:00.5", "part of a second"),
        (("DATE", 7, None, None, None), "1582-10-15", "1582-10-15 00:00:00", "1582-10-10", "Oracle's calendar"),
        (("TIMESTAMP(9)", 11, None, None, 9), "0001-01-01 00:00:00.000000001", "0001-01-01 00:00:00.000000001", "infinity", "not a value"),
    ],
)  # fmt: skip
def test_what_the_server_would_alter_is_dirty(server, kind, fits, sent, unfit, cause):
    server.has_table({"V": kind})
    server.answers["nls_database"] = [("ZHS16GBK",), ("AL16UTF16",)]

    assert cause in unproven.write_but_the_last(URL, pa.array([fits, unfit]))

    assert server.last("INSERT")[2] == [[sent]]


def test_a_refused_row_is_set_aside_and_the_checkpoint_commits_with_the_rest(server, csv):
    server.has_table({"ID": INT})
    server.answers[r"^INSERT.*\[2\]"] = fault(1, "unique constraint (APP.PK) violated")

    record = headwater.copy(csv("id\n1\n2\n"), URL, to="t", cursor="id", max_dirty=1)

    state, *sent = server.changes()
    assert state == (
        'CREATE TABLE "APP"."_headwater_state" ("target" VARCHAR2(255 CHAR) NOT NULL, '
        '"name" VARCHAR2(255 CHAR) NOT NULL, "epoch" NUMBER(19) NOT NULL, "state" CLOB NOT NULL, '
        'PRIMARY KEY ("target", "name"))'
    )
    assert " ".join(sql.split()[0] for sql in sent) == (
        "COMMIT SAVEPOINT INSERT ROLLBACK SAVEPOINT INSERT SAVEPOINT INSERT ROLLBACK INSERT COMMIT"
    )
    assert '"cursor": "1"' in server.last("INSERT")[2][0][3]
    assert (record.steps[0].rows_written, record.steps[0].dirty_rows) == (1, 1)


@pytest.mark.parametrize(
    ("code", "error", "message"),
    [(1653, HeadwaterError, "^ORA-01653: no$"), (3113, ConnectionFailed, "lost the connection.*03113: no$")],
)
def test_other_errors_fail_the_load_and_its_new_table_goes(server, csv, code, error, message):
    server.answers |= {"^INSERT": fault(code, "no"), "SELECT count": [(Decimal(0),)]}

    with pytest.raises(error, match=message):
        headwater.copy(csv("id\n1\n"), URL, to="t", max_dirty=9)

    assert server.changes()[-2] == 'DROP TABLE "APP"."T"'


@pytest.mark.parametrize(
    ("name", "message"), [("n" * 31, "the 30 bytes"), ("青" * 16, "the 30 bytes"), ("😀", "a character")]
)
def test_a_name_is_measured_in_the_databases_character_set(server, name, message):
    server.answers["nls_database"] = [("ZHS16GBK",), ("AL16UTF16",)]

    with connector_of(URL).open_session(Cancellation()) as session:
        session.check_name("青" * 15)
        with pytest.raises(HeadwaterError, match=message):
            session.check_name(name)


def test_a_table_is_read_with_every_digit_from_its_cursor_on(server):
    instant = ("TIMESTAMP(6) WITH TIME ZONE", 13, None, None, 6)
    server.has_table(
        {"DAY": ("DATE", 7, None, None, None), "N": ("NUMBER", 22, None, None, None), "AT": instant}
    )
    day = datetime(2026, 1, 2, 8)
    server.answers['^SELECT "DAY"'] = [(day, Decimal("1E-40"), "2026-01-02 08:00:00.000000+00:00")]

    with connector_of(URL).open_source(Source(connection="there", table="t"), Cancellation()) as reader:
        (batch,) = reader.streams(ReadRequest([0, 1, 2], 10, Since(0, day)))[0]

    assert reader.dataset == ("oracle://127.0.0.1:1521", "shop.APP.T")
    assert batch.rows.to_pylist() == [{"DAY": day, "N": f"0.{'0' * 39}1", "AT": day.replace(tzinfo=UTC)}]
    assert server.heard[-1][0].endswith(f"""WHERE "DAY" >= TO_DATE('2026-01-02 08:00:00', '{FORM}')""")
    assert_parses([server.heard[-1][0]], "oracle")


def test_a_query_is_wrapped_only_for_what_the_driver_would_alter(server):
    def run(*columns):
        server.described = columns
        with connector_of(URL).open_source(
            Source(connection="there", query="SELECT * FROM t"), Cancellation()
        ) as reader:
            reader.streams(ReadRequest([0], 10))
            return [str(column.type) for column in reader.describe({}).columns], server.heard[-1][0]

    plain = [
        described("A", "NUMBER", 127, 0, -127),
        described("B", "NUMBER", 9, 6, 2),
        described("A", "VARCHAR", 5),
    ]

    assert run(*plain) == (["decimal", "decimal(6,2)", "varchar(5)"], "SELECT * FROM t")
    assert run(described("A", "TIMESTAMP", 23, 0, 9)) == (
        ["timestamp(9)"],
        f"""SELECT LTRIM(TO_CHAR("A", 'S{FORM}.FF9')) FROM (SELECT * FROM t)""",
    )


def test_ddl_ends_a_transaction_and_code_that_does_not_compile_fails(server):
    with connector_of(URL).open_session(Cancellation()) as session:
        session.execute("BEGIN")
        session.execute("BEGIN NULL; END;")
        assert session.in_transaction
        session.execute("TRUNCATE TABLE t")
        assert not session.in_transaction
        with pytest.raises(HeadwaterError, match="compilation errors; USER_ERRORS"):
            session.execute("CREATE PROCEDURE broken AS BEGIN nothing; END;")


def test_tls_checks_what_it_is_told_to(tmp_path):
    """The real driver, up to the first thing that it says over TLS."""

    def is_trusted(context, **fields):
        said = []

        def listen():
            with suppress(OSError), context.wrap_socket(listener.accept()[0], server_side=True) as line:
                said.append(line.recv(100))

        with socket.create_server(("127.0.0.1", 0)) as listener:
            (thread := threading.Thread(target=listen)).start()
            with pytest.raises(ConnectionFailed):
                connector_of(URL, port=listener.getsockname()[1], **fields).test(Cancellation())
            thread.join()
        return any(said)

    # The driver looks for the host among a certificate's names, and not among its addresses.
    own, key = tmp_path / "own.pem", tmp_path / "own.key"
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=127.0.0.1"
    subprocess.run([*request.split(), "-out", own, "-keyout", key], check=True, capture_output=True)
    (shown := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(own, key)
    other, misnamed = certify(tmp_path, "127.0.0.9")

    assert is_trusted(misnamed, tls="require")
    assert is_trusted(shown, tls_ca=str(own))
    assert not is_trusted(shown, tls_ca=str(other))
    assert not is_trusted(misnamed, tls_ca=str(other))


def test_a_server_that_is_too_old_says_to_set_thick(monkeypatch):
    def refuse(**_):
        raise oracledb.NotSupportedError(
            _Error("DPY-3010: this server version is not supported in thin mode")
        )

    monkeypatch.setattr(oracledb, "connect", refuse)

    with pytest.raises(ConnectionFailed, match=r"thin mode\. Set thick"):
        connector_of(URL).test(Cancellation())


def test_a_closed_port_is_named():
    unproven.check_a_closed_port(URL, "Oracle")


def test_a_missing_driver_names_its_extra(monkeypatch):
    unproven.check_a_missing_driver(URL, "oracledb", "oracle", monkeypatch)
