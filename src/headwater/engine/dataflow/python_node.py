"""Runs a Python node: its input goes to a file, a child process makes another of it, and that is loaded."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

import pyarrow as pa

from headwater.connectors import statements
from headwater.connectors.duckdb.client import Client
from headwater.connectors.duckdb.types import incoming, outgoing, respelt
from headwater.connectors.values.carriers import logical_type, to_carrier
from headwater.connectors.values.convert import convert
from headwater.engine.context import Observer, StepContext
from headwater.engine.dataflow.operators.values import new_column
from headwater.engine.dataflow.staging import refuse_alike
from headwater.errors import BuildError, HeadwaterError, printable, within
from headwater.spec.nodes.code import PythonNode
from headwater.sql.dialects import DUCKDB
from headwater.sql.tables import Column, Table, find_name

_CHILD = Path(__file__).with_name("python_child.py")
_BATCH = "_headwater_returned"
_LINE_BYTES = 4096
_LAST_WORDS_SECONDS = 5


class Script:
    """Makes the node's table, empty, so that later nodes can be bound before the script has run."""

    def __init__(self, client: Client, node: PythonNode, source: Table) -> None:
        self._client = client
        self._node = node
        # A sum of integers is 128 bits wide in DuckDB, which Arrow has no integer for.
        self._given = [
            new_column(column.name, "bigint") if statements.native_name(column) == "HUGEINT" else column
            for column in source.columns
        ]
        try:
            compile(node.script, "<script>", "exec", dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            fault = (
                f"line {error.lineno} of the script: {error.msg}" if isinstance(error, SyntaxError) else error
            )
            raise BuildError(str(fault), path=("script",)) from None
        refuse_alike(list(node.columns))
        columns = {column.name: column for column in self._given} if node.keep_input else {}
        for name, type_name in node.columns.items():
            with within("columns", name):
                columns[find_name(name, columns) or name] = new_column(name, type_name)
        self._columns = list(columns.values())
        self.table = DUCKDB.quote(f"script: {node.name}")
        client.execute(f"DROP TABLE IF EXISTS {self.table}")
        client.execute(statements.create_table(self.table, Table(tuple(self._columns)), DUCKDB))

    def run(self, context: StepContext, batch_rows: int) -> None:
        with tempfile.TemporaryDirectory(dir=context.scratch, ignore_cleanup_errors=True) as name:
            folder = Path(name).resolve()
            self._export(folder / "input", batch_rows)
            job = self._node.script, dict(context.parameters), [column.name for column in self._columns]
            (folder / "job").write_bytes(pickle.dumps(job))
            with within("script"):
                _run_child(folder, self._node.name, context)
                for rows in _returned(folder / "output"):
                    self._load(rows)

    def _export(self, path: Path, batch_rows: int) -> None:
        values = []
        for column in self._given:
            name, native = DUCKDB.quote(column.name), statements.native_name(column)
            values.append(f"{outgoing(f'CAST({name} AS {native})', native)} AS {name}")
        query = f"SELECT {', '.join(values)} FROM {DUCKDB.quote(self._node.input)}"
        with self._client.errors():
            reader = self._client.connection.sql(query).to_arrow_reader(batch_rows)
            with pa.OSFile(str(path), "wb") as file, pa.ipc.new_stream(file, reader.schema) as writer:
                for rows in reader:
                    writer.write_batch(rows)
                    self._client.cancellation.check()

    def _load(self, rows: pa.RecordBatch) -> None:
        arrays = list(map(_as_declared, rows.columns, self._columns))
        names = [f"c{n}" for n in range(len(arrays))]
        self._client.show(_BATCH, pa.table(arrays, names))
        values = map(incoming, names, arrays, map(statements.native_name, self._columns))
        self._client.execute(f"INSERT INTO {self.table} SELECT {', '.join(values)} FROM {_BATCH}")


def _as_declared(array: pa.Array, column: Column) -> pa.Array:
    given = logical_type(array.type)
    values, unfit = convert(to_carrier(array, given), given, column.type)
    for cause in unfit.values():
        raise HeadwaterError(f'the script returned a value that column "{column.name}" cannot hold: {cause}')
    return respelt(values, column.type)


def _returned(path: Path) -> Iterator[pa.RecordBatch]:
    """Each return is a stream of its own, since its types may differ from those of the one before."""
    with pa.OSFile(str(path)) as file:
        while file.tell() < file.size():
            yield from pa.ipc.open_stream(file)


def _run_child(folder: Path, node: str, context: StepContext) -> None:
    work = folder / "work"
    work.mkdir()
    process = subprocess.Popen(
        [sys.executable, "-P", "-u", "-X", "utf8", str(_CHILD), str(folder)],
        # Nothing is written to it. When it closes, however we end, the child ends with all that it started.
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=work,
        env={name: value for name, value in os.environ.items() if not name.upper().startswith("HEADWATER_")},
        start_new_session=True,
    )
    assert process.stdin
    logger = threading.Thread(target=_log, args=(process.stdout, node, context.observer), daemon=True)
    try:
        logger.start()
        with context.cancellation.interrupting(partial(_end, process)):
            process.wait()
    finally:
        _end(process)
        process.stdin.close()
        process.wait()
        logger.join(_LAST_WORDS_SECONDS)
    context.cancellation.check()
    outcome = folder / "outcome"
    if not outcome.exists():
        code = process.returncode
        how = f"was ended by signal {-code}" if code < 0 else f"exited with status {code}"
        raise HeadwaterError(f"the script's process {how} before it had finished")
    if fault := outcome.read_text("utf-8"):
        raise HeadwaterError(fault)


def _end(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def _log(output: IO[bytes], node: str, observer: Observer) -> None:
    with output:
        while line := output.readline(_LINE_BYTES):
            observer.log("INFO", f"{node}: {printable(line.decode(errors='replace').rstrip().expandtabs())}")
