"""Thursday: the summary becomes an API, and a Flink job follows the shop's changes."""

import csv
import subprocess
import sys
from pathlib import Path

from tests.first_week import shop
from tests.first_week.team import until_equal


def called_by_a_script(team):
    script = Path(__file__).with_name("call_api.py")
    words = [sys.executable, "-X", "utf8", script, team.served.url, "2025-09-01", "2025-09-30"]
    return list(csv.reader(subprocess.check_output(words, encoding="utf-8").splitlines()))


def served_rows(days):
    return [
        [str(row.day), row.store_code, row.store_name, str(row.online_amount), str(row.total_amount)]
        for row in shop.daily_summary()
        if row.day in days
    ]


def publish_an_api(team, days):
    team.deploys("4-thursday/api.yaml", DASHBOARD_CODE="code-of-the-dashboard")

    assert called_by_a_script(team) == served_rows(days)
    stranger = team.served.admin.http.get("service/dashboard/sales/daily?from=2025-09-01&to=2025-09-01")
    assert stranger.status_code == 401


def follow_the_changes_on_flink(team, broker):
    def totals_agree():
        until_equal(
            lambda: "product_sales" in team.warehouse.tables() and team.warehouse.rows("product_sales"),
            lambda: team.shop.query(
                "SELECT product_id, sum(quantity), sum(amount) FROM order_items GROUP BY 1 ORDER BY 1"
            ),
        )

    team.deploys("4-thursday/stream.yaml", KAFKA_URL=broker.url)
    team.headwater("streams", "start", "live_sales", "--wait")
    totals_agree()

    team.shop.execute("""
        INSERT INTO products VALUES (21, 'TEA-021', '新茶', 2, 1, 66.60, '{}');
        INSERT INTO orders (id, store_id, customer_id, ordered_at) VALUES (9001, 1, 1, '2025-10-01 10:00');
        INSERT INTO order_items VALUES (9001, 1, 21, 1, 66.60, DEFAULT), (9001, 2, 1, 5, 30, DEFAULT), (9001, 3, 2, 1, 9, DEFAULT);
        UPDATE order_items SET quantity = 3 WHERE order_id = 9001 AND line_no = 1;
        DELETE FROM order_items WHERE order_id = 9001 AND line_no = 3
    """)

    totals_agree()
    assert team.warehouse.query("SELECT sold, revenue::text FROM product_sales WHERE product_id = 21") == [
        (3, "199.80")
    ]
    team.waits_for_the_replica()
    team.headwater("streams", "stop", "live_sales", "--wait")
