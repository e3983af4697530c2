import pytest

from tests.graph.rig import Rig
from tests.server.conftest import admin, app  # noqa: F401


@pytest.fixture
def graph():
    return Rig()
