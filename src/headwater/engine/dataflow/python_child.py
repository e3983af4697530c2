"""The process of a Python node. It is run as a file, and imports nothing of Headwater's.

Its folder holds `job` and `input`. It writes `output`, and last `outcome`: the fault, or nothing.
"""

import linecache
import os
import pickle
import signal
import sys
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

_FILE = "<script>"


class _ContractError(Exception):
    pass


def _end_with_parent() -> None:
    """A process, since a script that holds the interpreter's lock would keep a thread from running."""
    if os.fork() == 0:
        os.closerange(1, 3)
        while os.read(0, 1):
            pass
        os.killpg(0, signal.SIGKILL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)


def _results(script: str, parameters: dict[str, Any], batches: Iterator[Any]) -> Iterator[Any]:
    linecache.cache[_FILE] = len(script), None, script.splitlines(keepends=True), _FILE
    module = sys.modules["script"] = ModuleType("script")
    exec(compile(script, _FILE, "exec", dont_inherit=True), vars(module))
    if not callable(getattr(module, "transform", None)):
        raise _ContractError("the script must define transform(batch, parameters)")
    for batch in batches:
        yield module.transform(batch, parameters)
    if hasattr(module, "finish"):
        yield module.finish(parameters)


def _table(result: Any, names: Sequence[str]) -> Any:
    import pyarrow as pa

    if isinstance(result, list) and all(isinstance(row, dict) for row in result):
        # Arrow would take the columns from the first row alone.
        keys = dict.fromkeys(key for row in result for key in row)
        result = {key: [row.get(key) for row in result] for key in keys}
    if not isinstance(result, dict) and not hasattr(result, "__arrow_c_stream__"):
        raise _ContractError(
            f"the script returned {type(result).__name__}; expected a RecordBatch, a Table, "
            "a dict of columns, a list of dicts or None"
        )
    table = pa.table(result)
    if not table.num_rows:
        return None
    for name in table.column_names:
        if name not in names:
            raise _ContractError(
                f'the script returned a column "{name}"; give its type in the node\'s columns'
            )
    for name in names:
        if (count := table.column_names.count(name)) != 1:
            raise _ContractError(f'the script returned {count or "no"} columns named "{name}"')
    return table.select(names)


def _run(folder: Path) -> None:
    import pyarrow as pa

    script, parameters, names = pickle.loads((folder / "job").read_bytes())
    with pa.OSFile(str(folder / "input")) as given, pa.OSFile(str(folder / "output"), "wb") as output:
        for result in _results(script, parameters, pa.ipc.open_stream(given)):
            if result is not None and (table := _table(result, names)) is not None:
                with pa.ipc.new_stream(output, table.schema) as writer:
                    writer.write_table(table)


def _fault(error: BaseException) -> str:
    """Print the traceback from the script's first frame on, and give it in one line."""
    if isinstance(error, _ContractError):
        return str(error)
    trace = error.__traceback__
    while trace and trace.tb_frame.f_code.co_filename != _FILE:
        trace = trace.tb_next
    traceback.print_exception(type(error), error, trace)
    lines = [frame.lineno for frame in traceback.extract_tb(trace) if frame.filename == _FILE]
    place = f"line {lines[-1]} of the script" if lines else "the script"
    return f"{place}: {type(error).__name__}: {' '.join(str(error).split())[:500]}"


def main(folder: Path) -> None:
    _end_with_parent()
    outcome = ""
    try:
        _run(folder)
    except BaseException as error:
        outcome = _fault(error)
    (folder / "outcome").write_text(outcome, "utf-8", "replace")
    # Without waiting for threads that the script left running.
    os._exit(0)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
