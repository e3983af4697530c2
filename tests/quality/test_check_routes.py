"""Results, reports and profiles through the API, for those who may see them."""

import csv
import io

import pytest
from python_calamine import CalamineWorkbook

import headwater
from tests.quality.checking import AT_MOST_100, ORDERS, SOME_ROWS, check, table

RULE = {"table": "orders", "rule": "range amount"}


@pytest.fixture
def orders(admin, sqlite):
    sqlite.execute(ORDERS)
    admin.apply(f"{{kind: connection, name: db, url: '{sqlite.url}'}}")
    return sqlite


def failed(name="sound"):
    with pytest.raises(headwater.NotPassed) as raised:
        headwater.run(name)
    return f"/runs/{raised.value.run_id}"


def sheets(caller, run):
    reply = caller.send("GET", f"{run}/results/report", format="xlsx")
    assert "report.xlsx" in reply.headers["Content-Disposition"]
    book = CalamineWorkbook.from_filelike(io.BytesIO(reply.content))
    return {name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names}


def test_only_those_who_may_view_the_connection_see_the_failing_rows(orders, admin, outlines_here):
    admin.apply(check(table(AT_MOST_100)), folder="Sales")
    run = failed()
    owner, reader = admin.user("owner", "viewer", view="db"), admin.user("reader", "viewer")
    stranger = admin.user("stranger", view="db")

    assert owner(f"GET {run}/results/sample", **RULE) == {
        "columns": ["id", "buyer", "amount"],
        "rows": [["3", "private cell", "300"]],
    }
    assert sheets(owner, run)["Failing rows"][1] == ["orders", "range amount", "3", "private cell", "300"]
    assert reader.refused(f"GET {run}/results/sample", **RULE).startswith("forbidden")
    assert list(sheets(reader, run)) == ["Rules"]
    (shown,) = reader(f"GET {run}/results")["tables"]
    assert (shown["may_see_samples"], shown["rules"][0]["failing_rows"]) == (False, 1)
    for path in ("", "/log", "/results", "/results/report", "/results/trace"):
        reply = reader.send("GET", run + path, **RULE)
        assert (reply.status_code, "private cell" in reply.text) == (200, False)
        assert stranger.send("GET", run + path, **RULE).status_code == 404
    assert (reader.names("GET /resources", kind="check"), stranger("GET /checks")["items"]) == (["sound"], [])


def test_an_error_that_may_quote_a_row_is_for_those_who_may_see_samples(orders, admin, tmp_path):
    admin.apply(check(table({"type": "sql", "condition": "json_extract('{}', buyer)"}, where="id = 3")))
    with pytest.raises(headwater.HeadwaterError) as raised:
        headwater.run("sound", events=tmp_path / "events")
    run = f"/runs/{raised.value.run_id}"
    owner, reader = admin.user("owner", "viewer", view="db"), admin.user("reader", "viewer")

    assert "private cell" in owner(f"GET {run}/results")["tables"][0]["rules"][0]["message"]
    assert "private cell" not in (tmp_path / "events").read_text() + str(raised.value)
    for path in (run, f"{run}/log", f"{run}/results", f"{run}/results/report", "/checks/sound/history"):
        reply = reader.send("GET", path, table="orders", rule="sql")
        assert (reply.status_code, "private cell" in reply.text) == (200, False)


@pytest.mark.long
def test_a_sample_takes_the_connection_of_a_shared_rule_too_and_not_its_namesake(orders, admin):
    other = {"connection": "far", "query": "SELECT 1 AS id"}
    admin.apply(f"{{kind: connection, name: far, url: '{orders.url}'}}")
    admin.apply(f"{{kind: check_rule, name: known, rule: {{type: references, other: {other}}}}}")
    admin.apply(check(table({"type": "shared", "rule": "known", "column": "id"}), sample_rows=1))
    route, rule = f"GET {failed()}/results/sample", {"table": "orders", "rule": "known id"}
    owner = admin.user("owner", "viewer", view="db")

    assert owner.refused(route, **rule).startswith("forbidden")
    admin("POST /resources/far/rename", name="farther")
    admin.apply(f"{{kind: connection, name: far, url: '{orders.url}'}}")
    admin.grant("owner", "far", "view")
    assert owner.refused(route, **rule).startswith("forbidden")
    admin.grant("owner", "farther", "view")
    assert len(owner(route, **rule)["rows"]) == 1


@pytest.mark.long
def test_a_hidden_check_gives_a_table_no_verdict(orders, admin, outlines_here):
    admin.apply(check(table(AT_MOST_100)), folder="Secret")
    admin.apply(check(table(SOME_ROWS), name="open"), folder="Open")
    failed(), headwater.run("open")

    seen = admin.user("reader", view="/Open")("GET /lineage/graph", table="orders")

    assert [own["verdict"]["verdict"] for own in seen["tables"]] == ["PASS"]


def test_a_report_holds_no_formula(orders, admin):
    orders.execute("""
        CREATE TABLE "=odd" (note text); INSERT INTO "=odd" VALUES ('=1+1'), ('<r><t>&</t></r>');
        CREATE TABLE big (n int); INSERT INTO big VALUES (-1234567890123456789)
    """)
    least = {"type": "aggregate", "function": "min", "column": "n", "max": 0}
    admin.apply(
        check(table({"type": "length", "column": "note", "max": 1}, of="=odd"), table(least, of="big"))
    )
    run = failed()

    lines = csv.DictReader(
        io.StringIO(admin.send("GET", f"{run}/results/report").content.decode("utf-8-sig"))
    )
    book = sheets(admin, run)

    assert [(line["table"], line["verdict"], line["value"]) for line in lines] == [
        ("'=odd", "NOT_PASS", "2"),
        ("big", "PASS", "-1234567890123456789"),
    ]
    assert [(row[3], row[9]) for row in book["Rules"][1:]] == [("=odd", 2), ("big", "-1234567890123456789")]
    assert sorted(row[2].strip() for row in book["Failing rows"][1:]) == ["<r><t>&</t></r>", "=1+1"]
    assert admin("GET /audit")["items"][0]["detail"].startswith("failing rows of run")


def test_a_profile_becomes_a_check_that_finds_a_spoilt_row(orders, admin):
    owner = admin.user("owner", "developer", view="db")
    source = {"table": "orders"}

    profile = owner("POST /connections/db/profile", source=source)
    rules = [own["rule"] for own in profile["suggestions"]]
    made = owner("POST /checks", name="sound", connection="db", source=source, rules=rules, deploy=True)

    assert [(own["name"], own["nulls"]) for own in profile["columns"]] == [
        ("id", 0),
        ("buyer", 0),
        ("amount", 0),
    ]
    assert (made["kind"], made["deployed_version"], headwater.run("sound").status) == ("check", 1, "PASS")
    orders.execute("UPDATE orders SET buyer = NULL WHERE id = 2")
    sample = owner(f"GET {failed()}/results/sample", table="orders", rule="not_null buyer")
    assert sample["rows"] == [["2", None, "20"]]
    assert [own["run"]["status"] for own in owner("GET /checks/sound/runs")["items"]] == ["NOT_PASS", "PASS"]


@pytest.mark.parametrize(
    ("source", "fault"),
    [({}, "give exactly one of table, query, path"), ({"table": "t_${day}"}, "a profile has no parameters")],
)
@pytest.mark.long
def test_a_profile_says_what_is_wrong_with_its_source(orders, admin, source, fault):
    assert fault in admin.refused("POST /connections/db/profile", source=source)
