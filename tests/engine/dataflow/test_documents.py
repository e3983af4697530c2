import json
from decimal import Decimal

import pyarrow as pa
import pytest

from headwater import BuildError, HeadwaterError

LONG = "0.10000000000000000007"


@pytest.fixture
def parse(bench):
    """Gives the fields, each a path or a path and a type, of one document."""

    def run(kind, document, *fields, **more):
        bench.table("t", pa.table({"doc": [document]}))
        named = {
            f"f{n}": dict(zip(("path", "type"), field.split(" as "), strict=False))
            for n, field in enumerate(fields)
        }
        return [row[1:] for row in bench({"type": f"parse_{kind}", "column": "doc", "fields": named} | more)]

    return run


def test_numbers_keep_their_digits_inside_arrays_and_objects(parse):
    item = f'{{"v":{LONG},"s":"1.10 \\"2\\""}}'

    rows = parse(
        "json",
        f'{{"a[*]": [{item}, null]}}',
        '$."a[*]"[*].v as decimal(30,20)',
        '$."a[*]"[*] as json',
        '$."a[*]"',
    )

    assert rows == [(Decimal(LONG), item, f"[{item},null]"), (None, "null", f"[{item},null]")]


def test_arrays_of_scalars_and_of_arrays(parse):
    assert parse("json", '[[1.10, "x", null], [], [true]]', "$[*][*]") == [
        ("1.10",),
        ("x",),
        (None,),
        (None,),
        ("true",),
    ]


def test_json_is_built_without_loss_and_can_be_read_again(bench):
    bench.table(
        "t",
        f"""(SELECT {LONG} AS d, 'nan'::DOUBLE AS nan, 0.1::FLOAT AS f, 9007199254740993 AS i, true AS b, [1] AS l,
            TIMESTAMPTZ '2026-01-01 00:00:00+00' AS z, DATE '2026-01-01' AS day, 'hi'::BLOB AS raw, '[{LONG}]' AS j)""",
    )

    [(text, again)] = bench(
        "type: cast, columns: {j: json}",
        "type: build_json, into: doc",
        "type: parse_json, column: doc, fields: {again: {path: '$.j[*]'}}",
        "type: select, columns: [doc, again]",
        timezone="Asia/Shanghai",
    )

    assert again == LONG
    assert json.loads(text, parse_float=str) == {
        "d": LONG,
        "nan": "nan",
        "f": "0.1",
        "i": 9007199254740993,
        "b": True,
        "l": [1],
        "z": "2026-01-01T08:00:00+08:00",
        "day": "2026-01-01",
        "raw": "aGk=",
        "j": [LONG],
    }


def test_xml_paths(parse):
    document = f"""<?xml version="1.0" encoding="GBK"?>
        <s:订单 xmlns:s="urn:s" xmlns="urn:d" xmlns:xsi="urn:x" id="7"><note xsi:nil="true"/>
          <box n="1"><item><p k="a">&#x41;<![CDATA[<&>]]><b>!</b></p><p k="b"> {LONG} </p></item></box>
          <box n="2"><item/></box></s:订单>"""
    paths = "/订单/@id as int", "/s:订单/note", "../@n", "p[1]", "p[1]/text()", "p[@k='b'] as decimal(30,20)"

    assert parse("xml", document, *paths, each="//item") == [
        (7, None, "1", "A<&>!", "A<&>", Decimal(LONG)),
        (7, None, "2", None, None, None),
    ]
    assert parse("xml", document, "@id", "box[2]/item as int") == [("7", None)]


def test_two_xml_nodes_over_many_batches(bench):
    bench.table("t", "(SELECT format('<a><b>{}</b></a>', i) AS doc FROM range(5000) r(i))")
    node = "type: parse_xml, column: doc, fields: {%s: {path: b, type: int}}"

    assert [row[1:] for row in bench(node % "x", node % "y")] == [(i, i) for i in range(5000)]


@pytest.mark.parametrize(
    ("kind", "document", "field", "message"),
    [
        ("json", '{"a": {"b": 1}}', "$.a[*].b", r"expected an array at \$.a"),
        ("json", '{"a": [01]}', "$.a[*]", "Malformed JSON"),
        ("xml", '<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', ".", "^XML with a DOCTYPE is refused"),
        ("xml", "<a>&nbsp;</a>", ".", '^malformed XML: undefined entity: line 1, column 3, in "<a>'),
        ("xml", "<a><b/><b/></a>", "b", "^b has 2 values"),
        ("json", '{"a": 1.555}', "$.a as decimal(9,2)", "would be rounded"),
        ("xml", "<a>4.6</a>", ". as int", "would be rounded"),
    ],
)
def test_a_document_that_cannot_be_read_fails_the_step(parse, kind, document, field, message):
    with pytest.raises(HeadwaterError, match=message):
        parse(kind, document, field)


@pytest.mark.parametrize(
    ("kind", "fields", "message"),
    [
        ("json", ["$.a[*]", "$.b[*]"], "side by side"),
        ("json", ["$..a"], "cannot read the path"),
        ("xml", ["@a/b"], "cannot read the path"),
    ],
)
def test_a_wrong_path_is_named(parse, kind, fields, message):
    with pytest.raises(BuildError, match=message) as raised:
        parse(kind, "", *fields)

    assert raised.value.path == ("nodes", 1, "fields", f"f{len(fields) - 1}")
