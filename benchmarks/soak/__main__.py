"""Runs schedules, replications, a stream and API calls, while it kills processes and restarts databases."""

import argparse
import os
import shutil
import signal
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import TextIO

from benchmarks.soak import databases, report
from benchmarks.soak.course import Course, Options
from benchmarks.soak.installation import Installation
from benchmarks.soak.records import Records
from headwater.control.settings import load_settings
from headwater.control.workspace import open_workspace


def positive(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise ValueError
    return float(text)


def tell(log: TextIO, line: str) -> None:
    for place in (log, sys.stderr):
        print(time.strftime("%X"), line, file=place, flush=True)


def soak(options: Options, folder: Path) -> bool:
    with databases.running(options.store) as servers:
        installation = Installation(folder, servers)
        with (
            open_workspace(load_settings(installation.home)) as workspace,
            (installation.logs / "faults.log").open("w") as log,
        ):
            course = Course(options, servers, installation, Records(workspace), partial(tell, log))
            try:
                course.run()
            finally:
                report.save_records(course)
            found = report.judged(course)
            print("\n".join(report.report(course, found)))
    return not any(found.values())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    add = parser.add_argument
    add("--minutes", type=positive, default=30, help="of load; waiting for recoveries comes on top")
    add("--seed", type=int, default=1, help="of the load and the faults")
    add("--store", choices=["sqlite", "postgresql"], default="sqlite")
    add("--rate", type=positive, default=1, help="multiplies the load")
    add("--fault-seconds", type=positive, default=10, help="the mean time between two faults")
    add("--patience", type=positive, default=300, help="the seconds in which all must have recovered")
    add("--keep", action="store_true", help="keep the home and the logs even if all is well")
    given = vars(parser.parse_args())
    is_kept = given.pop("keep")
    # A setting of the user's could lead it to a store that is not its own.
    for name in [name for name in os.environ if name.startswith("HEADWATER_")]:
        del os.environ[name]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder, is_well = Path(tempfile.mkdtemp(prefix="headwater-soak-")), False
    try:
        is_well = soak(Options(**given), folder)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        if is_kept or not is_well:
            print(f"\nThe home and the logs are in {folder}", file=sys.stderr)
        else:
            shutil.rmtree(folder)
    sys.exit(not is_well)


if __name__ == "__main__":
    main()
