import gc
import itertools
import os
import subprocess
import sys
import textwrap
from contextlib import ExitStack, closing
from functools import cache

import pytest
from hypothesis import settings

from headwater.store.database import Store
from scripts import servers
from tests.chat_services import hook, new_service  # noqa: F401
from tests.clickhouse_server import clickhouse_url, house  # noqa: F401
from tests.databases import DATABASES, SERVERS, Database, params
from tests.flink import flink, planner, shared_planner  # noqa: F401
from tests.kafka_broker import broker, broker_certificate, outside  # noqa: F401
from tests.mailbox import mailbox, new_mailbox  # noqa: F401
from tests.openid_realm import new_realm, openid_provider, realm  # noqa: F401
from tests.short_form import pytest_addoption, pytest_collection_modifyitems  # noqa: F401
from tests.thrift import quick_store  # noqa: F401
from tests.warm_python import Forked, WarmPython

pytest.register_assert_rewrite(
    "tests.first_week",
    "tests.lineage.notation",
    "tests.connectors.contract",
    "tests.connectors.every_type",
    "tests.replication.rig",
    "tests.replication.model",
    "tests.streams.two_engines",
)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
_numbers = itertools.count()


def pytest_collection_finish():
    """What is imported by now lives to the end, and the collector need not look through it again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("HEADWATER_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HEADWATER_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.fixture(scope="session")
def server():
    """Starts a product when it is first asked for. MariaDB allows LOAD DATA LOCAL, and MySQL does not."""
    with ExitStack() as stack:
        yield cache(lambda product: stack.enter_context(servers.running(product)))


@pytest.fixture
def new_database(server, tmp_path):
    made = []

    def make(system, template="template1"):
        name = f"db{next(_numbers)}"
        if system not in SERVERS:
            return Database(system, str(tmp_path / f"{name}.{system}"))
        made.append(Database(system, name, server(system)))
        with server(system).connect() as connection:
            options = (
                " CHARACTER SET utf8mb4" if made[-1].is_mysql else f" TEMPLATE {template} STRATEGY file_copy"
            )
            connection.cursor().execute(f"CREATE DATABASE {name}{options}")
        return made[-1]

    yield make
    for database in made:
        with database.server.connect() as connection:
            connection.cursor().execute(
                f"DROP DATABASE {database.name}{'' if database.is_mysql else ' (FORCE)'}"
            )


@pytest.fixture(params=params(DATABASES))
def database(request, new_database):
    return new_database(request.param)


@pytest.fixture(params=params(DATABASES))
def source(request, new_database):
    """A second database."""
    return new_database(request.param)


@pytest.fixture
def sqlite(new_database):
    return new_database("sqlite")


@pytest.fixture(scope="session")
def new_store(server):
    """The name of a PostgreSQL database that holds a store with nothing in it."""
    with server("postgresql").connect() as connection:
        connection.execute("CREATE DATABASE new_store")
    Store(server("postgresql").url("new_store")).close()
    return "new_store"


@pytest.fixture(params=params(["sqlite", "postgresql"]))
def store(request, home, new_database, monkeypatch):
    """The database that Headwater keeps its own state in. For the store's own tests it has no tables yet."""
    if request.param == "sqlite":
        home.mkdir()
        return Database("sqlite", str(home / "headwater.db"))
    is_blank = request.path.parent.name == "store"
    database = new_database("postgresql", "template1" if is_blank else request.getfixturevalue("new_store"))
    monkeypatch.setenv("HEADWATER_STORE", database.url)
    return database


@pytest.fixture
def outlines_here(monkeypatch):
    """Definitions and pasted SQL are traced in this process, which saves starting one each time."""
    for module in ("outlining", "sketches"):
        monkeypatch.setattr(
            f"headwater.control.graph.{module}.in_child",
            lambda work, subject, cancellation, *arguments, crashed: work(subject, cancellation, *arguments),
        )


@pytest.fixture
def file(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def csv(file):
    return lambda content: file(f"rows{next(_numbers)}.csv", content)


@pytest.fixture
def workflow(file):
    """Writes a workflow from the text of its fields, with connections `db` and `here`, the test's folder."""

    def write(database, fields):
        connections = f"kind: connection\nname: db\nurl: {database.url}\n---\nkind: connection\nname: here\ntype: files\nroot: ..\n"
        file("task/connections.yaml", connections)
        return file(
            "task/workflow.yaml", "kind: workflow\nname: task\n" + textwrap.dedent(fields).lstrip("\n")
        ).parent

    return write


class Command:
    """The real `headwater` command, in a process of its own."""

    def __init__(self, warm):
        self.started, self._warm = [], warm

    def start(self, *arguments, under=(), **environment):
        words = list(map(str, arguments))
        options = {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
            "env": os.environ | environment,
        }
        # Python reads some variables only as it starts.
        if under or not all(name == "TZ" or name.startswith("HEADWATER_") for name in environment):
            self.started.append(
                subprocess.Popen([*under, sys.executable, "-m", "headwater", *words], **options)
            )
        else:
            warm = self._warm("server" if {"serve", "worker", "demo"} & set(words[:1]) else "command")
            self.started.append(Forked(warm, words, **options))
        return self.started[-1]

    def finish(self, process):
        output, errors = process.communicate()
        return _checked(subprocess.CompletedProcess(process.args, process.returncode, output, errors))

    def __call__(self, *arguments, **options):
        return self.finish(self.start(*arguments, **options))


def _checked(result):
    assert "Traceback" not in result.stderr, result.stderr
    assert servers.PASSWORD not in result.stdout + result.stderr
    return result


@pytest.fixture(scope="session")
def warm_python():
    with ExitStack() as stack:
        yield cache(lambda flavour: stack.enter_context(closing(WarmPython(flavour))))


@pytest.fixture
def command(warm_python):
    runner = Command(warm_python)
    yield runner
    for process in runner.started:
        process.kill()
        process.communicate()
