"""`headwater impact --base --head`, which needs neither a store nor a server."""

import json
import shutil
from importlib.resources import files

import pytest

from headwater.cli.impact_text import consequences_markdown
from headwater.control.graph.guarding import compare_folders
from headwater.errors import DefinitionError
from tests.graph.rig import reached

SQL = {
    "tables.sql": "CREATE TABLE orders (id int, fee int, paid boolean);",
    "views/priced.sql": "CREATE VIEW priced AS SELECT id, fee * 2 AS price FROM orders;",
    "sums.sql": "CREATE TABLE sums AS SELECT sum(p.Price) AS total FROM Priced p;",
    "report.sql": "CREATE TABLE report AS SELECT * FROM sums;",
    "mkdocs.yml": "site_name: not ours",
}
REPORT = """
kind: workflow
name: reporting
steps:
  - name: copy
    type: copy
    source: {connection: warehouse, table: tier_summary, columns: [tier, total_amount]}
    target: {connection: warehouse, table: report}
"""


@pytest.fixture
def compare(file, tmp_path):
    def of(**edits):
        for name, text in SQL.items():
            file(f"base/{name}", text)
            edit = edits.get(name.rpartition("/")[2].partition(".")[0], ("", ""))
            if edit is not None:
                file(f"deeper/head/{name}", text.replace(*edit))
        return compare_folders(tmp_path / "base", tmp_path / "deeper/head", None, [])

    return of


def short(found):
    return (
        {f"{own.table}.{own.column}": own.change for own in found.changes},
        [f"{own.task.name} {own.use} {own.table}.{own.column}" for own in found.breaks],
    )


@pytest.mark.parametrize(
    ("edits", "change", "breaks", "reach"),
    [
        ({"priced": ("fee * 2", "fee\n*2")}, {}, [], None),
        ({"priced": ("* 2", "* 3")}, {"priced.price": "values"}, [], "AGGREGATION"),
        ({"priced": (";", " WHERE paid;")}, {"priced.price": "rows"}, [], "FILTER"),
        ({"priced": ("price FROM", "cost FROM")}, {"priced.price": "removed"}, ["sums.sql reads priced.price"], "AGGREGATION"),
        ({"priced": None}, {"priced.price": "removed"}, ["sums.sql reads priced.price"], "AGGREGATION"),
        ({"tables": ("fee int, ", "")}, {"orders.fee": "removed"}, ["views/priced.sql reads orders.fee"], "AGGREGATION"),
        ({"priced": ("id, ", "")}, {"priced.id": "removed"}, [], None),
        ({"priced": ("price FROM", "cost FROM"), "sums": ("p.Price", "cost")}, {"sums.total": "values"}, [], "IDENTITY"),
    ],
)  # fmt: skip
def test_a_change_of_sql_breaks_only_what_still_uses_a_column_that_is_gone(
    compare, edits, change, breaks, reach
):
    found = compare(**edits)

    assert change.items() <= short(found)[0].items()
    assert (bool(found.changes), short(found)[1], found.would_break) == (bool(change), breaks, bool(breaks))
    assert set(reached(found.impact).get("report.total", "").split()) >= ({reach} - {None})
    assert ("report.total" in reached(found.impact)) == bool(reach)


TABLE = {"a.sql": "CREATE TABLE o (id int, fee int)"}
NARROWER = {"a.sql": "CREATE TABLE o (id int)"}
VIEW = {"b.sql": "CREATE VIEW v AS SELECT id, fee FROM o"}
PARTLY = "INSERT INTO w ({0}) SELECT {0} FROM x; SELECT * FROM y"
BESIDE = """
{kind: connection, name: db, url: "sqlite:///../beside.db"}
---
{kind: workflow, name: making, steps: [{name: s, type: sql, connection: db, sql: "CREATE TABLE m AS SELECT %s FROM s"}]}
---
{kind: workflow, name: using, steps: [{name: s, type: sql, connection: db, sql: "CREATE TABLE r AS SELECT y FROM m"}]}
"""
FOREIGN = {"pod.yaml": "apiVersion: v1\nkind: Pod", "empty.yml": "", "chart.yaml": "a: {{ .b }"}


@pytest.mark.parametrize(
    ("base", "edits", "breaks"),
    [
        (VIEW | {"c.sql": "SELECT * FROM v"}, {"b.sql": ""}, ["c.sql reads v.*"]),
        (VIEW | {"c.sql": "SELECT count(*) FROM v"}, {"b.sql": ""}, ["c.sql reads v.*"]),
        (VIEW, {"a.sql": ""}, ["b.sql reads o.*"]),
        (VIEW, {"a.sql": "", "z.sql": TABLE["a.sql"]}, []),
        (VIEW, {"a.sql": "\0" * 3 + "x" * 250 + "\0" * 9}, []),
        (VIEW, {"z.sql": "ALTER TABLE o DROP COLUMN fee"}, ["b.sql reads o.fee"]),
        ({"b.sql": "UPDATE o SET id = fee"}, {"z.sql": "ALTER TABLE o DROP COLUMN fee"}, []),
        ({"etl/b.sql": "UPDATE o SET id = fee"}, {"z.sql": "ALTER TABLE o DROP fee"}, ["etl/b.sql reads o.fee"]),
        ({"b.sql": "INSERT INTO o (id, fee) SELECT a, b FROM x"}, NARROWER, ["b.sql writes o.fee"]),
        ({"b.sql": "INSERT INTO o SELECT a, b FROM x"}, NARROWER, ["b.sql writes o.fee"]),
        ({"b.sql": "DELETE FROM o WHERE id IN (SELECT a FROM x)"}, NARROWER, []),
        ({"b.sql": "SELECT id FROM (SELECT id, fee FROM o) s"}, NARROWER, ["b.sql reads o.fee"]),
        ({"b.sql": "SELECT * FROM o"}, NARROWER, []),
        ({"b.sql": PARTLY.format("a, b"), "c.sql": "SELECT b FROM w"}, {"b.sql": PARTLY.format("a")}, ["c.sql reads w.b"]),
        (VIEW | {"c.sql": "DELETE FROM o WHERE id = 1"}, {"c.sql": ""}, []),
        (VIEW | {"c.sql": "INSERT INTO o VALUES (1, 2); UPDATE o SET fee = 0"}, {"c.sql": ""}, []),
        (FOREIGN | {"all.yaml": BESIDE % "x, y"}, {"all.yaml": BESIDE % "x"}, ["using reads m.y"]),
    ],
)  # fmt: skip
def test_what_is_declared_counts_and_what_only_touches_rows_does_not(file, tmp_path, base, edits, breaks):
    for folder, texts in (("one/base", TABLE | base), ("two/head", TABLE | base | edits)):
        for name, text in texts.items():
            file(f"{folder}/{name}", text)

    assert short(compare_folders(tmp_path / "one/base", tmp_path / "two/head", None, []))[1] == breaks


def test_names_stay_text_in_markdown(compare):
    text = consequences_markdown(compare(priced=("id, ", 'id AS "<b>|[x](https://a.example) @all _y_", ')))

    assert "| priced | \\<b\\>\\|\\[x\\](https:\u200b//a.example) @\u200ball \\_y\\_ | added |" in text


def test_definitions_are_compared_with_no_secret_and_leave_no_home(command, tmp_path, home, monkeypatch):
    monkeypatch.delenv("WAREHOUSE_URL", raising=False)
    for side in ("base", "head"):
        shutil.copytree(str(files("headwater") / "examples" / "orders"), tmp_path / side)
        (tmp_path / side / "report.yaml").write_text(REPORT)

    def guard(*flags):
        return command("impact", "--base", "base", "--head", "head", *flags)

    assert ((same := guard()).returncode, same.stdout) == (0, "No column changes.\n")

    workflow = tmp_path / "head" / "workflow.yaml"
    workflow.write_text(workflow.read_text().replace("total_amount", "amount_in_all"))
    broken, markdown = guard("--json"), guard("--markdown")

    assert (broken.returncode, markdown.returncode, home.exists()) == (1, 1, False)
    assert json.loads(broken.stdout)["breaks"] == [
        {
            "kind": "workflow",
            "name": "reporting",
            "part": "copy",
            "table": "tier_summary",
            "column": "total_amount",
        }
    ]
    assert markdown.stdout.startswith("**This would break 1 consumer.**\n\n### Would break\n")
    assert "| report | total_amount | DIRECT | IDENTITY |" in markdown.stdout


def test_a_folder_that_is_missing_or_empty_is_said_to_be(tmp_path):
    with pytest.raises(DefinitionError, match="no folder"):
        compare_folders(tmp_path / "none", tmp_path, None, [])
    with pytest.raises(DefinitionError, match="neither"):
        compare_folders(tmp_path, tmp_path, None, [])
