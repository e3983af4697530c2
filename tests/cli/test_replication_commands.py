"""What `headwater replications` says of many tables."""

import json

import pytest

import headwater
from headwater.spec.definitions import define
from tests.replication.operating import TABLE, until
from tests.serving import Served


@pytest.mark.parametrize("kind", ["sync", "replication"])
def test_a_table_can_be_given_by_its_name_alone(kind):
    ends = {"kind": kind, "name": "r", "source": {"connection": "a"}, "target": {"connection": "b"}}

    written = define(ends | {"tables": ["t", {"name": "u"}]}).document()

    assert written["tables"] == [{"name": "t"}, {"name": "u"}]


@pytest.mark.long
@pytest.mark.servers
def test_one_cause_is_said_once_and_all_tables_are_compared(new_database, command, file):
    source, target = new_database("postgresql"), new_database("postgresql")
    source.execute(f"{TABLE}; {TABLE.replace(' t ', ' u ')}")
    definitions = [
        {"kind": "connection", "name": "a", "url": source.url},
        {"kind": "connection", "name": "b", "url": target.url},
        "{kind: replication, name: r, source: {connection: a}, target: {connection: b, schema: ods}, tables: [t, u]}",
    ]
    headwater.apply(file("r.yaml", "\n---\n".join(map(str, definitions))), deploy=True)
    assert command("replications", "show", "r").stdout.endswith("a worker: headwater serve\n")
    served = Served.start(command)
    until(lambda found: found.phases == {"stopped": 2})

    cause, advice = command("replications", "show", "r").stdout.splitlines()[-2:]

    assert cause.startswith('public.t, public.u: no schema "ods"')
    assert advice == "once that is mended: headwater replications resume r"
    target.execute("CREATE SCHEMA ods")
    served.admin("POST /replications/r/resume")
    until(lambda found: found.phases == {"following": 2})
    served.stop()
    assert json.loads(command("replications", "compare", "r", "--json").stdout)["equal"]
    target.execute("DELETE FROM ods.u WHERE id = 1")
    compared = command("replications", "compare", "r")
    assert (compared.returncode, [line.split() for line in compared.stdout.splitlines()[1:]]) == (
        1,
        [["public.t", "2", "2", "0", "0", "0"], ["public.u", "2", "1", "1", "0", "0"]],
    )
