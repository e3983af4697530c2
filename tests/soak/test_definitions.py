"""The soak is too long for the suite, but must not go stale."""

from collections import Counter
from importlib import import_module
from pathlib import Path

from benchmarks.soak.records import Records
from headwater.control.workspace import open_workspace
from headwater.spec.yaml_files import load


def test_its_definitions_are_valid():
    schemes = {"SHOP": "mysql", "BANK": "postgresql", "WAREHOUSE": "postgresql"}
    variables = {f"SOAK_{name}": f"{scheme}://me@localhost/db" for name, scheme in schemes.items()}
    variables |= {"SOAK_BUS": "kafka://localhost", "SOAK_COLLECT_SECONDS": "5", "SOAK_SUMMARISE_SECONDS": "9"}
    folder = Path(import_module("benchmarks.soak.__main__").__file__).parent

    kinds = Counter(own.resource.kind for own in load([folder / "definitions.yaml"], variables))

    assert [kinds[kind] for kind in ("schedule", "replication", "stream", "api")] == [2, 2, 1, 3]


def test_it_can_read_the_store():
    with open_workspace() as workspace:
        (records := Records(workspace)).gather()

        assert (records.runs, records.troubles(), records.owners()) == ({}, [], set())
        assert all(records.sizes())
