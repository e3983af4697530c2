import pytest
from argon2 import PasswordHasher
from starlette.testclient import TestClient

from headwater.control.access import passwords
from headwater.control.runs.worker import Worker
from headwater.control.workspace import open_workspace
from headwater.server.app import create_app
from tests.serving import ADMIN_PASSWORD, Caller, Served, admin_token


@pytest.fixture
def app(monkeypatch):
    """Its worker is not started, so runs stay in the queue."""
    monkeypatch.setenv("HEADWATER_ADMIN_PASSWORD", ADMIN_PASSWORD)
    monkeypatch.setattr(passwords, "_hasher", PasswordHasher(time_cost=1, memory_cost=64))
    with open_workspace() as workspace:
        yield create_app(workspace, Worker(workspace))


@pytest.fixture
def admin(app):
    with TestClient(app) as http:
        yield Caller(http, admin_token())


@pytest.fixture
def serve(command):
    return lambda *arguments, **environment: Served.start(command, *arguments, **environment)


@pytest.fixture
def task():
    def text(name="task", connection="db", sql="SELECT 1"):
        return f'kind: workflow\nname: {name}\nsteps: [{{name: one, type: sql, connection: {connection}, sql: "{sql}"}}]\n'

    return text


@pytest.fixture
def db():
    return lambda database, name="db": f"kind: connection\nname: {name}\nurl: {database.url}\n"
