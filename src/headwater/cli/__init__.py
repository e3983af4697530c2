"""The command line. Commands hold no logic, and import what they need only when they run."""

import gc
import io
import os
import signal
import sys
from contextlib import suppress

from headwater.errors import DefinitionError, HeadwaterError, without_passwords

INTERRUPTED = 130


def main() -> None:
    # Start-up is a good part of a short run. A run's imports make 230,000 objects and few cycles, numpy would
    # start a thread for each core, and Arrow's default allocator holds on to what it has freed.
    gc.set_threshold(300_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.platform == "linux":
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "jemalloc")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    given = sys.argv[1:]
    end = given.index("--") if "--" in given else len(given)
    arguments = [*(word for word in given[:end] if word != "--debug"), *given[end:]]
    status = _run(_general_first(arguments), debug=len(arguments) < len(given))
    gc.freeze()
    sys.exit(status)


def _general_first(arguments: list[str]) -> list[str]:
    """--server and --token may stand anywhere."""
    general, others, words = [], [], iter(arguments)
    for word in words:
        if word == "--":
            others += [word, *words]
        elif word.partition("=")[0] in ("--server", "--token"):
            general.append(word if "=" in word else f"{word}={next(words, '')}")
        else:
            others.append(word)
    return general + others


def _run(arguments: list[str], *, debug: bool) -> int:
    from typer import Abort

    from headwater.cli.app import app_for

    app = app_for(next((word for word in arguments if not word.startswith(("--server=", "--token="))), None))
    try:
        return int(app(arguments, prog_name="headwater", obj={"debug": debug}, standalone_mode=False) or 0)
    # Typer raises its own for Ctrl-C or the end of input at a question.
    except (KeyboardInterrupt, Abort):
        return INTERRUPTED
    except Exception as error:
        if hasattr(error, "show"):
            # Typer's own, about usage.
            error.show(usage := io.StringIO())
            sys.stderr.write(without_passwords(usage.getvalue()))
            return 2
        if debug:
            raise
        known = isinstance(error, HeadwaterError | OSError)
        message = str(error) if known else f"unexpected {type(error).__name__}: {error} (--debug shows where)"
        with suppress(OSError):
            sys.stderr.write(f"error: {message}\n")
        return 2 if isinstance(error, DefinitionError) else 1
