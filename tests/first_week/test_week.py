"""A data team's first week, through the real commands and a real server. Each day has a file of its own."""

import pytest

from tests import ssh_host
from tests.first_week import day_1_replicating as monday
from tests.first_week import day_2_summarising as tuesday
from tests.first_week import day_3_operating as wednesday
from tests.first_week import day_4_publishing as thursday
from tests.first_week import day_5_promoting as friday
from tests.first_week import shop
from tests.first_week.team import Team

pytestmark = pytest.mark.servers


@pytest.fixture
def sftp(tmp_path_factory):
    with ssh_host.running(tmp_path_factory.mktemp("accounts")) as host:
        (host.folder / "reports").mkdir()
        yield host


@pytest.fixture
def team(new_database, sftp, mailbox, command, monkeypatch):
    shop.fill(database := new_database("mysql"))
    return Team(command, monkeypatch, database, new_database("postgresql"), sftp.folder / "reports", mailbox)


@pytest.mark.long
@pytest.mark.timeout(3000)
def test_the_whole_week(team, sftp, new_database, request):
    monday.bring_the_shop_in(team)
    monday.alter_it_meanwhile(team)

    tuesday.build_the_summary(team, sftp)

    wednesday.schedule_it(team)
    wednesday.break_it_and_recover(team)
    wednesday.backfill_last_month(team)

    thursday.publish_an_api(team, wednesday.WORKING_DAYS)
    thursday.follow_the_changes_on_flink(team, request.getfixturevalue("broker"))

    friday.ask_what_would_break(team)
    friday.change_it_in_git(team)
    friday.promote_it(team, store=new_database("postgresql"), warehouse=new_database("postgresql"))
    team.served.stop()
