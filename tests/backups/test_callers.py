"""Those who call a restored server: apps that send rows, and people who sign on through a provider."""

from contextlib import closing

import pytest

from headwater import HeadwaterError
from tests.apis.conftest import rig, settings  # noqa: F401
from tests.apis.posting import INBOX, ids, post, receiver, rows
from tests.apis.rig import Rig, running_service
from tests.apis.test_queues import consume
from tests.backups.stores import moves
from tests.server.conftest import admin, app  # noqa: F401
from tests.server.sso.conftest import new_site  # noqa: F401

pytestmark = pytest.mark.long


@moves(short=[])
def test_queues_and_idempotency_keys_are_as_they_were(new_home, request, sqlite, old, new):
    original = new_home(old)
    before = request.getfixturevalue("rig")
    before.connect(sqlite)
    before.apply(INBOX)
    before.publish(receiver(connection="inbox"))
    before.publish(receiver("direct", table="direct"))
    assert [post(before, rows(1), "a"), post(before, rows(1), "a", "open/direct")] == [1, 1]
    consume(sqlite, "behind")
    post(before, rows(2), "b")
    backup = original.back_up()
    assert [post(before, rows(3), "c"), post(before, rows(3), "c", "open/direct")] == [1, 1]
    consume(sqlite, "ahead")

    new_home(new).restore(backup)

    with running_service() as url, closing((after := Rig(None, url)).http):
        assert [post(after, rows(1), "a"), post(after, rows(4), "d")] == [1, 1]
        assert post(after, rows(9), "b").startswith("422")
        assert [post(after, rows(n), key, "open/direct") for n, key in ((1, "a"), (3, "c"))] == [1, 1]
    consume(sqlite, "behind")
    assert (ids(sqlite, "behind"), ids(sqlite, "direct")) == ([1, 2, 4], [1, 3])
    with pytest.raises(HeadwaterError, match="as when the store was restored"):
        consume(sqlite, "ahead")
    consume(sqlite, "ahead", skip_lost=True)
    assert ids(sqlite, "ahead") == [1, 2, 3, 4]


@pytest.mark.servers
@moves(short=[])
def test_people_sign_on_again_as_who_they_were(new_home, new_site, realm, old, new):  # noqa: F811
    original = new_home(old)
    browser = (before := new_site()).browser()
    back = realm.visit(browser.begin())
    under_way = dict(browser.http.cookies)
    assert browser.finish(back) == "ada"
    ada, backup = before.user("ada"), original.back_up()

    new_home(new).restore(backup)

    again = (after := new_site()).browser()
    assert after.user("ada") == ada
    again.http.cookies = browser.http.cookies
    assert again.me is None
    again.http.cookies = under_way
    assert (again.finish(back), realm.times_asked("/token")) == ("expired", 1)
    assert (after.sign_in(), after.admin.names("GET /users")) == ("ada", ["ada", "admin"])
