"""Tuesday: the tills' report comes from SFTP, is cleaned and checked, and joins the shop's orders."""

from scripts.servers import PASSWORD
from tests.first_week import shop


def build_the_summary(team, host):
    team.saves_report()
    team.deploys("2-tuesday", SFTP_PORT=host.port, SFTP_PASSWORD=PASSWORD, SFTP_HOST_KEY=host.host_key)

    printed = team.headwater("run", "daily_sales", "-p", f"day={shop.MONTH}")

    assert 'title "2025年9月门店销售月报" skipped' in printed
    assert team.warehouse.rows("till_sales", "2") == sorted(
        till for till in shop.tills() if till.day == shop.MONTH
    )
    team.has_summary_of([shop.MONTH])
