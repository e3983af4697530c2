"""The DuckDB database that a dataflow computes in."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb

from headwater.connectors.duckdb.client import Client
from headwater.engine.context import StepContext
from headwater.sql.dialects import DUCKDB


@contextmanager
def database(context: StepContext, files: Iterable[Path] = ()) -> Iterator[Client]:
    """In memory, spilling to the scratch folder. That and `files` are all that its SQL can reach."""
    context.scratch.mkdir(parents=True, exist_ok=True)
    settings = {
        "temp_directory": DUCKDB.string(str(context.scratch / uuid.uuid4().hex)),
        "memory_limit": DUCKDB.string(context.memory_limit),
        "TimeZone": DUCKDB.string(context.timezone),
        "python_enable_replacements": "false",
        "enable_progress_bar": "false",
        "autoinstall_known_extensions": "false",
        "autoload_known_extensions": "false",
        "allowed_paths": f"[{', '.join(DUCKDB.string(str(file)) for file in files)}]",
        "enable_external_access": "false",
        "lock_configuration": "true",
    }
    with closing(duckdb.connect()) as connection, context.cancellation.interrupting(connection.interrupt):
        client = Client(connection, "", context.cancellation)
        for name, value in settings.items():
            client.execute(f"SET {name} = {value}")
        yield client
