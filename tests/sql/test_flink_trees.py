"""The shape of the trees that the Flink dialect builds, on which lineage relies."""

import pytest
import sqlglot
from sqlglot import exp

from headwater.sql.flink import Flink, nodes


def parse(sql):
    return sqlglot.parse_one(sql, Flink)


def source(sql):
    return parse(f"SELECT * FROM {sql}").args["from_"].this


def joined(sql):
    return parse(f"SELECT * FROM t {sql}").args["joins"][0].this


def names(found):
    return [node.name for node in found]


def test_the_dialect_is_registered_by_name():
    assert sqlglot.transpile("SELECT `a`", read="flink", write="duckdb") == ['SELECT "a"']


def test_columns_of_every_kind():
    create = parse(
        "CREATE TABLE t (a INT NOT NULL, b AS a + 1, c STRING METADATA FROM 'topic' VIRTUAL, d INT METADATA,"
        " WATERMARK FOR e AS e)"
    )
    a, b, c, d, watermark = create.this.expressions

    assert a.kind.is_type("int")
    assert isinstance(a.constraints[0].kind, exp.NotNullColumnConstraint)
    assert b.constraints[0].kind == exp.ComputedColumnConstraint(this=parse("a + 1"))
    assert c.constraints[0].kind == nodes.MetadataColumnConstraint(
        this=exp.Literal.string("topic"), virtual=True
    )
    assert d.constraints[0].kind.args == {"this": None, "virtual": False}
    assert watermark == exp.WatermarkColumnConstraint(this=exp.column("e"), expression=exp.column("e"))


def test_a_row_is_a_struct_of_column_definitions():
    kind = exp.DataType.build("ROW<a INT NOT NULL, b ROW(c STRING)>", dialect=Flink)

    assert kind.this == exp.DType.STRUCT
    assert names(kind.expressions) == ["a", "b"]
    assert kind.expressions[0].kind.args["nullable"] is False
    assert names(kind.expressions[1].kind.expressions) == ["c"]


def test_options_and_like_are_properties():
    create = parse("CREATE TEMPORARY TABLE t WITH ('k' = 'v') LIKE db.s (EXCLUDING ALL)")

    assert create.args["properties"].expressions == [
        exp.TemporaryProperty(),
        exp.Property(this=exp.Literal.string("k"), value=exp.Literal.string("v")),
        exp.LikeProperty(
            this=exp.to_table("db.s"),
            expressions=[exp.Property(this=exp.var("EXCLUDING"), value=exp.var("ALL"))],
        ),
    ]


def test_a_materialized_table_is_a_table():
    create = parse("CREATE MATERIALIZED TABLE t FRESHNESS = INTERVAL '1' DAY AS SELECT 1")

    assert create.kind == "TABLE"
    assert create.find(exp.MaterializedProperty)
    assert isinstance(create.expression, exp.Select)


@pytest.mark.parametrize(
    ("change", "kinds"),
    [
        ("ADD (a INT FIRST, PRIMARY KEY (a) NOT ENFORCED)", [exp.ColumnDef, exp.AddConstraint]),
        ("MODIFY (a INT, WATERMARK FOR b AS b)", [exp.ModifyColumn, nodes.AlterModify]),
        ("DROP (a, b)", [exp.Drop, exp.Drop]),
        ("RENAME a TO b", [exp.RenameColumn]),
        ("RENAME TO u", [exp.AlterRename]),
        ("SET ('k' = 'v')", [exp.AlterSet]),
        ("RESET ('k')", [nodes.AlterReset]),
    ],
)
def test_alter_has_an_action_for_each_change(change, kinds):
    assert [type(action) for action in parse(f"ALTER TABLE t {change}").actions] == kinds


def test_changes_to_columns_are_the_trees_of_other_dialects():
    assert parse("ALTER TABLE t DROP a") == sqlglot.parse_one("ALTER TABLE t DROP COLUMN a", "mysql")
    assert parse("ALTER TABLE t ADD a INT AFTER b") == sqlglot.parse_one(
        "ALTER TABLE t ADD a INT AFTER b", "mysql"
    )


@pytest.mark.parametrize("target", ["t PARTITION (p = 1) (a, b)", "t (a, b) PARTITION (p = 1)"])
def test_an_insert_keeps_its_partition_on_the_table(target):
    schema = parse(f"INSERT INTO {target} SELECT 1, 2").this

    assert names(schema.expressions) == ["a", "b"]
    assert schema.this.args["partition"] == exp.Partition(expressions=[parse("p = 1")])


def test_a_table_function_is_an_anonymous_call_however_it_is_wrapped():
    wrapped, bare, lateral = (
        source("TABLE(f(a)) x"),
        source("db.f(a) x"),
        joined(", LATERAL TABLE(f(a)) x(b)"),
    )

    assert [type(each) for each in (wrapped, bare, lateral, lateral.this)] == [
        exp.TableFromRows,
        exp.Table,
        exp.Lateral,
        exp.TableFromRows,
    ]
    assert [each.alias for each in (wrapped, bare, lateral)] == ["x", "x", "x"]
    for call in (wrapped.this, bare.this, lateral.this.this):
        assert isinstance(call, exp.Anonymous)
        assert (call.name, call.expressions) == ("f", [exp.column("a")])


def test_arguments_of_a_table_function():
    call = source("f(TABLE t PARTITION BY (a, b) ORDER BY c, MODEL m, at => DESCRIPTOR(d))").this
    table, model, named = call.expressions

    assert isinstance(table, nodes.TableArgument)
    assert table.this == exp.to_table("t")
    assert names(table.args["partition_by"]) == ["a", "b"]
    assert names(table.args["order"].find_all(exp.Column)) == ["c"]
    assert model == nodes.ModelArgument(this=exp.to_table("m"))
    assert named == exp.Kwarg(
        this=exp.var("at"), expression=nodes.Descriptor(expressions=[exp.to_identifier("d")])
    )


@pytest.mark.parametrize(
    ("call", "is_table"),
    [
        ("TUMBLE((SELECT a FROM t), DESCRIPTOR(a), INTERVAL '1' DAY)", True),
        ("TUMBLE(DATA => (SELECT a FROM t))", True),
        ("f((SELECT a FROM t) PARTITION BY a)", True),
        ("f((SELECT a, b FROM t))", True),
        ("f((SELECT MAX(a) FROM t))", False),
    ],
)
def test_a_subquery_is_a_table_argument_unless_it_could_be_a_value(call, is_table):
    assert isinstance(source(call).this.find(exp.Subquery).parent, nodes.TableArgument) == is_table


def test_a_temporal_join_is_a_version_of_the_table():
    table = joined("JOIN rates FOR SYSTEM_TIME AS OF t.seen r ON TRUE")

    assert (table.name, table.alias) == ("rates", "r")
    assert table.args["version"].expression == exp.column("seen", "t")


def test_match_recognize_stands_where_its_source_stood():
    match = joined(
        "JOIN u MATCH_RECOGNIZE (MEASURES FINAL LAST(a.x) AS y PATTERN (a+ b) WITHIN INTERVAL '1' DAY"
        " DEFINE a AS a.x > 0) AS m ON TRUE"
    )

    assert isinstance(match, exp.MatchRecognize)
    assert (match.this, match.alias, match.args["pattern"].name) == (exp.to_table("u"), "m", "a+ b")
    assert [(each.args["window_frame"], each.this.alias) for each in match.args["measures"]] == [
        ("FINAL", "y")
    ]
    assert [each.alias for each in match.args["define"]] == ["a"]


@pytest.mark.parametrize("opening", ["EXECUTE STATEMENT SET BEGIN", "BEGIN STATEMENT SET;"])
def test_a_statement_set_is_one_statement(opening):
    script = f"{opening} INSERT INTO a SELECT 1; -- then\n INSERT INTO b SELECT 2; END; SELECT 3"
    statements, query = sqlglot.parse(script, Flink)

    assert isinstance(statements, nodes.StatementSet)
    assert names(insert.this for insert in statements.expressions) == ["a", "b"]
    assert isinstance(query, exp.Select)


def test_a_statement_set_can_be_read_a_semicolon_at_a_time():
    pieces = ["EXECUTE STATEMENT SET BEGIN INSERT INTO a SELECT 1", "INSERT INTO b SELECT 2", "END"]

    assert [type(parse(piece)) for piece in pieces] == [nodes.StatementSet, exp.Insert, exp.EndStatement]


@pytest.mark.parametrize(
    ("expression", "columns"),
    [
        ("TIMESTAMPDIFF(DAY, a, b) + TIMESTAMPADD(SQL_TSI_HOUR, c, day)", "a b c day"),
        ("EXTRACT(EPOCH FROM a) + FLOOR(b TO MINUTE) + INTERVAL c SECOND", "a b c"),
        ("LOCALTIMESTAMP + LOCALTIME + CURRENT_DATE + CURRENT_TIME + CURRENT_TIMESTAMP + PI + t.pi", "pi"),
        ("JSON_VALUE(a, b RETURNING STRING DEFAULT c ON EMPTY DEFAULT d ON ERROR)", "a b c d"),
        ("JSON_OBJECT(KEY a VALUE b, key VALUE value NULL ON NULL)", "a b key value"),
        ("MAP[a, b][c] + ARRAY[d][e] + list[f] + `array`[g] + t.map[h]", "a b c d e list f array g map h"),
        ("TRIM(BOTH a FROM b) || TRIM(leading)", "a b leading"),
        ("lake.city.tip(a, DEFAULT, b => c)", "a c"),
        ("CASE a WHEN b, c THEN interval END IS NOT UNKNOWN", "a b c interval"),
        ("time + timestamp + date + user + value + count + rank + order + group", "time timestamp date user value count rank order group"),
        ("left + end + offset + row + final + model + partition + t.from", "left end offset row final model partition from"),
        ("/*+ BROADCAST(t), LOOKUP(k = 'v') */ a", "a"),
    ],
)  # fmt: skip
def test_no_column_is_lost_or_invented(expression, columns):
    assert sorted(names(parse(f"SELECT {expression}").find_all(exp.Column))) == sorted(columns.split())


@pytest.mark.parametrize(
    ("call", "kind"),
    [
        ("IF(a, b, c)", exp.If),
        ("IFNULL(a, b)", exp.Coalesce),
        ("COALESCE(a, b)", exp.Coalesce),
        ("COLLECT(a)", exp.AggFunc),
        ("LISTAGG(a)", exp.AggFunc),
        ("JSON_OBJECTAGG(a VALUE b)", exp.AggFunc),
        ("JSON_ARRAYAGG(a)", exp.AggFunc),
        ("FIRST_VALUE(a)", exp.AggFunc),
        ("PERCENTILE(a, 0.5)", exp.AggFunc),
        ("ROW(a, b)", exp.Struct),
        ("UPPER(a, b)", exp.Anonymous),
        ("db.sum(a)", exp.Dot),
    ],
)
def test_the_node_of_a_call(call, kind):
    assert isinstance(parse(call), kind)


def test_operators_bind_as_in_flink():
    assert isinstance(parse("a = b IS NULL"), exp.Is)
    assert isinstance(parse("a + b || c"), exp.Add)
