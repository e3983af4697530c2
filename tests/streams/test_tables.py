"""What is declared, made and refused, before Flink has any part."""

import pytest

from headwater.errors import BuildError, DefinitionError, Forbidden
from headwater.lineage.openlineage import Dataset
from headwater.spec.stream_tables import StreamSource, StreamTarget
from headwater.sql.flink.types import flink_type
from headwater.sql.tables import Column, Table
from headwater.sql.types import parse_type
from tests.databases import on
from tests.kafka_broker import Topic
from tests.streams.tables_rig import Rig

ID = {"id": "int"}


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)


def rows(**columns):
    return Table(tuple(Column(name, parse_type(text)) for name, text in columns.items()))


def shape(table):
    return {column.name: str(column.type) for column in table.columns}, table.primary_key


def refusal(declare, endpoint, *more):
    with pytest.raises((BuildError, Forbidden)) as raised:
        declare("t", endpoint, ("here",), *more)
    return f"{'.'.join(map(str, raised.value.path))}: {raised.value.message}"


def test_an_integer_gets_the_least_type_that_holds_it():
    names = ["tinyint", "tinyint unsigned", "mediumint", "integer unsigned", "bigint unsigned"]

    assert [flink_type(parse_type(name)) for name in names] == [
        "TINYINT",
        "SMALLINT",
        "INT",
        "BIGINT",
        "DECIMAL(20, 0)",
    ]


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"path": "../out"}, 'here.path: ../out is outside the root of connection "here"'),
        ({"path": "link"}, "here.path: link is outside the root"),
        ({"path": "..\\out"}, "here.path: Flink takes no backslash in a path"),
        ({"path": "gone"}, "here.path: no file or folder"),
        ({"path": "*.csv"}, "here.path: a stream takes a file or a folder, and no pattern"),
        ({"path": "_in"}, "here.path: Flink passes over _in"),
        (
            {"path": None, "table": "t"},
            'here.table: connection "here" is of type files, which takes no table',
        ),
        ({"key": ["id"]}, 'here.key: connection "here" is of type files, which takes no key'),
        ({"columns": {}}, "here.columns: a stream does not look into files"),
        ({"columns": {"id": "integr"}}, 'here.columns.id: unknown type "integr". Did you mean "integer"?'),
        (
            {"columns": {"id": "decimal(50,2)"}},
            'here.columns.id: column "id": Flink has no type for decimal(50,2)',
        ),
        ({"watermark": {"column": "id"}}, 'here.watermark.column: "id" is integer, not a timestamp'),
        (
            {"connection": "lite"},
            'here.connection: connection "lite" is of type sqlite; a stream takes kafka,',
        ),
        ({"connection": "far"}, 'here.connection: connection "far" goes through a tunnel'),
    ],
)
def test_a_source_is_refused_by_name(rig, fields, said):
    (rig.folder / "_in").mkdir()
    (rig.folder / "link").symlink_to(rig.folder.parent)
    rig.connect("lite", "sqlite:///a.db")
    rig.connect("far", "postgresql://127.0.0.1/db", tunnel="gate")
    source = StreamSource(**{"connection": "here", "path": ".", "columns": ID} | fields)

    assert refusal(rig.tables().source, source).startswith(said)


def test_no_backslash_leads_a_target_out_of_the_root(rig):
    target = StreamTarget(connection="here", path="in\\..\\..\\out", columns=ID)

    assert refusal(rig.tables().target, target).startswith("here.path: Flink takes no backslash")


def test_a_connection_that_may_only_be_read_is_no_target(rig):
    rig.connections["here"] = rig.connections["here"].read_only()

    assert refusal(rig.tables().target, StreamTarget(connection="here", path="out", columns=ID)) == (
        'here.connection: connection "here" may only be read'
    )


@pytest.mark.parametrize("option", ["url", "path", "value.format", "properties.sasl.jaas.config", "password"])
def test_options_neither_lead_elsewhere_nor_hold_secrets(rig, option):
    with pytest.raises(DefinitionError, match=f'"{option}"'):
        rig.prepared("SELECT 1", {"t": {"connection": "here", "path": ".", "options": {option: "x"}}})


@on("postgresql", "mariadb")
def test_a_missing_table_is_created_but_not_in_a_trial(rig, database):
    rig.connect("db", database.url, letter_case="lower")
    target, given = StreamTarget(connection="db", table="Sums", key=["Shop"]), rows(Shop="text", N="bigint")

    tried = rig.tables(is_trial=True).target("t", target, (), given)
    assert database.tables() == set()
    made, again = (rig.tables().target("t", target, (), given) for _ in range(2))

    assert database.tables() == {"sums"}
    assert shape(tried) == shape(made) == shape(again) == ({"shop": "text", "n": "bigint"}, ("shop",))


@on("postgresql")
def test_a_table_is_declared_by_its_catalog(rig, database):
    database.execute("""
        CREATE TABLE t (id serial PRIMARY KEY, price numeric(5,2), any_size numeric, "a b" text,
                        twice int GENERATED ALWAYS AS (id * 2) STORED)""")
    rig.connect("db", database.url)
    rig.connect("kafka", "kafka://127.0.0.1")
    tables, own = rig.tables(is_trial=True), {"connection": "db", "table": "t"}

    read = tables.source(
        "s", StreamSource(**own, columns={"ID": "bigint", "any_size": "text"}, changes_via="kafka"), ()
    )
    appended = tables.target("t", StreamTarget(**own), (), rows(price="decimal(38,1)"))

    assert shape(read) == ({"id": "bigint", "any_size": "text"}, ("id",))
    assert shape(appended) == ({"price": "decimal(38,1)"}, ())
    assert (tables.relays, tables.systems) == ([], {"postgresql"})
    natives = ("integer", "numeric(5,2)", "numeric", "text", "integer")
    assert tables.datasets["s"] == Dataset(
        f"postgres://127.0.0.1:{database.server.port}",
        f"{database.name}.public.t",
        tuple(zip(("id", "price", "any_size", "a b", "twice"), natives, strict=True)),
    )
    assert 'column "any_size": Flink has no type for decimal' in refusal(tables.source, StreamSource(**own))
    assert 'here.table: no table "u"' in refusal(tables.source, StreamSource(connection="db", table="u"))
    assert "changes travel by key" in refusal(
        tables.source, StreamSource(**own, columns={"price": "text"}, changes_via="kafka")
    )
    for fields, given, said in [
        ({}, rows(price="decimal(9,3)"), "is decimal(9,3), and the target's is decimal(5,2)"),
        ({}, rows(price="double"), "could change its values; cast it"),
        ({}, rows(twice="int"), "is generated"),
        ({}, rows(**{"a b": "text"}), "letters, digits and _"),
        ({}, rows(prize="int"), 'Did you mean "price"?'),
        ({"key": ["price"]}, rows(price="int"), "here.key: t has no primary key or unique index on price"),
        ({"table": "u"}, None, 'there is no table "u" yet; give its columns'),
    ]:
        assert said in refusal(tables.target, StreamTarget(**own | fields), given)


@pytest.mark.servers
def test_topics_are_checked_and_made(rig, broker, outside):
    rig.connect("kafka", broker.url)
    rig.connect("trusting", broker.url, tls="require")
    own, tables = {"connection": "kafka", "table": rig.identity, "columns": ID}, rig.tables()

    rig.tables(is_trial=True).target("t", StreamTarget(**own, key=["id"]), ())
    assert f'here.table: no topic "{rig.identity}"' in refusal(tables.source, StreamSource(**own))
    tables.target("t", StreamTarget(**own, key=["id"]), ())

    assert Topic(outside, rig.identity, None).messages() == []
    assert tables.datasets["t"] == Dataset(broker.url, rig.identity, (("id", "integer"),))
    assert "is compacted, so its messages need a key" in refusal(tables.target, StreamTarget(**own))
    assert "always checks the brokers'" in refusal(
        tables.source, StreamSource(**own | {"connection": "trusting"})
    )
    assert "only in streaming mode" in refusal(
        rig.tables(is_batch=True).source, StreamSource(**own, key=["id"])
    )
    with pytest.raises(BuildError, match="checkpoint_interval can be at most 5m"):
        rig.prepared("SELECT 1", targets={"t": own}, checkpoint_interval="1h")
