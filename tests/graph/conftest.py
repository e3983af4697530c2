import pytest

from tests.graph.rig import Rig
from tests.server.conftest import admin, app  # noqa: F401


@pytest.fixture
def graph():
    return Rig()


@pytest.fixture
def outlines_here(monkeypatch):
    """Definitions are traced in this process, which saves starting one each time."""
    monkeypatch.setattr(
        "headwater.control.graph.outlining.in_child",
        lambda work, subject, cancellation, *arguments, crashed: work(subject, cancellation, *arguments),
    )
