import subprocess
import sys
from pathlib import Path

import pytest

from headwater.connectors.cancellation import Cancellation
from headwater.engine.databases import browsing
from headwater.engine.databases.model import ResultColumn, Rows, Schema
from headwater.errors import BuildError, DefinitionError, NotFound
from headwater.spec.connections import FilesConnection
from tests.databases import EMBEDDED, MYSQLS, on

PAGE = {"offset": 0, "limit": 10, "order_by": None, "descending": False}


def test_schemas_tables_columns_and_keys(database, call, schema):
    database.execute(
        """
        CREATE TABLE shops (a INT, b INT, PRIMARY KEY (b, a));
        CREATE TABLE orders (id INT PRIMARY KEY, code VARCHAR(9) DEFAULT 'it''s' UNIQUE, a INT NOT NULL, b INT, day DATE,
                             FOREIGN KEY (b, a) REFERENCES shops (b, a));
        CREATE INDEX by_day ON orders (day, id);
        CREATE VIEW codes AS SELECT code FROM orders;
        CREATE TABLE _headwater_state (a INT)
        """
    )

    schemas = call(browsing.schemas)
    orders = call(browsing.describe, schema, "ORDERS")
    completions = call(browsing.completions, None)

    assert [each for each in schemas if each.is_default] == [Schema(schema, True)]
    assert not {each.name for each in schemas} & {"information_schema", "pg_catalog", "mysql", "sys"}
    assert [(t.name, t.kind, t.comment) for t in call(browsing.tables, None)] == [
        ("codes", "view", None),
        ("orders", "table", None),
        ("shops", "table", None),
    ]
    assert (orders.schema_name, orders.name) == (schema, "orders")
    assert [(c.name, c.nullable) for c in orders.columns] == [
        ("id", False),
        ("code", True),
        ("a", False),
        ("b", True),
        ("day", True),
    ]
    assert (orders.columns[1].type, orders.columns[1].default) == {
        "postgresql": ("character varying(9)", "'it''s'::character varying"),
        "sqlite": ("VARCHAR(9)", "'it''s'"),
        "duckdb": ("VARCHAR", "'it''s'"),
    }.get(database.system, ("varchar(9)", "'it''s'"))
    assert orders.columns[3].default is None
    assert [(k.kind, k.columns, k.references) for k in orders.keys] == [
        ("primary", ["id"], None),
        ("unique", ["code"], None),
        ("foreign", ["b", "a"], f"{schema}.shops (b, a)"),
        *[("index", ["b", "a"], None)] * database.is_mysql,
        ("index", ["day", "id"], None),
    ]
    assert orders.keys[-1].name == "by_day"
    assert call(browsing.describe, None, "codes").kind == "view"
    assert completions.tables == {
        "codes": ["code"],
        "orders": ["id", "code", "a", "b", "day"],
        "shops": ["a", "b"],
    }

    with pytest.raises(NotFound, match='no table "order" in schema .*Did you mean "orders"'):
        call(browsing.describe, None, "order")
    for name in ("", "\0", "\ud800", "😀", "_headwater_state"):
        with pytest.raises(NotFound):
            call(browsing.describe, None, name)
        with pytest.raises(NotFound):
            call(browsing.tables, name)


def test_pages_of_rows_have_a_stable_order(database, call):
    database.execute(
        "CREATE TABLE t (id INT PRIMARY KEY, g VARCHAR(5)); INSERT INTO t VALUES (3, 'a'), (1, 'b'), (4, 'b'), (2, 'a')"
    )

    def page(**options):
        return call(browsing.rows, None, "t", **PAGE | options)

    assert page(limit=2) == Rows(
        [ResultColumn("id", True), ResultColumn("g", False)], [["1", "b"], ["2", "a"]], True
    )
    assert page(offset=1, order_by="g").rows == [["3", "a"], ["1", "b"], ["4", "b"]]
    assert page(order_by="G", descending=True, limit=3).rows == [["4", "b"], ["1", "b"], ["3", "a"]]
    assert not page(offset=2, limit=2).more
    assert page(offset=10**12).rows == []
    for options in ({"offset": -1}, {"offset": 10**30}, {"limit": 0}, {"order_by": "g; DROP TABLE t"}):
        with pytest.raises(DefinitionError):
            page(**options)


@on("postgresql", "duckdb")
def test_another_schema_even_one_named_as_the_database(database, call):
    name = Path(database.name).stem
    here = f"{name}.{name}"
    database.execute(
        f"CREATE SCHEMA {name}; CREATE TABLE {here}.t AS SELECT 7 AS n; COMMENT ON TABLE {here}.t IS 'seven'"
    )

    assert Schema(name, False) in call(browsing.schemas)
    assert [(table.name, table.comment) for table in call(browsing.tables, name)] == [("t", "seven")]
    assert call(browsing.rows, name, "t", **PAGE).rows == [["7"]]


@on(*MYSQLS)
def test_a_connection_that_names_no_database(connection):
    bare = connection.model_copy(update={"database": None})

    assert Schema(connection.database, False) in browsing.schemas(bare, Cancellation())
    assert browsing.completions(bare, Cancellation(), None).tables == {}
    with pytest.raises(NotFound, match="no default schema"):
        browsing.tables(bare, Cancellation(), None)


@on("sqlite")
def test_a_broken_view_leaves_the_other_completions(database, call):
    database.execute("CREATE TABLE t (a); CREATE VIEW v AS SELECT * FROM gone")

    assert call(browsing.completions, None).tables == {"t": ["a"]}


@on(*EMBEDDED)
def test_a_file_not_yet_made_is_empty_and_stays_unmade(database, call):
    assert call(browsing.schemas) == [Schema("main", True)]
    assert call(browsing.tables, None) == []
    assert not Path(database.name).exists()


def test_a_folder_is_not_a_database(tmp_path):
    with pytest.raises(BuildError, match='connection "here" is of type files, which cannot be browsed'):
        browsing.schemas(FilesConnection(name="here", root=str(tmp_path)), Cancellation())


def test_the_server_is_spared_arrow(database, connection):
    script = f"""
import io, sys
from headwater.connectors.cancellation import Cancellation
from headwater.engine.databases import browsing, console, designing, model
from headwater.spec import connections

at = connections.{type(connection).__name__}(name="db", **connections.fields_of_url(sys.stdin.read())), Cancellation()
designing.create_table(*at, None, model.TableDesign("t", [model.ColumnDesign("a", "int")]), dry_run=False)
console.execute(*at, "INSERT INTO t VALUES (1) RETURNING a", read_only=False, max_rows=1)
console.write_csv(*at, "SELECT * FROM t", io.BytesIO())
browsing.rows(*at, None, "t", **{PAGE})
print("pyarrow" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], input=database.url, capture_output=True, text=True)

    assert done.stdout == "False\n", done.stderr
