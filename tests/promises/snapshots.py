"""The public surface as it was last released. `python -m tests.promises.snapshots` records what is new."""

import json
import sys
from pathlib import Path

from tests.promises.describing import SURFACES
from tests.promises.narrowing import narrowings


def path_of(name):
    return Path(__file__).with_name("surface") / f"{name}.json"


def released(name):
    return json.loads(path_of(name).read_text())


def current(name):
    return json.loads(json.dumps(SURFACES[name]()))


def _text(value, depth=2):
    """A line for each entry and each type, so that a change shows in a diff."""
    if not depth:
        return json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
    lines = (f"{json.dumps(key)}: {_text(value[key], depth - 1)}" for key in sorted(value))
    return "{\n" + ",\n".join(lines) + "\n}"


def main():
    now = {name: current(name) for name in SURFACES}
    if broken := [
        fault for name in now if path_of(name).exists() for fault in narrowings(released(name), now[name])
    ]:
        sys.exit("\n".join(["Nothing was recorded, since this would break programs:", *broken]))
    for name, document in now.items():
        path_of(name).write_text(_text(document) + "\n")


if __name__ == "__main__":
    main()
