from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from headwater import DefinitionError
from headwater.control.demo import EXAMPLE
from headwater.spec import placeholders
from headwater.spec.clock import duration_of
from headwater.spec.definitions import define
from headwater.spec.endpoints import parse_lookback
from headwater.spec.program_steps import parse_timeout
from headwater.spec.yaml_files import MAX_BYTES, load
from headwater.spec.yaml_writing import to_yaml

ORDERS = (EXAMPLE / "workflow.yaml").read_text()


def read(file, content, **environment):
    file("w.yaml", content)
    return load([Path("w.yaml")], environment)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("kind: workflow", "kind: workflw", 'w.yaml:3: unknown kind "workflw". Did you mean "workflow"?'),
        (
            "type: dataflow",
            "type: dataflw",
            'w.yaml:19: step summarise: unknown step type "dataflw". Did you mean "dataflow"?',
        ),
        (
            "where: order",
            "wher: order",
            'w.yaml:38: step summarise, node paid: unknown field "wher". Did you mean "where"?',
        ),
        (
            "mode: upsert",
            "mode: upsrt",
            'w.yaml:16: step load_customers: mode cannot be "upsrt". Did you mean "upsert"?',
        ),
        ("        input: paid\n", "", 'w.yaml:39: step summarise, node priced: "input" is missing'),
        (
            "input: paid",
            "input: payd",
            'w.yaml:41: step summarise, node priced: no node "payd". Did you mean "paid"?',
        ),
        ("input: paid", "input: allowed", "nodes form a cycle: "),
        ("input: totals", "input: write_detail", '"write_detail" is a write node and gives no rows'),
        (
            "after: [load_orders,",
            "after: [load_order,",
            'w.yaml:20: step summarise: no step "load_order". Did you mean "load_orders"?',
        ),
        (
            "name: load_customers",
            "name: Load_Orders",
            'w.yaml:13: step Load_Orders: two steps are named "Load_Orders"',
        ),
        ("type: text, default", "type: number, default", 'w.yaml:6: "blocked" is not a number'),
        (
            "key: [customer_id]",
            "key: customer_id",
            "w.yaml:16: step load_customers: key: expected a list, such as [a, b]",
        ),
        (
            "path: orders.csv",
            "path: orders.csv, table: t",
            "w.yaml:10: step load_orders: give exactly one of table, query, path",
        ),
        (
            "connection: inbox",
            "connection: '${excluded_tier}'",
            "w.yaml:10: step load_orders: a name cannot hold a parameter",
        ),
        (
            "path: orders.csv",
            "path: ${excluded_tier}",
            "w.yaml:10: inside { } or [ ], put a value that holds ${...} in quotes",
        ),
        ("    type: dataflow", "\ttype: dataflow", "w.yaml:19: a tab is used to indent"),
        ("how: inner", "how: inner\n        how: left", 'w.yaml:48: "how" is given twice'),
        (
            "steps:",
            "timezone: Asia/Shangai\nsteps:",
            'w.yaml:7: unknown time zone "Asia/Shangai". Did you mean "Asia/Shanghai"?',
        ),
        ("default: blocked", "default: '${env:TIER}'", "w.yaml:6: the environment variable TIER is not set"),
    ],
)
def test_an_error_gives_the_line_and_what_to_do(file, old, new, message):
    with pytest.raises(DefinitionError) as failure:
        read(file, ORDERS.replace(old, new, 1))

    assert message in str(failure.value)


@pytest.mark.parametrize(
    "content",
    [
        ORDERS.replace("\n", "\r\n"),
        ORDERS.encode("utf-8-sig"),
        ORDERS.encode("utf-16"),
        f"---\n{ORDERS}---\n# the end\n",
    ],
    ids=["crlf", "bom", "utf-16", "markers"],
)
def test_a_file_as_editors_save_it_reads_the_same(file, content):
    assert [d.resource for d in read(file, content)] == [d.resource for d in read(file, ORDERS)]


def test_a_field_with_no_value_has_its_default(file):
    (definition,) = read(file, ORDERS.replace("steps:", "description:\ncontrol:\nsteps:"))

    assert (definition.resource.description, definition.resource.control.max_dirty) == ("", 0)


def test_a_stored_document_is_the_same_resource(file):
    (definition,) = read(file, ORDERS)

    assert define(definition.document()).resource == definition.resource


def test_anchors_and_merges(file):
    steps = "  - &first {name: a, type: sql, connection: db, sql: SELECT 1}\n  - {<<: *first, name: b}\n"

    (definition,) = read(file, f"kind: workflow\nname: w\nsteps:\n{steps}")

    assert [(step.name, step.sql) for step in definition.resource.steps] == [
        ("a", "SELECT 1"),
        ("b", "SELECT 1"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "more than 200,000 values",
        ),
        ("a: &a [*a]", "nested deeper than 50"),
        ("[" * 2000, "nested deeper than 50"),
        ("#" * (MAX_BYTES + 1), "at most 2,000,000 bytes"),
        ("名: 字".encode("gbk"), "w.yaml:1: this is not UTF-8"),
        ("# nothing", "no definition in this file"),
        ("- a", 'needs a "kind"'),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else None,
)
def test_what_is_no_definition_or_past_a_limit_is_refused(file, content, message):
    with pytest.raises(DefinitionError, match=message):
        read(file, content)


@pytest.mark.parametrize(
    "line",
    [
        "password: *hunter2",
        "password: !hunter2",
        "password: 'hunter2",
        "password: [hunter2]",
        "password: hunter2: x",
        "url: hunter2",
        "url: mysql://u:hunter2",
        "options: {sslpassword: hunter2}",
        "pasword: hunter2",
    ],
)
def test_an_error_never_shows_a_password(file, line):
    with pytest.raises(DefinitionError, match=r"^w\.yaml:\d") as failure:
        read(file, f"kind: connection\nname: db\ntype: mysql\n{line}\n")

    assert "hunter2" not in str(failure.value)


def test_paths_start_from_the_file_s_folder(file, tmp_path):
    path = file(
        "deep/c.yaml",
        "{kind: connection, name: a, type: files, root: ../data}\n---\n{kind: connection, name: b, url: 'sqlite:///b.db'}",
    )

    folder, database = (definition.resource for definition in load([path]))

    assert (folder.root, database.path) == (str(tmp_path / "data"), str(tmp_path / "deep/b.db"))


def test_a_value_from_the_environment_is_never_expanded_again(file):
    content = "{kind: workflow, name: w, steps: [{name: s, type: sql, connection: db, sql: '${env:SQL}'}]}"

    (definition,) = read(file, content, SQL="SELECT '${x}'")

    assert placeholders.expand(definition.resource.steps[0].sql, {}.__getitem__) == "SELECT '${x}'"


@pytest.mark.parametrize(
    ("fields", "text_of"),
    [
        ("kind: schedule, tasks: [w], every: 1d, parameters: {p: TEXT}", lambda own: own.parameters["p"]),
        (
            "kind: sync, source: {connection: a}, target: {connection: b}, tables: [{name: t, comment: TEXT}]",
            lambda own: own.tables[0].comment,
        ),
        (
            "kind: parameter, source: {connection: a, table: t}, preview_value: TEXT",
            lambda own: own.preview_value,
        ),
    ],
    ids=["schedule", "sync", "parameter"],
)
def test_an_escape_lasts_until_the_run_wherever_parameters_can_stand(file, fields, text_of):
    written = "'$${x} ${run_id} ${env:TEXT}'"

    (definition,) = read(file, f"{{name: n, {fields.replace('TEXT', written)}}}", TEXT="${y}")

    assert placeholders.expand(text_of(definition.resource), {"run_id": "7"}.__getitem__) == "${x} 7 ${y}"
    assert "$${x} ${run_id} $${y}" in to_yaml(definition.document())


@pytest.mark.parametrize(
    ("text", "seconds"), [("90s", 90), ("1h 30m", 5400), ("2 minutes", 120), ("1w", 604_800)]
)
def test_a_duration_is_spelt_alike_in_every_field(text, seconds):
    assert [parse(text).total_seconds() for parse in (duration_of, parse_timeout, parse_lookback)] == [
        seconds
    ] * 3


@given(st.text("${}a1", max_size=12))
def test_escaped_text_expands_to_itself(text):
    assert placeholders.expand(placeholders.escape(text), {}.__getitem__) == text


@given(
    st.text("ab1@:/?#=&", min_size=1, max_size=8), st.booleans(), st.sampled_from(["", "?sslmode=require"])
)
def test_a_password_in_a_url_is_found_whether_or_not_it_is_escaped(password, escaped, query):
    url = (
        f"postgresql+psycopg://me:{quote(password, safe='') if escaped else password}@[::1]:6543/shop{query}"
    )

    found = define({"kind": "connection", "name": "db", "url": url}).resource

    assert (found.user, found.secrets(), found.host, found.port, found.database) == (
        "me",
        {"password": password},
        "::1",
        6543,
        "shop",
    )
