"""APIs, apps and policies as their owners meet them, and an app's page as its callers do."""

import json
import os
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.apis.rig import running_service
from tests.databases import eventually
from tests.serving import ADMIN_PASSWORD, Served

BIG, FINE = "9100000000000001", "0.10000000000000000007"
MARKUP = "<img src=x onerror=alert(1)>"
AWKWARD = """it's "$HOME" `id` \\n 100% a&b=c+d 金"""
ORDERS = f"""
    CREATE TABLE orders (id bigint PRIMARY KEY, tier text, rate DECIMAL_TEXT(38, 20), phone text);
    INSERT INTO orders VALUES
        ({BIG}, '{MARKUP}', '{FINE}', '13800138000'), (2, 'gold', '2', NULL),
        (3, '{AWKWARD.replace("'", "''")}', '3', NULL), (4, 'gold', '4', NULL)
"""
APIS = """
kind: api
name: by_tier
path: 订单/{tier}
source: {connection: shop, query: "SELECT id FROM orders WHERE tier = ${tier} [[AND tier = ${again}]]"}
parameters: {tier: {type: text}, again: {type: text, required: false}}
---
kind: api
name: search
path: search
method: POST
source: {connection: shop, query: "SELECT id, rate FROM orders WHERE id IN (${ids}) OR tier = ${tier}"}
parameters: {ids: {type: integer, many: true}, tier: {type: text}}
"""
SECRET = "s3cr'et$&\"\\"


@pytest.fixture
def shop(served, new_database):
    database = new_database("sqlite")
    database.execute(ORDERS)
    served.admin.apply(f"kind: connection\nname: shop\nurl: {database.url}")
    return database


def part(tab, name):
    return tab.page.get_by_role("region", name=name, exact=True)


def stored(served, ref):
    return served.admin(f"GET /resources/{ref}")["document"]


def add_app(served, name="reports", **auth):
    document = {"kind": "app", "name": name, "auth": auth, "apis": ["by_tier", "search"]}
    served.admin("POST /apply", definitions=[{"document": document}], deploy=True)


def status(served, path, code=None):
    return served.admin.http.get(f"service/{path}", headers={"Authorization": f"AppCode {code}"}).status_code


def credential_shown(tab):
    credential = tab.dialog.locator("samp").inner_text()
    tab.confirm("Done")
    return credential


def unlock(tab, label, credential):
    expect(tab.field(label)).to_be_visible()
    # The browser has logged the 401 by which the page learnt to ask.
    tab.faults[:] = [fault for fault in tab.faults if "a status of 401" not in fault]
    tab.fill({label: credential})
    tab.page.keyboard.press("Enter")


def sent(tab, status=200):
    """The reply, as the page shows it."""
    with tab.page.expect_response(re.compile("/service/")):
        tab.press("Send")
    expect(part(tab, "Reply")).to_have_attribute("aria-busy", "false")
    expect(tab.page.get_by_role("status")).to_contain_text(f"{status} ")
    return part(tab, "Reply").locator("pre").inner_text()


def examples(tab, variable):
    """What each prints when it is run."""
    for name, program in {"curl": ["sh", "-c"], "Python": [sys.executable, "-c"]}.items():
        tab.press(name)
        expect(tab.button(name)).to_have_attribute("aria-pressed", "true")
        text = part(tab, "Example").locator("pre").inner_text()
        assert "s3cr" not in text
        environment = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", variable: SECRET}
        yield subprocess.run(
            [*program, text], env=environment, capture_output=True, text=True, check=True
        ).stdout


@pytest.mark.long
def test_a_query_is_written_tested_published_granted_and_called(served, shop, open_tab):
    served.admin.apply(
        "{kind: api, name: phones, path: phones, source: {connection: shop, table: orders, columns: [phone]}}"
    )
    eventually(
        lambda: served.admin.send("PUT", "/lineage/tag", tag="personal", table="orders.phone").is_success
    )
    tab = open_tab(served, "services/new/api")

    tab.fill({"Name": "order"})
    tab.choose("Connection", "shop")
    tab.write("SQL query", "SELECT id, tier, rate, phone FROM orders WHERE id = ${id}")
    tab.shows("Integer", part(tab, "Parameters"))
    tab.fill({"id": BIG}, tab.side)
    tab.press("Run the test")
    tab.has_cells(BIG, MARKUP, FINE, "13800138000")
    tab.field("Mask: phone").check()
    tab.fill({"Name in the reply: phone": "mobile", "Keep the last: phone": 4})
    tab.shot("editor")
    tab.press("Publish")
    tab.shows('"mobile" carries orders.phone, which has the tag "personal"; it is masked', tab.dialog)
    tab.shot("warning")
    tab.confirm("Publish anyway")

    tab.press("Grant to an app")
    tab.fill({"Name": "reports"})
    tab.shot("grant")
    tab.press("Grant")
    tab.press("Set it and deploy")
    tab.shows("The app code of reports")
    tab.shot("code")
    code = credential_shown(tab)
    eventually(lambda: status(served, "reports/order", code) == 400)

    caller = open_tab(served, "service/reports", user=None)
    unlock(caller, "App code", code)
    caller.fill({"id": BIG})
    reply = json.loads(sent(caller), parse_int=str, parse_float=str)

    assert reply["output"] == [{"id": BIG, "tier": MARKUP, "rate": FINE, "mobile": "*******8000"}]
    assert code not in caller.page.content() + caller.page.evaluate(
        "JSON.stringify([localStorage, sessionStorage])"
    )


@pytest.mark.long
@pytest.mark.parametrize(
    ("auth", "label", "variable"),
    [
        ({"type": "digest", "secret": SECRET}, "Signing secret", "APP_SECRET"),
        ({"type": "app_code", "code": SECRET}, "App code", "APP_CODE"),
        ({"type": "none"}, None, "UNUSED"),
    ],
    ids=["digest", "app_code", "none"],
)
def test_the_page_and_its_examples_make_the_same_calls_on_the_services_own_port(
    served, shop, open_tab, auth, label, variable
):
    served.admin.apply(APIS)
    add_app(served, "报表", **auth)

    with running_service() as url:
        tab = open_tab(SimpleNamespace(url=url), "报表/#search", user=None)
        if label:
            unlock(tab, label, "wrong")
            tab.shows("That was refused")
            tab.shot("refused")
            unlock(tab, label, SECRET)
        tab.fill({"ids": f"{BIG}\n2", "tier": AWKWARD})
        assert re.findall(r'"(?:id|rate)": ([\d.]+)', sent(tab)) == ["2", "2", "3", "3", BIG, FINE]
        tab.shot("post")
        curl, python = examples(tab, variable)
        assert f'{{"id":3,"rate":3}},{{"id":{BIG},"rate":{FINE}}}]' in curl
        assert f"{{'id': 3, 'rate': 3}}, {{'id': {BIG}, 'rate': Decimal('{FINE}')}}]" in python

        tab.page.get_by_role("link", name="by_tier").click()
        tab.fill({"again": AWKWARD, "tier": AWKWARD})
        assert json.loads(sent(tab))["output"] == [{"id": 3}]
        curl, python = examples(tab, variable)
        assert '"output":[{"id":3}]' in curl
        assert "'output': [{'id': 3}]" in python

        tab.fill({"pageSize": "many"})
        with tab.refused(400):
            assert "must be a whole number" in sent(tab, 400)


@pytest.mark.long
def test_a_table_is_published_with_filters_and_an_order(served, shop, open_tab):
    tab = open_tab(served, "databases/shop/table?table=orders")

    tab.act_on("orders", "Publish as an API")
    tab.fill({"Name": "top orders"})
    tab.tag("Columns", "id", "rate", within=tab.main)
    for _ in range(2):
        tab.press("Add a filter")
    first, second = (tab.page.get_by_role("group", name=f"Filters {number}") for number in (1, 2))
    tab.choose("Column", "tier", first)
    tab.choose("Column", "id", second)
    tab.choose("Operator", "is more than", second)
    tab.choose("Compared with", "Constant", second)
    tab.fill({"Constant": 1}, second)
    tab.press("Add a sort column")
    tab.choose("Column", "id", tab.page.get_by_role("group", name="Sort by 1"))
    tab.choose("Direction", "Descending")
    tab.fill({"Default: tier": "gold"})
    tab.press("Run the test")
    tab.has_cells("4", "4", "2", "2")
    tab.press("Save draft")

    tab.is_on("top orders")
    assert stored(served, "api:top orders") == {
        "kind": "api",
        "name": "top orders",
        "path": "top-orders",
        "source": {
            "connection": "shop",
            "table": "orders",
            "columns": ["id", "rate"],
            "filters": [
                {"column": "tier", "value": "${tier}"},
                {"column": "id", "operator": ">", "value": "1"},
            ],
            "order": [{"column": "id", "descending": True}],
        },
        "parameters": {"tier": {"type": "text", "default": "gold"}},
    }


@pytest.mark.long
def test_an_analyst_types_a_query_is_warned_of_a_lost_field_and_rolls_back(served, shop, open_tab):
    served.admin.apply(APIS)
    add_app(served, type="none")
    served.admin("POST /users", name="ada", password=ADMIN_PASSWORD)
    served.admin.grant("ada", "/", "edit")
    served.admin.grant("ada", "shop", "view")
    tab = open_tab(served, "services/apis/search", user="ada")

    tab.write("SQL query", "SELECT id FROM ord")
    tab.page.keyboard.type("e")
    tab.shows("orders", tab.page.get_by_role("listbox"))
    tab.page.keyboard.type("rs WHERE id > ${least} [[AND tier IN (${tiers})]]", delay=20)
    expect(part(tab, "Parameters").get_by_role("rowheader")).to_have_text(["least", "tiers"])
    tab.page.keyboard.press("Control+Enter")
    tab.shows('parameter "least" is required', tab.side)
    tab.fill({"least": 2}, tab.side)
    tab.tag("tiers", "gold")
    tab.press("Run the test")
    tab.has_cells("4")
    tab.press("Publish")
    tab.shows('app/reports would lose the field "rate"', tab.dialog)
    tab.shot("losing")
    tab.confirm("Publish anyway")
    assert stored(served, "api:search")["parameters"] == {
        "least": {"type": "integer"},
        "tiers": {"type": "text", "many": True, "required": False},
    }

    tab.act_on("search", "Roll back to version 1")
    expect(tab.dialog.locator("[aria-busy=true]")).to_have_count(0)
    tab.dialog.get_by_role("button", name="Roll back").click()
    tab.shows("v1 deployed")


@pytest.mark.long
def test_the_callers_page_works_under_a_path_prefix_and_in_chinese(command, open_tab, new_database):
    served, database = Served.start(command, HEADWATER_PATH_PREFIX="/data"), new_database("sqlite")
    database.execute(ORDERS)
    served.admin.apply(f"kind: connection\nname: shop\nurl: {database.url}\n---{APIS}")
    add_app(served, type="digest", secret=SECRET)
    page = "webroot/service/publish/reports#by_tier"
    tab = open_tab(served, page, user=None, locale="zh-CN", color_scheme="dark")

    unlock(tab, "签名密钥", SECRET)
    tab.fill({"tier": "gold"})
    tab.press("发送")

    expect(part(tab, "响应")).to_contain_text('"rowCount": 2')


@pytest.mark.long
def test_an_app_is_made_and_its_credential_and_grants_are_changed(served, shop, open_tab):
    served.admin.apply(APIS)
    tab, path = open_tab(served, "services/apps"), "partner/订单/gold"

    tab.follow("New app")
    tab.fill({"Name": "partner"})
    tab.press("Grant an API")
    tab.choose("API 1", "by_tier")
    tab.press("Create")
    tab.confirm("Cancel")
    tab.press("Give it a credential")
    tab.field("Enter my own").check()
    tab.dialog.locator("[type=password]").fill("first")
    tab.confirm("Set it and deploy")
    eventually(lambda: status(served, path, "first") == 200)

    tab.press("Rotate the credential")
    tab.field("Works for a while longer").check()
    tab.shot("rotating")
    tab.press("Rotate")
    second = credential_shown(tab)
    tab.shows("The old credential works too")
    tab.shot("overlap")
    eventually(lambda: status(served, path, second) == 200)
    assert status(served, path, "first") == 200
    tab.press("End the overlap")
    tab.confirm("End the overlap")
    eventually(lambda: status(served, path, "first") == 401)

    tab.press("Grant an API")
    tab.choose("API", "search")
    tab.confirm("Grant")
    tab.shows("/service/partner/search")
    tab.act_on("by_tier", "Change the expiry")
    tab.fill({"Last day": "2020-01-31"})
    tab.dialog.get_by_text("Until when").click()
    tab.confirm("Save")
    tab.shows("Expired", tab.row("by_tier"))
    with tab.page.expect_download() as download:
        tab.press("Download OpenAPI")
    assert list(json.loads(download.value.path().read_text())["paths"]) == ["/search"]
    tab.act_on("search", "Revoke")
    tab.confirm("Revoke")

    expect(tab.row("search")).to_have_count(0)
    assert stored(served, "app:partner")["apis"] == [{"api": "by_tier", "expires": "2020-01-31"}]


@pytest.mark.long
def test_a_policy_is_made_and_switched_and_its_refusals_are_in_the_calls(served, shop, open_tab):
    served.admin.apply(f"{APIS}---\n{{kind: api_policy, name: shut, disabled: true, deny: [127.0.0.1]}}")
    add_app(served, type="none")
    tab, path = open_tab(served, "services/new/api_policy"), "reports/订单/gold"

    tab.fill({"Name": "gentle", "Most calls": 1, "In each": "1h"})
    tab.tag("Apps", "reports", within=tab.main)
    tab.press("Create and deploy")
    tab.is_on("gentle")
    eventually(lambda: status(served, path) == 429)
    tab.follow("Policies")
    expect(tab.row("gentle")).to_contain_text("AppsreportsRate limit: 1 in 1 hour")
    tab.row("gentle").get_by_role("switch").click()
    eventually(lambda: status(served, path) == 200)
    tab.row("shut").get_by_role("switch").click()
    tab.confirm("Publish")
    eventually(lambda: status(served, path) == 403)

    tab.follow("Calls")
    tab.page.get_by_role("link", name="Refused").click()
    tab.row("403").first.get_by_role("button").click()
    tab.shows('"shut"')
    expect(tab.row("429").first).to_contain_text("by_tierreports127.0.0.1")
    expect(tab.page.get_by_role("cell", name="200", exact=True)).to_have_count(0)


@pytest.mark.long
def test_a_receiving_api_is_made_and_rows_are_sent_from_the_callers_page(served, shop, open_tab):
    served.admin.apply(APIS)
    add_app(served, type="digest", secret=SECRET)
    tab = open_tab(served, "services/new/api")

    tab.fill({"Name": "new_orders"})
    tab.main.get_by_text("Receive rows").click()
    tab.choose("Connection", "shop")
    tab.choose("Table or queue", "orders")
    tab.press("Add the table's columns")
    tab.press("Remove phone")
    tab.field("Required: id").check()
    tab.shot("editor")
    tab.press("Publish")
    tab.confirm("Publish")
    tab.press("Grant to an app")
    tab.choose("App", "reports")
    tab.confirm("Grant")
    tab.follow("Apps", tab.page.get_by_role("navigation", name="Tabs"))
    address = tab.page.get_by_role("link", name="Try it").get_attribute("href")

    caller = open_tab(served, address, user=None)
    unlock(caller, "Signing secret", SECRET)
    caller.fill({"Rows": f'[\n{{"id": {BIG}1, "tier": "金", "rate": {FINE}}}\n]', "Idempotency-Key": "once"})
    assert [json.loads(sent(caller))["rowCount"] for _ in range(2)] == [1, 1]
    # The key would be refused with a body that differs by a byte.
    assert [re.search(r"rowCount\W+1", own) is not None for own in examples(caller, "APP_SECRET")] == [
        True
    ] * 2

    assert shop.rows("orders")[-1] == (int(f"{BIG}1"), "金", FINE, None)
    assert len(shop.rows("orders")) == 5
