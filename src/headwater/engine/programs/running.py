"""Starts a step's program on its host, follows it, and ends it when its time is up or the run is stopped."""

import math
import shlex
import sys
import time
from collections.abc import Callable, Mapping, Sequence

from headwater.connectors.programs import posix, windows
from headwater.connectors.programs.local import LocalHost
from headwater.connectors.programs.model import Host, Invocation, Process, Wrapper
from headwater.engine.context import PlanLineage, StepContext
from headwater.engine.programs.output import Output
from headwater.engine.steps import step
from headwater.errors import BuildError, HeadwaterError, within
from headwater.lineage.model import Lineage
from headwater.spec.program_steps import Bat, Program, Python, Shell, parse_timeout

_POLL_SECONDS = 0.1
_ENDING_SECONDS = 10


@step(Shell)
def run_shell(shell: Shell, context: StepContext) -> None:
    script = _encoded(shell.script, "\n", shell.encoding)
    _run(shell, _invocation(shell, shlex.split(shell.interpreter or ""), script), posix.wrap, context)


@step(Python)
def run_python(python: Python, context: StepContext) -> None:
    interpreter = shlex.split(python.interpreter or "") or [sys.executable if python.is_local else "python3"]
    variables = {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": python.encoding}
    script = _encoded(python.script, "\n", "utf-8")
    _run(python, _invocation(python, interpreter, script, variables), posix.wrap, context)


@step(Bat)
def run_bat(bat: Bat, context: StepContext) -> None:
    _run(bat, _invocation(bat, [], _encoded(bat.script, "\r\n", bat.encoding)), windows.wrap, context)


def _encoded(script: str | None, line_end: str, encoding: str) -> bytes | None:
    try:
        return script.replace("\r\n", "\n").replace("\n", line_end).encode(encoding) if script else None
    except UnicodeEncodeError as error:
        line = error.object.count("\n", 0, error.start) + 1
        raise BuildError(
            f"line {line} of the script cannot be written in {encoding}", path=("script",)
        ) from None


def _invocation(
    program: Program, interpreter: Sequence[str], script: bytes | None, variables: Mapping[str, str] = {}
) -> Invocation:
    environment = {**variables, **program.environment}
    file, script = (program.file, None) if program.file else (None, script)
    return Invocation(
        interpreter, script, file, program.arguments, environment, program.folder, program.encoding
    )


def _run(
    program: Program, invocation: Invocation, wrap: Callable[[Invocation], Wrapper], context: StepContext
) -> None:
    wrapper, observer = wrap(invocation), context.observer
    with within("connection"):
        host = (
            context.connector(program.connection, Host, "run a program")
            if program.connection
            else LocalHost()
        )
    observer.planned(PlanLineage(Lineage.unavailable("what a program reads and writes is not known")))
    observer.committing()
    output = Output(invocation.mark, program.encoding, lambda line: observer.log("OUTPUT", line))
    seconds = parse_timeout(program.timeout).total_seconds() if program.timeout else math.inf
    with host.start(wrapper.command) as process:
        context.cancellation.check()
        deadline = time.monotonic() + seconds
        try:
            process.send(wrapper.given)
            _follow(process, output, lambda: context.cancellation.requested or time.monotonic() > deadline)
            is_late = time.monotonic() > deadline
        finally:
            _end(process, output)
    if output.status == 0:
        return
    context.cancellation.check()
    if is_late:
        raise HeadwaterError(f"it took longer than {program.timeout}, so it was ended", path=("timeout",))
    how = "ended without a status: it was killed, or its host was lost"
    how = how if output.status is None else f"exited with status {output.status}"
    raise HeadwaterError(
        f"it {how}" + (f"; its last line: {output.text(output.last)}" if output.last else "")
    )


def _follow(
    process: Process, output: Output, is_over: Callable[[], bool], *, to_the_end: bool = False
) -> None:
    while output.status is None and not is_over():
        had_exited, data = process.has_exited, process.receive(_POLL_SECONDS)
        if data == b"" or (data is None and had_exited and not to_the_end):
            return
        output.add(data or b"")


def _end(process: Process, output: Output) -> None:
    """The wrapper ends a program that is still there, and keeps the output open until it has."""
    process.hang_up()
    deadline = time.monotonic() + _ENDING_SECONDS
    _follow(process, output, lambda: time.monotonic() > deadline, to_the_end=True)
    output.finish()
