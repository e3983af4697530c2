"""The steps of a first week in the web app, in Simplified Chinese, by someone who never sees YAML."""

import re

from playwright.sync_api import expect

from scripts.servers import PASSWORD, USER

WORKFLOW, WAREHOUSE, DAY = "每日汇总", "数据仓库", "${业务日期}"
ONLINE = f"""SELECT store_id, count(DISTINCT id) AS 线上订单数,
  CAST(sum(amount) AS numeric(12, 2)) AS 线上销售额
FROM orders JOIN order_items ON order_id = id
WHERE status IN ('paid', 'shipped') AND CAST(ordered_at AS date) = {DAY} GROUP BY store_id"""


def group(tab, name, within=None):
    return (within or tab.side).get_by_role("group", name=name, exact=True)


def part(tab, name):
    return tab.page.get_by_role("region", name=name, exact=True).last


def entry(tab, label, name, value=None):
    tab.press("添加", entries := group(tab, label))
    entries.get_by_placeholder("名称").last.fill(name)
    if value:
        entries.get_by_label(f"{name} 的值", exact=True).fill(value)


def set_day(tab, label, day, within=None):
    tab.fill({label: day}, within)
    tab.page.keyboard.press("Tab")


def new_connection(tab, type, name, port, **fields):
    tab.follow("数据库")
    tab.is_on("连接")
    tab.follow("新建连接")
    tab.main.get_by_role("button", name=type).click()
    tab.fill({"名称": name, "主机": "127.0.0.1", "端口": port, "用户名": USER, "密码": PASSWORD, **fields})


def connect_sftp(tab, host, folder):
    new_connection(tab, "SFTP", "财务SFTP", host.port, 根目录=folder)
    tab.press("测试连接")
    tab.shows(f"{host.host_key}；向其管理员确认无误后")
    tab.shot("unknown-host")
    tab.press("信任此密钥")
    tab.press("测试连接")
    tab.shows("连接成功")
    tab.press("创建")
    tab.is_on("财务SFTP")


def connect_database(tab, type, name, database):
    new_connection(tab, type, name, database.server.port, 数据库=database.name)
    tab.press("创建")
    tab.is_on(name)


def replicate(tab, *tables):
    tab.page.goto("pipelines/replications")
    tab.follow("新建实时同步")
    tab.fill({"名称": "商城同步"})
    tab.choose("连接", "商城", group(tab, "来源", tab.main))
    tab.choose("连接", WAREHOUSE, group(tab, "目标", tab.main))
    tab.press("下一步")
    for table in tables:
        tab.main.get_by_role("checkbox", name=table, exact=True).check()
    tab.shot("tables")
    for _ in range(3):
        tab.press("下一步")
    tab.shows(tables[0], tab.main.get_by_role("table"))
    tab.shot("pre-check")
    tab.press("创建并上线")
    tab.is_on("商城同步")
    expect(tab.row("增量同步")).to_have_count(len(tables))
    tab.shot("replication")


def start_workflow(tab):
    tab.follow("数据开发")
    tab.pick("新建", "工作流")
    tab.fill({"名称": WORKFLOW}, tab.dialog)
    tab.confirm("创建")
    tab.press("工作流设置")
    entry(tab, "参数", "业务日期")
    tab.choose("类型", "日期", tab.side)
    tab.field("默认值", tab.side).click()
    tab.shot("dates")
    tab.page.locator(".ant-select-dropdown").get_by_text("业务日期当天").click()


def read_report(tab, day):
    tab.add("数据转换", "整理月报", at=(60, 80))
    tab.enter("整理月报")
    tab.add("读取", "月报", at=(60, 60))
    tab.choose("连接", "财务SFTP", source := group(tab, "来源"))
    tab.press("选择文件", source)
    tab.confirm(f"门店销售月报_{day:%Y-%m}.xlsx")
    tab.field("文件", source).evaluate("box => box.setSelectionRange(7, 14)")
    tab.press("插入日期", source)
    tab.page.get_by_role("menuitem", name="当月，形如 2026-01").click()
    # This month's report has not come yet.
    tab.shows(re.compile("文件 .*门店销售月报_.* 不存在"), part(tab, "预览"))
    tab.shot("no-file")
    tab.press("业务时间与参数")
    set_day(tab, "业务时间", day)
    tab.shows("可能是合计；可用“跳过末尾行数”去掉", part(tab, "预览"))
    tab.shot("total")
    tab.fill({"跳过末尾行数": 1}, source)


def clean_report(tab):
    tab.add("数据清洗", "清洗")
    cleanings = {"门店编号": ["全角转半角", "去除首尾空白", "大小写转换"], "销售额": ["数字标准化"]}
    for number, (column, steps) in enumerate(cleanings.items()):
        if number:
            tab.press("添加", tab.side)
        tab.field("字段", tab.side).last.fill(column)
        tab.page.keyboard.press("Enter")
        tab.page.keyboard.press("Escape")
        for step in steps:
            tab.button("添加步骤", tab.side).last.click()
            tab.confirm(step)
            if step == "大小写转换":
                tab.choose("转换为", "大写", tab.side)
    part(tab, "预览").get_by_text("清洗前后对比").click()
    tab.shows("ＨＺ００１", part(tab, "预览"))
    tab.shot("cleaning")
    part(tab, "预览").get_by_text("字段", exact=True).click()
    tab.add("类型转换", "金额")
    entry(tab, "新类型", "销售额", "decimal(12,2)")


def keep_the_day(tab):
    tab.add("过滤", "当天")
    tab.write("条件", f"日起 = {DAY}")
    tab.shows("没有字段“日起”。可选项：日期", tab.side)
    tab.shot("typo")
    tab.write("条件", f"日期 = {DAY}")


def write_the_day(tab, table):
    tab.add("写入", f"写入{table}")
    tab.choose("连接", WAREHOUSE, target := group(tab, "目标"))
    tab.fill({"表": table}, target)
    tab.choose("写入方式", "按条件覆盖", target)
    tab.write("覆盖条件", f"日期 = {DAY}")
    tab.press("更多设置", target)
    labels = target.locator("label[for], legend").all_inner_texts()
    assert labels.index("写入方式") < labels.index("表注释") < labels.index("建表选项")
    tab.shot(f"target-{table}")


def run(tab, day, version="草稿"):
    tab.press("运行")
    tab.dialog.get_by_label(version).check()
    set_day(tab, "业务时间", day, tab.dialog)
    tab.shot("run")
    tab.confirm("运行")


def save(tab):
    tab.press("保存草稿", tab.page)
    expect(tab.button("保存草稿")).to_be_disabled()


def add_rule(tab, type):
    tab.press("添加规则")
    tab.confirm(type)
    return part(tab, type)


def write_check(tab):
    tab.follow("数据质量")
    tab.follow("新建数据检查")
    tab.field("名称").first.fill("日销检查")
    tab.choose("连接", WAREHOUSE)
    tab.choose("表", "门店日销")
    tab.tag("字段", "日期", "门店编号", within=add_rule(tab, "唯一"))
    tab.choose("字段", "销售额", rule := add_rule(tab, "取值范围"))
    tab.fill({"下限": 0}, rule)
    tab.tag("字段", "门店编号", within=(rule := add_rule(tab, "引用完整性")))
    tab.choose("连接", WAREHOUSE, rule)
    tab.choose("表", "stores", rule)
    tab.tag("对照表的字段", "code", within=rule)
    tab.shot("rules")
    tab.press("创建并上线")
    tab.is_on("日销检查")


def add_gate(tab):
    tab.page.goto(f"develop/workflow/{WORKFLOW}")
    tab.select("整理月报")
    tab.add("数据检查", "检查")
    tab.choose("数据检查", "日销检查", tab.side)
    tab.shot("gate")


def read_table(tab, name, table, at):
    tab.add("读取", name, at=at)
    tab.choose("连接", WAREHOUSE, source := group(tab, "来源"))
    tab.choose("表", table, source)


def join(tab, name, other, key, other_key):
    tab.add("关联", name)
    tab.link(other, name)
    tab.tag("关联字段", key)
    tab.tag("第二个输入的关联字段", other_key)


def summarise(tab):
    tab.add("数据转换", "汇总")
    tab.enter("汇总")
    tab.add("读取", "线上", at=(60, 280))
    tab.choose("连接", WAREHOUSE, group(tab, "来源"))
    tab.write("查询语句", ONLINE)
    read_table(tab, "门店", "stores", (60, 170))
    read_table(tab, "日销", "门店日销", (60, 60))
    tab.add("过滤", "当天")
    tab.write("条件", f"日期 = {DAY}")
    join(tab, "带门店", "门店", "门店编号", "code")
    join(tab, "带线上", "线上", "id", "store_id")
    tab.choose("关联方式", "左连接", tab.side)
    tab.shot("join")
    tab.add("计算列", "合计")
    entry(tab, "字段", "线上订单数", "coalesce(线上订单数, 0)")
    entry(tab, "字段", "线上销售额", "coalesce(线上销售额, 0)")
    entry(tab, "字段", "总销售额", "销售额 + coalesce(线上销售额, 0)")
    tab.add("选择列", "结果")
    tab.tag("保留字段", "日期", "门店编号", "name", "销售额", "线上订单数", "线上销售额", "总销售额")
    write_the_day(tab, "销售日报")
    tab.press("适应画布")
    tab.shot("dataflow")
    save(tab)


def add_channel(tab, robot):
    tab.follow("运维")
    tab.follow("告警")
    tab.follow("新建通知渠道")
    tab.main.get_by_role("button", name="企业微信").click()
    tab.fill({"名称": "数据组", "Webhook 地址": robot.url})
    tab.press("创建")
    tab.is_on("数据组")
    tab.press("发送测试消息")
    tab.shows("消息已被接收")
    tab.shot("channel")


def publish_with_alert(tab):
    tab.page.goto(f"develop/workflow/{WORKFLOW}")
    tab.press("工作流设置")
    tab.press("添加", group(tab, "告警"))
    tab.field("通知渠道", tab.side).click()
    tab.page.locator(".ant-select-dropdown").get_by_title("数据组").click()
    tab.page.keyboard.press("Escape")
    tab.shot("alert")
    tab.press("发布")
    tab.shot("publish")
    tab.confirm("发布")
    tab.shows("已上线")


def add_calendar(tab):
    tab.page.goto("develop/new/calendar")
    tab.fill({"名称": "工作日"})
    tab.main.get_by_text("国家或地区的工作日").click()
    tab.fill({"国家或地区": "CN"})
    tab.page.locator(".ant-select-dropdown").get_by_title("中国 (CN)").click()
    tab.shot("calendar")
    tab.press("创建并上线")
    tab.is_on("工作日")


def schedule(tab):
    tab.page.goto(f"develop/workflow/{WORKFLOW}?tab=schedules")
    tab.follow("新建定时调度")
    tab.fill({"名称": "工作日早上"})
    tab.tag("时刻", "07:00", within=tab.main)
    tab.choose("日历", "工作日")
    tab.shot("schedule")
    tab.press("创建并上线")
    tab.is_on("工作日早上")


def find_the_failing_rows(tab, link):
    """Gives the workbook of them."""
    tab.page.goto(link)
    tab.shows("10 行中有 1 行不符合")
    tab.shot("failed")
    tab.follow("查看检查结果")
    tab.shows("不通过", tab.row("引用完整性"))
    tab.shot("results")
    with tab.page.expect_download() as download:
        tab.pick("下载报告", "Excel（含异常行）")
    return download.value.path()


def retry(tab, link):
    tab.page.goto(link)
    tab.press("重试")
    expect(tab.row("成功")).to_have_count(3)
    tab.shot("recovered")


def backfill(tab, first, last, count):
    tab.page.goto("operations/backfills")
    tab.press("新建补数据")
    tab.choose("任务", WORKFLOW)
    tab.choose("时间点", "按调度 工作日早上")
    set_day(tab, "起始", first)
    set_day(tab, "截止（含）", last)
    tab.shows(f"共 {count} 个业务时间")
    tab.shot("backfill")
    tab.confirm("开始")
    expect(tab.main.get_by_text(f"已成功 {count} / {count}")).to_be_visible(timeout=600_000)
    tab.shot("backfilled")
