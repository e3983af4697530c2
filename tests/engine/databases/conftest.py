import pytest

from headwater.connectors.cancellation import Cancellation
from headwater.engine.databases import console
from headwater.spec.connections import (
    DuckDbConnection,
    MySqlConnection,
    PostgresConnection,
    SqliteConnection,
    fields_of_url,
)

MODELS = {
    "postgresql": PostgresConnection,
    "mysql": MySqlConnection,
    "sqlite": SqliteConnection,
    "duckdb": DuckDbConnection,
}


@pytest.fixture
def connection(database):
    fields = fields_of_url(database.url)
    return MODELS[fields["type"]](name="db", **fields)


@pytest.fixture
def call(connection):
    """Calls a function of the engine on the test's database."""
    return lambda function, *arguments, **options: function(connection, Cancellation(), *arguments, **options)


@pytest.fixture
def run(call):
    return lambda sql, read_only=False, max_rows=100: call(
        console.execute, sql, read_only=read_only, max_rows=max_rows
    )


@pytest.fixture
def schema(database):
    return database.name if database.is_mysql else "public" if database.server else "main"


@pytest.fixture
def numbers(database):
    """The table `numbers`, with n from 1 to 1000."""
    values = ", ".join(f"({n})" for n in range(1, 1001))
    database.execute(f"CREATE TABLE numbers (n INT); INSERT INTO numbers VALUES {values}")
