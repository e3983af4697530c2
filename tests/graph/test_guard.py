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
