from datetime import date, timedelta

import pytest
from playwright.sync_api import expect
from python_calamine import CalamineWorkbook

from tests import ssh_host
from tests.databases import eventually
from tests.first_week import on_canvas, shop
from tests.serving import Served
from tests.web.conftest import browser, open_tab  # noqa: F401

pytestmark = pytest.mark.servers

FIRST, SPOILT = date(2025, 9, 1), date(2025, 9, 2)
PUBLIC_URL = "https://headwater.example.org/"


@pytest.fixture
def served(command):
    served = Served.start(command, HEADWATER_PUBLIC_URL=PUBLIC_URL)
    yield served
    served.stop()


@pytest.fixture
def host(tmp_path_factory):
    with ssh_host.running(tmp_path_factory.mktemp("sshd")) as running:
        yield running


@pytest.mark.long
@pytest.mark.timeout(1800)
def test_a_daily_summary_is_built_gated_recovered_and_backfilled_in_chinese(
    served,
    open_tab,  # noqa: F811
    host,
    new_database,
    new_service,
):
    warehouse, robot = new_database("postgresql"), new_service("wecom")
    shop.fill(mysql := new_database("mysql"))
    (folder := host.folder / "reports").mkdir()
    (report := folder / shop.report_name()).write_bytes(shop.report())
    window = {"width": 1440, "height": 900}
    tab = open_tab(served, locale="zh-CN", timezone_id="Asia/Shanghai", viewport=window)

    def summary():
        return warehouse.rows('"销售日报"', "1, 2")

    def expected(*days):
        return [row for row in shop.daily_summary() if row.day in days]

    on_canvas.connect_sftp(tab, host, folder)
    on_canvas.connect_database(tab, "PostgreSQL", on_canvas.WAREHOUSE, warehouse)
    on_canvas.connect_database(tab, "MySQL", "商城", mysql)
    on_canvas.replicate(tab, "stores", "orders", "order_items")

    on_canvas.start_workflow(tab)
    on_canvas.read_report(tab, FIRST)
    on_canvas.clean_report(tab)
    on_canvas.keep_the_day(tab)
    on_canvas.write_the_day(tab, "门店日销")
    on_canvas.run(tab, FIRST)
    tab.shows("门店日销 写入 5 行", tab.page.get_by_role("log"))
    assert warehouse.rows('"门店日销"', "2") == sorted(till for till in shop.tills() if till.day == FIRST)

    on_canvas.write_check(tab)
    on_canvas.add_gate(tab)
    on_canvas.summarise(tab)
    on_canvas.add_channel(tab, robot)
    on_canvas.publish_with_alert(tab)

    typo = [
        till._replace(store_code="SH009") if till[:2] == (SPOILT, "SH001") else till for till in shop.tills()
    ]
    report.write_bytes(shop.report(takings=typo))
    on_canvas.run(tab, SPOILT, "已上线版本")
    expect(tab.box("汇总")).to_contain_text("已跳过")
    title, text, link = eventually(lambda: robot.taken[1:])[0].split("\n\n")
    assert title == "每日汇总 未通过"
    assert "业务时间：2025-09-02 00:00:00 CST" in text
    assert "10 行中有 1 行不符合" in text
    assert "销售日报" not in warehouse.tables()

    with on_canvas.find_the_failing_rows(tab, link := link.removeprefix(PUBLIC_URL)).open("rb") as file:
        headings, row = CalamineWorkbook.from_filelike(file).get_sheet_by_name("异常行").to_python()
    assert (headings[:2], row[headings.index("门店编号")]) == (["表", "规则"], "SH009")
    report.write_bytes(shop.report())
    on_canvas.retry(tab, link)
    assert summary() == expected(SPOILT)

    on_canvas.add_calendar(tab)
    on_canvas.schedule(tab)
    working_days = [day for day in shop.days() if day.weekday() < 5 or day.day == 28]
    on_canvas.backfill(tab, FIRST, FIRST + timedelta(days=29), len(working_days))
    assert summary() == expected(*working_days)
