"""Friday: what a change would break; all of it into git, a change there, and on to production."""

import os
import subprocess
from pathlib import Path

from tests.first_week import shop
from tests.first_week.day_4_publishing import called_by_a_script, served_rows

WORKFLOW = "Sales/daily_sales.workflow.yaml"


def git(*words):
    settings = ["-c", "user.name=Data team", "-c", "user.email=data@example.org"]
    alone = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.check_output(["git", *settings, *words], encoding="utf-8", env=alone)


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def ask_what_would_break(team):
    def impact(column):
        found = team.asks("impact", column, "--connection", "shop")
        assert "uncertain" not in found
        values = {
            f"{own['table'].rpartition('.')[2]}.{own['column']}"
            for own in found["columns"]
            if own["role"] == "DIRECT"
        }
        return values, {f"{own['kind']}/{own['name']}" for own in found["resources"]}

    replication, served = (
        {"replication/shop_to_warehouse"},
        {"workflow/daily_sales", "api/sales_by_day", "app/dashboard"},
    )
    assert impact("order_items.amount") == (
        {
            "order_items.amount",
            "product_sales.revenue",
            "daily_summary.online_amount",
            "daily_summary.total_amount",
            "sales_by_day.online_amount",
            "sales_by_day.total_amount",
        },
        {*replication, *served, "stream/live_sales"},
    )
    assert impact("stores.code") == ({"stores.code"}, {*replication, *served, "check/tills_are_sound"})
    assert impact("customers.mobile") == ({"customers.mobile"}, replication)


def change_it_in_git(team):
    git("init", "-q", "repository")
    team.headwater("export", "repository", "/Sales")
    git("-C", "repository", "add", ".")
    git("-C", "repository", "commit", "-qm", "Keep the first week's work")
    kept = git("-C", "repository", "show", "HEAD")
    assert "skip_footer: 1  # The total" in kept
    assert [os.environ[name] in kept for name in ("SFTP_PASSWORD", "DASHBOARD_CODE")] == [False, False]
    team.headwater("export", "repository", "/Sales")
    assert git("-C", "repository", "status", "--porcelain") == ""

    git("clone", "-q", "repository", "change")
    edit(f"change/{WORKFLOW}", "online_orders, online_amount, total_amount]", "online_orders, total_amount]")
    guard = "impact", "--base", "repository", "--head", "change"
    breaks = team.asks(*guard, status=1)["breaks"]
    assert {(own["name"], own["column"]) for own in breaks} >= {("sales_by_day", "online_amount")}

    edit(
        f"change/{WORKFLOW}",
        "online_orders, total_amount]",
        "online_orders, online_amount, total_amount, receipts]",
    )
    assert not team.asks(*guard)["would_break"]
    git("-C", "change", "commit", "-qam", "Count the receipts")
    git("-C", "repository", "pull", "-q", "--ff-only", "../change")


def promote_it(team, store, warehouse):
    team.served.stop()
    team.environment.setenv("HEADWATER_HOME", str(Path("production").absolute()))
    team.environment.setenv("HEADWATER_STORE", store.url)
    test_warehouse, team.warehouse = team.warehouse, warehouse
    warehouse.execute("CREATE SCHEMA ods")
    # No secret is in git, so production has connections of its own.
    Path("own.yaml").write_text(
        f"{{kind: connection, name: prod_warehouse, url: '{warehouse.url}'}}\n---\n"
        f"{{kind: connection, name: shop, url: '{team.shop.url}'}}"
    )
    team.headwater("apply", "own.yaml", "--deploy")
    team.deploys("2-tuesday/accounts.yaml")
    release = "import", "repository", "--deploy", "--start"

    plan = team.asks(*release, "--map", "warehouse=prod_warehouse")

    assert [own["name"] for own in plan["resources"] if own["release"] == "needs_secret"] == ["dashboard"]
    team.environment.setenv("DASHBOARD_CODE", team.headwater("apps", "rotate", "dashboard").split()[0])
    team.headwater(*release)
    team.serves()
    team.waits_for_the_replica()
    remote = "--server", team.served.url, "--token", team.served.admin.token
    team.headwater("run", "daily_sales", "-p", f"day={shop.MONTH}", *remote)

    team.has_summary_of([shop.MONTH])
    assert warehouse.query("SELECT store_code, receipts FROM daily_summary ORDER BY 1") == sorted(
        (till.store_code, till.receipts) for till in shop.tills() if till.day == shop.MONTH
    )
    assert called_by_a_script(team) == served_rows([shop.MONTH])
    assert store.query("SELECT status FROM runs ORDER BY started_at") == [("SUCCESS",), ("PASS",)]
    assert len(test_warehouse.rows("daily_summary")[0]) == len(shop.Summary._fields)
