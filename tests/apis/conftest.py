import pytest

from tests.apis.rig import Rig, running_service
from tests.server.conftest import admin, app, serve  # noqa: F401


@pytest.fixture
def settings():
    """For a test to parametrise."""
    return {}


@pytest.fixture
def rig(request, settings, monkeypatch):
    """Each call sees all changes before it."""
    monkeypatch.setattr("headwater.control.apis.following.FRESH_SECONDS", 0)
    for name, value in settings.items():
        monkeypatch.setenv(f"HEADWATER_{name.upper()}", str(value))
    if "store" in request.fixturenames:
        request.getfixturevalue("store")
    caller = request.getfixturevalue("admin")
    with running_service() as url:
        yield (made := Rig(caller, url))
        made.http.close()


@pytest.fixture
def shop(rig, sqlite):
    """With the API `items`."""
    sqlite.execute("CREATE TABLE items (id INT PRIMARY KEY, name TEXT); INSERT INTO items VALUES (1, 'ash')")
    rig.connect(sqlite)
    rig.serve("items", "SELECT id, name FROM items")
    return rig
