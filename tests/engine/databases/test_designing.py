from dataclasses import replace
from pathlib import Path

import pytest

from headwater.connectors.cancellation import Cancellation
from headwater.engine.databases import browsing, designing, fragments
from headwater.engine.databases.model import ColumnDesign, TableDesign
from headwater.errors import BuildError, Conflict, DefinitionError, HeadwaterError, NotFound
from headwater.sql.dialects import DUCKDB, MYSQL, POSTGRES, SQLITE
from tests.databases import EMBEDDED, MYSQLS, SERVERS, on


@pytest.fixture
def alter(call):
    """Alters a table as a form would: from its description, with columns changed, dropped (None) or added."""

    def apply(changes=None, *, table="t", add=(), dry_run=False, **fields):
        found, changes = call(browsing.describe, None, table), changes or {}
        columns = [
            replace(
                ColumnDesign(c.name, c.type, c.nullable, c.default, c.comment, c.name),
                **changes.get(c.name, {}),
            )
            for c in found.columns
            if changes.get(c.name, {}) is not None
        ]
        key = next((key.columns for key in found.keys if key.kind == "primary"), [])
        design = replace(TableDesign(found.name, [*columns, *add], key, found.comment), **fields)
        return call(designing.alter_table, None, table, design, dry_run=dry_run)

    return apply


def test_a_table_with_odd_names_from_creation_to_drop(database, call, run, alter):
    name, column = "<b>a.\"b`'; 100%s 数", "x\\\"`'); -- %s?"
    note = None if database.system == "sqlite" else "it's \\ <i>; 数"
    columns = [
        ColumnDesign("id", "bigint"),
        ColumnDesign(column, "text", False, "'a;b'", note),
        ColumnDesign("n", "int", default="1 + 2"),
    ]
    design = TableDesign(name, columns, ["id"], note)

    planned = call(designing.create_table, None, design, dry_run=True)
    assert database.server or not Path(database.name).exists()
    assert call(designing.create_table, None, design, dry_run=False) == planned
    found = call(browsing.describe, None, name)
    run(f"INSERT INTO {found.relation} (id) VALUES (1)")

    assert [(c.name, c.nullable, c.comment) for c in found.columns] == [
        ("id", False, None),
        (column, False, note),
        ("n", True, None),
    ]
    assert found.comment == note
    assert call(browsing.rows, None, name, offset=0, limit=1, order_by=column, descending=False).rows == [
        ["1", "a;b", "3"]
    ]
    assert alter(table=name) == []
    with pytest.raises(Conflict, match="already has a table"):
        call(designing.create_table, None, design, dry_run=True)
    call(designing.drop_table, None, name, dry_run=False)
    assert database.tables() == set()
    with pytest.raises(NotFound):
        call(designing.drop_table, None, name, dry_run=False)


def test_every_offered_type_can_be_created_in_the_letter_case_of_the_connection(connection, call):
    types = call(browsing.completions, None).types
    design = TableDesign("Wide", [ColumnDesign(f"c{n}", native) for n, native in enumerate(types)], ["c0"])

    designing.create_table(
        connection.model_copy(update={"letter_case": "upper"}), Cancellation(), None, design, dry_run=False
    )

    assert call(browsing.completions, None).tables == {"WIDE": [f"C{n}" for n in range(len(types))]}


def test_rename_add_and_drop(database, call, alter):
    database.execute(
        "CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT, c INT); INSERT INTO t VALUES (1, 2, 3, 4)"
    )

    alter(
        {"id": {"name": "key"}, "a": {"name": "b"}, "b": {"name": "a"}, "c": None},
        add=[ColumnDesign("d", "int", False, "-5")],
        name="T",
        primary_key=["key"],
    )

    assert call(browsing.completions, None).tables == {"T": ["key", "b", "a", "d"]}
    assert database.rows("T" if database.is_mysql else '"T"') == [(1, 2, 3, -5)]


@on(*SERVERS, "duckdb")
def test_types_nullability_defaults_comments_and_a_new_key(database, call, alter):
    database.execute(
        "CREATE TABLE t (id INT, a VARCHAR(5) DEFAULT 'x', b INT NOT NULL DEFAULT 1); INSERT INTO t VALUES (1, '42', 3)"
    )

    alter(
        {
            "a": {"name": "n", "type": "bigint", "default": "7", "nullable": False, "comment": "why"},
            "b": {"nullable": True, "default": None},
        },
        primary_key=["id"],
        comment="all",
    )
    database.execute("INSERT INTO t (id) VALUES (2)")
    found = call(browsing.describe, None, "t")

    assert database.rows("t") == [(1, 42, 3), (2, 7, None)]
    assert [(c.name, c.nullable, c.comment) for c in found.columns] == [
        ("id", False, None),
        ("n", False, "why"),
        ("b", True, None),
    ]
    assert (found.comment, [(key.kind, key.columns) for key in found.keys]) == ("all", [("primary", ["id"])])


def test_a_failed_change_leaves_the_table_as_it_was(database, call, alter):
    database.execute("CREATE TABLE t (a VARCHAR(9), b INT); INSERT INTO t VALUES ('too long', 1)")
    changes = {"b": None, "a": {"type": "varchar(3)"} if database.server else {}}

    with pytest.raises(HeadwaterError, match=r"too long|truncated|NOT NULL"):
        alter(changes, add=[] if database.server else [ColumnDesign("c", "int", nullable=False)])

    assert database.rows("t") == [("too long", 1)]


@on(*SERVERS)
def test_another_primary_key(database, call, alter):
    database.execute("CREATE TABLE t (a INT PRIMARY KEY, b INT)")

    alter(primary_key=["b", "a"])

    assert [key.columns for key in call(browsing.describe, None, "t").keys] == [["b", "a"]]


@on(*MYSQLS)
def test_mysql_keeps_what_the_design_does_not_mention(database, alter):
    database.execute(
        r"""CREATE TABLE t (id INT UNSIGNED AUTO_INCREMENT PRIMARY KEY, s VARCHAR(5) CHARACTER SET latin1 COLLATE latin1_bin DEFAULT 'a\\''b',
        at TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3), n INT CHECK (n > 0), g INT AS (n + 1) STORED,
        h INT DEFAULT -1 INVISIBLE, j JSON, e ENUM('NOT', 'x, y') DEFAULT 'NOT', x TEXT DEFAULT ('it''s'), b BIT(2) DEFAULT b'10', KEY (s))"""
    )
    names = ["id", "s", "at", "n", "g", "h", "j", "e", "x", "b"]
    before = database.query("SHOW CREATE TABLE t")[0][1]

    alter({name: {"comment": "c"} for name in names} | {"s": {"type": "varchar(9)", "comment": "c"}})
    after = database.query("SHOW CREATE TABLE t")[0][1]

    assert after.count(" COMMENT 'c'") == 10
    assert after.replace(" COMMENT 'c'", "") == before.replace("varchar(5)", "varchar(9)")
    alter({"j": {"name": "k", "comment": None}})
    with pytest.raises(Exception, match=r"CONSTRAINT|Invalid JSON"):
        database.execute("INSERT INTO t (k) VALUES ('not json')")


@on("mariadb")
def test_a_default_that_does_not_read_back_is_not_restated(database, alter):
    database.execute(
        "CREATE TABLE t (s VARCHAR(5) DEFAULT '😀', b VARBINARY(1) DEFAULT 0xff, f FLOAT DEFAULT 1.2345678)"
    )

    for name in "sbf":
        with pytest.raises(BuildError, match="its default may not read back exactly"):
            alter({name: {"comment": "c"}})


@on("postgresql")
def test_postgresql_keeps_what_the_design_does_not_mention(database, alter):
    database.execute(
        """CREATE TABLE t (id serial, i int GENERATED ALWAYS AS IDENTITY, s varchar(5) COLLATE "C" UNIQUE, n int DEFAULT 1,
        g int GENERATED ALWAYS AS (n + 1) STORED)"""
    )

    alter({"id": {"type": "bigint"}, "i": {"type": "bigint"}, "s": {"type": "text"}, "g": {"type": "bigint"}})
    database.execute("SELECT setval('t_id_seq', 5000000000); INSERT INTO t DEFAULT VALUES")

    assert database.rows("t") == [(5000000001, 1, None, 1, 2)]
    assert database.query("SELECT pg_collation_for(s) FROM t") == [('"C"',)]


@on("duckdb")
def test_duckdb_keeps_what_the_design_does_not_mention(database, alter):
    database.execute(
        "CREATE TABLE t (s VARCHAR COLLATE nocase, n INT, g INT AS (n + 1)); INSERT INTO t VALUES ('a', 1)"
    )

    alter({"s": {"type": "text"}, "g": {"name": "h"}})

    assert database.query("SELECT h FROM t WHERE s = 'A'") == [(2,)]


@on(*EMBEDDED)
def test_what_cannot_be_done_in_place_is_refused_by_name(database, alter):
    database.execute(
        "CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT, c INT); CREATE INDEX i ON t (a); CREATE INDEX j ON t (b, c)"
    )
    refusals = [
        ({"primary_key": ["a"]}, "cannot change .*primary key"),
        ({"changes": {"id": {"type": "text"}}}, 'cannot change the type of column "id"'),
        ({"changes": {"a": None}}, 'index "i"'),
        ({"changes": {"b": None}}, r'column "b" is part of the index on \(b, c\)'),
        ({"changes": {"a": {"was": None}}}, "dropped and added again"),
        ({"columns": [ColumnDesign(name, "int", was=name) for name in ("id", "c", "b", "a")]}, "order"),
    ]

    for options, message in refusals:
        with pytest.raises(BuildError, match=message):
            alter(dry_run=True, **options)


@on("sqlite", "duckdb", "mariadb", "mysql")
def test_a_view_that_has_lost_its_table_says_so_and_can_be_dropped(database, call):
    database.execute("CREATE TABLE gone (a INT); CREATE VIEW v AS SELECT * FROM gone; DROP TABLE gone")

    with pytest.raises(HeadwaterError, match=r"gone|references invalid table"):
        call(browsing.rows, None, "v", offset=0, limit=1, order_by=None, descending=False)
    call(designing.drop_table, None, "v", dry_run=False)

    assert call(browsing.tables, None) == []


def test_drop_takes_views_and_never_cascades(database, call):
    cascade = "" if database.system == "duckdb" else "ON DELETE CASCADE"
    database.execute(
        f"""CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES t (id) {cascade});
        INSERT INTO t VALUES (1); INSERT INTO child VALUES (1); CREATE VIEW v AS SELECT 1 AS one"""
    )

    call(designing.drop_table, None, "v", dry_run=False)
    with pytest.raises(HeadwaterError, match=r"child|foreign key"):
        call(designing.drop_table, None, "t", dry_run=False)

    assert [table.name for table in call(browsing.tables, None)] == ["child", "t"]
    assert database.rows("child") == [(1,)]


@on("sqlite")
@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"name": " "}, "a table needs a name"),
        ({"name": "a\0"}, r"U\+0000"),
        ({"name": "_headwater_x"}, "kept for"),
        ({"comment": "\ud800"}, r"U\+D800"),
        ({"comment": "note"}, "SQLite cannot keep comments"),
        ({"columns": []}, "number of columns"),
        ({"columns": [ColumnDesign("a", "int"), ColumnDesign("A", "int")]}, "named twice"),
        ({"columns": [ColumnDesign("a", "int, b int")]}, "a type alone"),
        ({"columns": [ColumnDesign("a", "int", default="1), b int DEFAULT (2")]}, "closes a bracket"),
        ({"primary_key": ["b"]}, "not a column"),
    ],
)
def test_bad_designs(call, fields, message):
    with pytest.raises(HeadwaterError, match=message):
        call(
            designing.create_table,
            None,
            replace(TableDesign("t", [ColumnDesign("a", "int")]), **fields),
            dry_run=True,
        )


@pytest.mark.parametrize("dialect", [POSTGRES, MYSQL, SQLITE, DUCKDB], ids=lambda dialect: dialect.name)
def test_a_type_or_default_carries_nothing_else(dialect):
    for native in (
        "numeric(10, 2)",
        "timestamp(3) with time zone",
        "enum('a;', 'b)')",
        "int unsigned",
        "text COLLATE nocase",
        "a.b[]",
        "STRUCT(a INT)",
    ):
        fragments.check_type(native, "c", dialect)
    for default in ("-1", "'a''; --'", "concat('a', ',')", "now() + interval '1 day'", "'{}'::jsonb"):
        fragments.check_default(default, "c", dialect)
    anywhere = [
        "int; DROP TABLE t",
        "int -- ",
        "1--1",
        "int /* */",
        "int)",
        "int(",
        "x('",
        "x('a''",
        "x($$)$$)",
        "x(#\n)",
        "1, 2",
        r"x(E'\')",
        "\ud800",
    ]

    for native in [
        *anywhere,
        "",
        "int PRIMARY KEY",
        "int REFERENCES t",
        "unique",
        "int DEFAULT 1",
        "check(1)",
        "text USING (1)",
        "int FIRST",
    ]:
        with pytest.raises(DefinitionError):
            fragments.check_type(native, "c", dialect)
    for default in anywhere:
        with pytest.raises(DefinitionError):
            fragments.check_default(default, "c", dialect)
