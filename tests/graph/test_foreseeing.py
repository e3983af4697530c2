"""What a change would break is shown before it is made, and only as far as the asker may see."""

import json

import pytest

pytestmark = pytest.mark.usefixtures("outlines_here")


def task(name, sql):
    return str({"kind": "workflow", "name": name, "steps": [{"name": "load", "type": "sql", "connection": "db", "sql": sql}]})  # fmt: skip


@pytest.fixture
def shop(admin, sqlite):
    sqlite.execute(
        """CREATE TABLE orders (id int, fee int, paid int); CREATE TABLE sums (id int, total int);
           CREATE TABLE payroll (bonus int); CREATE TABLE report (n int)"""
    )
    admin.apply(f"kind: connection\nname: db\nurl: {sqlite.url}")
    admin.apply(
        task("summing", "INSERT INTO sums (id, total) SELECT id, fee * 2 FROM orders"), folder="Sales"
    )
    admin.apply(task("bonuses", "INSERT INTO payroll SELECT total * 0.0375 FROM sums"), folder="Private")
    admin.apply(task("reporting", "INSERT INTO report SELECT bonus FROM payroll"), folder="Private")
    return admin


def short(found):
    return (
        {f"{own['table']}.{own['column']}": own["change"] for own in found["changes"]},
        [f"{own['task']['name']} {own['use']} {own['column']}" for own in found["breaks"]],
        {f"{own['table']}.{own['column']}": own["role"] for own in found["impact"]["columns"]},
    )


@pytest.mark.parametrize(
    ("sql", "changes", "breaks", "role"),
    [
        ("(id) SELECT id FROM orders", {"sums.total": "removed"}, ["bonuses reads total"], "DIRECT"),
        ("SELECT id, fee * 3 FROM orders", {"sums.total": "values"}, [], "DIRECT"),
        (
            "SELECT id, fee * 2 FROM orders WHERE paid",
            {"sums.id": "rows", "sums.total": "rows"},
            [],
            "INDIRECT",
        ),
        ("SELECT id,\n  fee*2 FROM orders", {}, [], None),
    ],
)
def test_a_draft_shows_what_it_would_change_and_break(shop, sql, changes, breaks, role):
    shop.apply(task("summing", f"INSERT INTO sums {sql}"), deploy=False)

    reach = dict.fromkeys(("payroll.bonus", "report.n"), role) if role else {}
    assert short(shop("GET /resources/summing/impact")) == (changes, breaks, reach)


def test_a_task_that_only_deletes_from_a_table_does_not_keep_its_columns(shop):
    shop.apply(task("purging", "DELETE FROM sums WHERE id < 0"))
    shop.apply(task("summing", "INSERT INTO sums (id) SELECT id FROM orders"), deploy=False)

    assert short(shop("GET /resources/summing/impact"))[1] == ["bonuses reads total"]


def test_a_column_that_a_copy_renames_is_gone_although_its_table_still_has_it(shop):
    source = {"connection": "db", "query": "SELECT id, fee AS amount FROM orders"}
    step = {"name": "load", "type": "copy", "source": source, "target": {"connection": "db", "table": "sums"}}
    shop.apply(str({"kind": "workflow", "name": "summing", "steps": [step]}), deploy=False)

    found = shop("GET /resources/summing/impact")

    assert short(found)[1] == ["bonuses reads total"]
    assert 'no column "amount" in sums' in found["issues"][0]["message"]


def test_two_versions_show_their_difference_in_edges(shop):
    shop.apply(task("summing", "INSERT INTO sums SELECT id + 0, fee * 3 FROM orders WHERE paid"))

    found = shop("GET /resources/summing/lineage/diff", old="1", new="2")

    assert sorted(
        " / ".join(f"{edge['subtype']} {edge['expression']}" if edge else "-" for edge in (own["old"], own["new"]))
        for own in found["edges"]
    ) == ["- / FILTER paid", "- / TRANSFORMATION id + 0", "IDENTITY id / -", "TRANSFORMATION fee * 2 / TRANSFORMATION fee * 3"]  # fmt: skip


def test_altering_a_table_shows_its_readers_and_writers(shop):
    def altered(*columns):
        design = {"name": "sums", "columns": [{"name": n, "was": was, "type": t} for was, n, t in columns]}
        return short(
            shop("POST /connections/db/table/impact", table="sums", design=design if columns else None)
        )

    reach = {"payroll.bonus": "DIRECT", "report.n": "DIRECT"}
    assert altered(("id", "id", "INT"), ("total", "amount", "INT")) == (
        {"sums.total": "removed"},
        ["bonuses reads total", "summing writes total"],
        reach,
    )
    assert altered(("id", "id", "INT"), ("total", "total", "TEXT")) == ({"sums.total": "values"}, [], reach)
    assert altered()[1] == ["bonuses reads *", "summing writes *"]


def test_pasted_sql_is_drawn_with_its_issues(shop):
    found = shop("POST /lineage/scratch", sql="SELECT *\nFROM sums WHERE nothing", connection="db")

    assert {t["name"]: [c["name"] for c in t["columns"]] for t in found["picture"]["tables"]} == {
        "sums": ["id", "total"],
        "(result)": ["id", "total"],
    }
    assert [issue["line"] for issue in found["parts"][0]["issues"]] == [2]
    assert 'no dialect "sequel"' in shop.refused("POST /lineage/scratch", sql="", dialect="sequel")


def test_a_user_learns_no_name_or_sql_of_what_they_may_not_view(shop, graph):
    graph.send("outsider", "INSERT INTO elsewhere SELECT * FROM afar")
    shop("PUT /lineage/tag", tag="money", table="orders.fee")
    shop("PUT /lineage/tag", tag="money", table="report.n")
    shop.apply(task("summing", "INSERT INTO sums (id) SELECT id FROM orders"), deploy=False)
    hidden = shop("GET /lineage/graph", task="bonuses", upstream=0, downstream=0)
    ada = shop.user("ada", view=["/Sales", "db"])

    replies = {
        route: ada(route, **arguments)
        for route, arguments in {
            "GET /lineage/summary": {},
            "GET /lineage/search": {"text": "r"},
            "GET /lineage/graph": {"table": "orders", "downstream": 9},
            "GET /lineage/table": {"table": "sums"},
            "GET /lineage/impact": {"table": "orders.fee"},
            "GET /lineage/problems": {},
            "GET /lineage/tag": {"tag": "money"},
            "GET /lineage/tasks": {},
            "GET /resources/summing/impact": {},
            "POST /connections/db/table/impact": {"table": "sums"},
        }.items()
    }
    text = json.dumps(replies) + ada.send("GET", "/lineage/download", table="orders", downstream=9).text

    assert [
        word for word in ("bonus", "payroll", "report", "0.0375", "outsider", "afar") if word in text
    ] == []
    assert [replies["GET /lineage/impact"][count] for count in ("hidden_tables", "hidden_resources")] == [
        2,
        2,
    ]
    assert (
        replies["GET /lineage/graph"]["hidden_tables"] == replies["GET /lineage/table"]["hidden_tasks"] == 1
    )
    assert replies["GET /resources/summing/impact"]["hidden_breaks"] == 1
    for route, arguments in (
        (f"GET /lineage/parts/{hidden['parts'][0]['id']}", {}),
        ("GET /lineage/graph", {"task": hidden["task_id"]}),
        ("GET /lineage/table", {"table": "payroll"}),
        ("GET /resources/bonuses/lineage", {}),
    ):
        assert ada.refused(route, **arguments).startswith("not_found")
    assert 'permission "lineage"' in ada.refused("PUT /lineage/tag", tag="mine", table="orders.id")


def test_a_hidden_task_between_tables_in_sight_is_a_bare_link(shop):
    shop.apply(task("peek", "INSERT INTO report SELECT bonus FROM payroll"), folder="Sales")

    found = shop.user("ada", view="/Sales")("GET /lineage/graph", table="sums", upstream=0)

    assert ([(link["part_id"], link["edges"]) for link in found["links"]], found["tasks"]) == (
        [(None, [])],
        [],
    )
