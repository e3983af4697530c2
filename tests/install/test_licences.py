import re

import pytest

from scripts import licences


@pytest.fixture(scope="module")
def found():
    return licences.lists()


def test_the_page_is_current(found):
    assert licences.PAGE.read_text() == licences.page(found), "run make licences"


def test_the_page_points_out_each_copyleft_package_and_the_web_app_has_none(found):
    copyleft = {
        (title, name.split()[0])
        for title, part in found.items()
        for name, licence in part.items()
        if re.search("GPL|MPL|EPL|CDDL|EUPL|SSPL|-SA", licence)
    }

    assert "psycopg" in {name for _, name in copyleft}
    assert {name for _, name in copyleft if f"`{name}`" not in licences.written_part()} == set()
    assert "In the web app" not in {title for title, _ in copyleft}


def test_the_web_app_carries_the_notices_of_what_it_bundles():
    notices = dict(
        re.findall(r"^==== (\S+) .*?\n(.*?)(?=^==== |\Z)", licences.NOTICES.read_text(), re.M | re.S)
    )

    assert [name for name, text in notices.items() if not re.search("copyright|licen[cs]e", text, re.I)] == []
    assert "This product includes software developed at" in notices["echarts"]
    assert "Mike Bostock" in notices["echarts"]
