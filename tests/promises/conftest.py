import pytest

from tests.promises.release import RELEASES, Release
from tests.web_service import new_web, web  # noqa: F401


@pytest.fixture(scope="session", params=sorted(path.name for path in RELEASES.glob("[0-9]*")))
def release(request):
    return Release(RELEASES / request.param)


@pytest.fixture
def site(release, tmp_path, monkeypatch):
    """A copy of the release's, whose home is the test's."""
    unpacked = release.unpack(tmp_path / "srv")
    monkeypatch.setenv("HEADWATER_HOME", str(unpacked / "home"))
    return unpacked
