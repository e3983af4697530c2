import fcntl
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal

import pytest

from headwater import BuildError, HeadwaterError
from headwater.errors import Cancelled
from headwater.lineage.model import Status
from headwater.spec.nodes.code import PythonNode


def python(script, **fields):
    return {"type": "python", "script": textwrap.dedent(script).lstrip("\n")} | fields


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


# It and a process that it starts hold a lock, and it keeps the interpreter's own lock too.
STUCK = """
import fcntl, re, subprocess
lock = open({lock!r}, "w")
fcntl.flock(lock, fcntl.LOCK_EX)
subprocess.Popen(["sleep", "100"], pass_fds=[lock.fileno()])
print("held", file=lock, flush=True)
re.match("(a*)*b", "a" * 60)
"""


def is_held(lock):
    return lock.exists() and lock.read_text()


def is_free(lock):
    with lock.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True


def test_a_script_adds_columns_and_gets_parameters_as_values(bench, monkeypatch):
    monkeypatch.setenv("HEADWATER_STORE", "postgresql://secret")
    bench.table("t", "(VALUES (1, 1.10), (2, NULL)) t(id, price)")
    value = "'\"; %s $(id) ${p}"
    script = """
        import os, sys
        import pyarrow.compute as pc
        print([name for name in os.environ if name.startswith("HEADWATER_")], "${unknown}", file=sys.stderr)

        def transform(batch, parameters):
            print(parameters["p"], parameters["day"].year)
            return batch.append_column("twice", pc.multiply(batch["price"], 2))

        def finish(parameters):
            return [{"id": None}, {"id": "4", "price": 1, "twice": 2.5}]
    """
    node = python(script, columns={"twice": "decimal(9,2)"})

    rows = bench(node, parameters={"p": value, "day": date(2026, 1, 1)})

    assert rows == [(1, Decimal("1.1"), Decimal("2.2")), (2, None, None), (None,) * 3, (4, 1, Decimal("2.5"))]
    assert bench.lines == ["n0: [] ${unknown}", f"n0: {value} 2026"]
    assert (bench.lineage.status, len(bench.lineage.issues), bench.rows_read) == (Status.PARTIAL, 1, 2)
    assert {e.source_column for e in bench.lineage.columns if e.target_column == "twice"} == {"id", "price"}
    assert PythonNode(name="n", input="t", script="").is_local
    assert list(bench.context.scratch.iterdir()) == []


def test_with_no_rows_the_columns_are_those_declared(bench):
    bench.table("t", "range(0) t(id)")

    assert bench(python("def transform(*_): 1 / 0", columns={"v": "date"}, keep_input=False)) == []
    assert str(bench.result.schema.field("v").type) == "date32[day]"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return 1 / 0", "line 2 of the script: ZeroDivisionError: division by zero"),
        ("return {'id': [4.6]}", 'column "id" cannot hold: "4.6"'),
        ("return {'id': [1], 'more': [1]}", 'returned a column "more"'),
        ("import os; os._exit(0)", "exited with status 0 before it had finished"),
    ],
)
def test_a_failure_is_named_and_nothing_is_written(bench, body, message):
    bench.table("t", "range(1) t(id)")

    with pytest.raises(HeadwaterError, match=message) as raised:
        bench(python(f"def transform(batch, parameters):\n    {body}"))

    assert raised.value.path == ("nodes", 1, "script")
    assert not (bench.folder / "out.parquet").exists()


def test_a_syntax_error_is_found_before_anything_is_read(bench):
    bench.table("t", "range(1) t(id)")

    with pytest.raises(BuildError, match="line 2 of the script"):
        bench(python("x = 1\ndef transform(:"))

    assert bench.rows_read == 0


def test_cancelling_ends_the_script_and_what_it_started(bench):
    bench.table("t", "range(1) t(id)")
    lock = bench.folder / "lock"

    with ThreadPoolExecutor() as pool:
        running = pool.submit(bench, python(STUCK.format(lock=str(lock))))
        try:
            until(lambda: is_held(lock))
        finally:
            bench.context.cancellation.cancel()
        assert isinstance(running.exception(), Cancelled)

    until(lambda: is_free(lock))


def test_the_script_ends_if_headwater_is_killed(workflow, sqlite, file, command, tmp_path):
    file("t.csv", "id\n1\n")
    lock = tmp_path / "lock"
    script = textwrap.indent(STUCK.format(lock=str(lock)), " " * 18)
    task = workflow(
        sqlite,
        f"""
        steps:
          - name: flow
            type: dataflow
            nodes:
              - {{name: t, type: read, source: {{connection: here, path: t.csv}}}}
              - {{name: out, type: write, input: stuck, target: {{connection: db, table: out}}}}
              - name: stuck
                type: python
                input: t
                script: |{script}""",
    )
    process = command.start("run", task)
    until(lambda: is_held(lock))
    assert not is_free(lock)

    process.kill()

    until(lambda: is_free(lock))
