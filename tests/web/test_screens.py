import json
import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from headwater.control.demo import EXAMPLE
from headwater.spec.json_schemas import channel_schemas, connection_schemas, kind_schemas
from tests.databases import eventually
from tests.serving import Served

LOCALES = Path(__file__).parents[2] / "web/src/i18n/locales"
SCREENS = """
    . develop develop?folder=/Sales develop?kind=workflow develop/bin develop/import
    develop/new/parameter develop/new/script develop/new/connection develop/new/connection?type=mysql
    develop/new/connection?type=ssh develop/connection/warehouse develop/connection/warehouse?tab=users
    develop/workflow/summarise_orders?in=summarise develop/workflow/import_stock develop/workflow/import_stock?tab=runs
    develop/workflow/import_stock?tab=versions develop/workflow/import_stock?tab=history develop/script/low_stock
    pipelines/streams pipelines/streams/ticks develop/stream/ticks
    databases databases/warehouse databases/warehouse/table?table=stock
    databases/warehouse/table?table=stock&tab=columns databases/warehouse/table?table=stock&tab=keys
    databases/warehouse/design?table=stock operations/runs operations/runs/latest operations/runs/latest?tab=lineage
    operations/runs/latest?tab=timeline operations operations/schedules operations/schedules/schedule/mornings
    operations/schedules/event_schedule/after_stock operations/backfills operations/queue operations/workers
    operations/alerts develop/workflow/import_stock?tab=schedules develop/schedule/mornings
    develop/event_schedule/after_stock develop/calendar/china develop/new/channel develop/new/channel?type=mail
    admin/users admin/roles admin/grants admin/tokens admin/audit admin/system account/profile account/tokens
    quality quality/rules quality/cleaning quality/profiles develop/new/check
    services/apis/orders_by_tier services/apps/reports
""".split()
OF_LINEAGE = """
    lineage lineage/graph?table=raw_orders lineage/graph?table=tier_summary&column=total_amount
    lineage/graph?table=customers&column=tier&tab=impact lineage/graph?table=raw_orders&tab=columns
    lineage/graph?task=summarise_orders lineage/tags lineage/problems lineage/sources lineage/scratch
    develop/workflow/summarise_orders?tab=lineage develop/workflow/summarise_orders?tab=lineage&version=draft
    databases/warehouse/table?table=stock&tab=lineage develop/stream/ticks?tab=lineage develop/sync/archive?tab=lineage
""".split()
OF_QUALITY = """
    quality quality/checks/order_detail_is_sound quality/checks/order_detail_is_sound?tab=history
    quality/checks/order_detail_is_sound?table=order_detail&rule=range+net_amount operations/runs/latest
    operations/runs/latest?tab=steps quality/checks/stock_is_sound quality/rules quality/cleaning
    quality/profiles?connection=warehouse&table=order_detail databases/warehouse/table?table=stock&tab=profile
    develop/check/order_detail_is_sound develop/check/stock_is_sound develop/check/order_detail_is_sound?tab=lineage
    develop/check_rule/not_negative develop/check_rule/not_negative?tab=users develop/cleaning_rule/phone
    develop/cleaning_rule/phone?tab=versions lineage/graph?table=order_detail
""".split()
OF_SERVICES = """
    services services/apis/orders_by_tier services/apis/largest services/apis/new_stock develop/api/largest
    services/apis/orders_by_tier?tab=apps services/apis/orders_by_tier?tab=calls services/apis/largest?tab=lineage
    services/new/api services/apps services/apps/reports services/apps/reports?tab=definition
    services/apps/reports?tab=lineage services/apps/partner services/new/app services/policies
    services/policies/office services/new/api_policy services/calls?hours=1 services/calls?show=records
    develop/connection/inbound?tab=queues lineage/graph?table=order_detail&column=net_amount&tab=impact
    lineage/graph?table=order_detail
""".split()
SERVICES = """\
{kind: connection, name: inbound, type: queue}
---
kind: api
name: largest
description: The largest orders of a tier
path: orders/largest
source:
  connection: warehouse
  table: order_detail
  columns: [order_id, tier, net_amount]
  filters: [{column: tier, value: "${tier}"}, {column: net_amount, operator: ">", value: 0}]
  order: [{column: net_amount, descending: true}]
parameters: {tier: {type: text, required: false}}
fields: {net_amount: {name: amount}, tier: {mask: {keep_first: 1, filterable: true}}}
---
kind: api
name: new_stock
path: stock
receive:
  fields: {sku: {type: text, required: true}, quantity: {type: integer}}
  target: {connection: inbound, table: stock}
---
kind: app
name: partner
auth: {type: none}
apis: [largest, new_stock, {api: orders_by_tier, expires: 2020-01-01}]
cors_origins: ["https://partner.example.org"]
---
{kind: api_policy, name: office, apps: [partner], allow: [127.0.0.1, 10.0.0.0/8], rate_limit: {calls: 600, per: 1m}}
---
{kind: api_policy, name: watch, disabled: true, alert: {channels: [hook], errors: 5, slower_than_ms: 2000}}
---
{kind: channel, name: hook, type: webhook, url: "http://127.0.0.1:9/"}
"""
RULES = """\
{kind: check_rule, name: not_negative, description: For amounts and quantities, rule: {type: range, min: 0}}
---
{kind: cleaning_rule, name: phone, steps: [{type: half_width}, {type: trim}, {type: mask, keep_last: 4}]}
---
kind: check
name: stock_is_sound
tables:
  - {source: {connection: warehouse, table: stock}, rules: [{type: row_count, min: 1}]}
  - source: {connection: warehouse, table: tier_summary}
    rules: [{type: shared, rule: not_negative, column: total_amount}]
---
{kind: schedule, name: checking, tasks: [order_detail_is_sound], at: "07:00", start: 2100-01-01}
"""
SCHEDULES = """\
{kind: calendar, name: china, country: CN}
---
{kind: schedule, name: mornings, tasks: [import_stock], at: "06:30", start: 2100-01-01}
---
kind: event_schedule
name: after_stock
groups: [{name: stock, tasks: [import_stock]}, {name: orders, tasks: [summarise_orders], after: [stock]}]
---
{kind: stream, name: ticks, sql: INSERT INTO ticks SELECT * FROM clock}
---
{kind: sync, name: archive, source: {connection: warehouse}, target: {connection: inbox}}
"""


def words(language):
    return json.loads((LOCALES / f"{language}.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("language", "theme", "screens"),
    [
        # Each is opened in Chinese, and every fourth in English too.
        pytest.param("en", "dark", SCREENS[:: 1 if os.getenv("SCREENSHOTS") else 4], marks=pytest.mark.long),
        ("zh-CN", "light", SCREENS[::4]),
        pytest.param("zh-CN", "light", SCREENS[2::4], marks=pytest.mark.long),
        pytest.param("zh-CN", "light", SCREENS[1::2], marks=pytest.mark.long),
        pytest.param("en", "light", OF_LINEAGE, marks=pytest.mark.long, id="lineage-en"),
        pytest.param("zh-TW", "dark", OF_LINEAGE, marks=pytest.mark.long, id="lineage-zh-TW"),
        pytest.param("en", "light", OF_QUALITY, marks=pytest.mark.long, id="quality-en"),
        pytest.param("zh-TW", "dark", OF_QUALITY, marks=pytest.mark.long, id="quality-zh-TW"),
        pytest.param("en", "light", OF_SERVICES, marks=pytest.mark.long, id="services-en"),
        pytest.param("zh-TW", "dark", OF_SERVICES, marks=pytest.mark.long, id="services-zh-TW"),
    ],
)
def test_every_screen_opens_from_its_address_and_fits_a_laptop(demo, open_tab, language, theme, screens):
    """With SCREENSHOTS=FOLDER, it leaves a picture of each."""
    served, password = demo
    served.admin.apply(SCHEDULES)
    if screens is OF_QUALITY:
        served.admin.apply(f"{(EXAMPLE.with_name('quality') / 'check.yaml').read_text()}---\n{RULES}")
        for ceiling in ("1000", "200"):
            served.admin.ended(
                served.admin("POST /runs", ref="order_detail_is_sound", parameters={"ceiling": ceiling})
            )
    if screens is OF_SERVICES:
        served.admin.apply(SERVICES)
        eventually(lambda: served.admin.http.post("service/partner/stock", json={"sku": "a"}).is_success)
        for path in ["partner/orders/largest"] * 5 + ["partner/orders/by-tier", "reports/orders/by-tier"]:
            served.admin.http.get(f"service/{path}")
        eventually(lambda: served.admin("GET /api-calls", app="reports")["items"])
    tab = open_tab(served, password=password, locale=language, color_scheme=theme)
    page, english = tab.page, words("en")
    unresolved = ["{{", *(f"{group}.{key}" for group in english for key in english[group])]
    tab.is_on(words(language)["nav"]["overview"])
    expect(page.locator("html")).to_have_attribute("data-theme", theme)

    for number, path in enumerate(screens):
        page.goto(path)
        expect(page.get_by_role("heading", level=1)).to_be_visible()
        expect(page.locator("[aria-busy=true]")).to_have_count(0)

        text = tab.main.inner_text()
        assert [key for key in unresolved if key in text] == [], path
        assert page.evaluate("document.documentElement.scrollWidth") == 1366, path
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{language}-{theme}-{number:02}.png", animations="disabled")


@pytest.mark.long
def test_the_language_and_the_theme_are_chosen_and_remembered(served, open_tab):
    tab = open_tab(served)
    tab.shows("There is nothing here yet")

    tab.pick("Theme", "Dark")
    tab.pick("Language", "繁體中文")
    tab.is_on("總覽")
    tab.page.reload()

    tab.is_on("總覽")
    expect(tab.page.locator("html")).to_have_attribute("data-theme", "dark")


@pytest.mark.long
def test_a_server_that_is_away_is_said_to_be(served, open_tab):
    tab = open_tab(served, "operations/runs")
    tab.shows("Nothing has run yet")

    tab.page.route("**", lambda route: route.abort())
    tab.shows("this page may be out of date")
    tab.follow("Develop")
    tab.shows("This page could not be shown")
    tab.page.unroute("**")
    tab.press("Reload")

    tab.is_on("Workspace")
    tab.faults[:] = [f for f in tab.faults if not re.search("ERR_FAILED|Failed to fetch|to preload", f)]


@pytest.mark.long
def test_the_app_works_under_a_path_prefix(command, open_tab):
    served = Served.start(command, HEADWATER_PATH_PREFIX="/data/headwater")
    tab = open_tab(served, "admin/roles")

    tab.is_on("Roles")
    tab.follow("Develop")
    tab.pick("New", "Folder")
    tab.fill({"Name": "Sales"}, tab.dialog)
    tab.confirm("Create")
    tab.page.reload()

    tab.is_on("Sales")
    assert tab.page.url.endswith("/data/headwater/develop?folder=%2FSales")
    tab.page.goto("about:blank")


def test_every_field_choice_and_type_of_the_models_has_words():
    english, wanted = words("en"), []

    def walk(node):
        for name, field in node.get("properties", {}).items() if "title" in node else ():
            keys = {name, f"{node['title']}/{name}"}
            if "const" in field:
                wanted.append((english["type" if name == "type" else "kind"], {field["const"]}))
                continue
            wanted.append((english["schema"]["label"], keys))
            wanted.extend(
                (english["schema"]["choice"], {f"{name}/{value}"}) for value in field.get("enum", ())
            )
        for value in node.values():
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, dict):
                    walk(child)

    walk({"kinds": kind_schemas(), "connections": connection_schemas(), "channels": channel_schemas()})

    assert len(wanted) > 200
    assert [keys for group, keys in wanted if not keys & group.keys()] == []
