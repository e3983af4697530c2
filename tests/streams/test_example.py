"""The orders' summary on Flink: as it is written, with a Java function, and from a saved plan."""

import json
import os
import re
import shutil
import subprocess
from importlib.resources import files
from pathlib import Path

import pytest

import headwater
from headwater.connectors.flink import digests
from headwater.connectors.flink.installation import library_jars
from headwater.connectors.flink.rest import open_cluster
from headwater.lineage.payload import KEY
from tests.openlineage_schema import validate_event

pytestmark = pytest.mark.servers
ADD_FEE = """
public class AddFee extends org.apache.flink.table.functions.ScalarFunction {
  public Long eval(Long amount, Long fee) { return amount == null || fee == null ? null : amount + fee; }
}
"""


@pytest.fixture
def example(tmp_path):
    return Path(shutil.copytree(str(files("headwater") / "examples" / "flink"), tmp_path / "the example"))


def values(example):
    return "-p", f"data={example / 'data'}", "-p", f"out={example / 'out'}"


def check_rows(example):
    def lines(name):
        return sorted(
            line for part in (example / "out" / name).iterdir() for line in part.read_text().splitlines()
        )

    assert lines("order_detail") == ["1,gold,105", "4,silver,305", "6,gold,55"]
    assert lines("tier_summary") == ["gold,160,2", "silver,305,1"]


def check_events(lines):
    """Gives the outputs of the first."""
    start, end = events = [json.loads(line) for line in lines]
    for event in events:
        validate_event(event)
    assert (start["eventType"], end["eventType"]) == ("START", "COMPLETE")
    assert start["run"]["facets"]["headwater_lineage"]["status"] == "COMPLETE"
    outputs = {Path(output["name"]).name: output for output in start["outputs"]}
    fields = outputs["tier_summary"]["facets"]["columnLineage"]["fields"]["total_amount"]["inputFields"]
    assert {
        f"{Path(field['name']).stem}.{field['field']}": sorted(
            f"{t['type']} {t['subtype']}" for t in field["transformations"]
        )
        for field in fields
    } == {
        "orders.payload": ["DIRECT AGGREGATION", "INDIRECT FILTER"],
        "orders.fee": ["DIRECT AGGREGATION"],
        "orders.customer_id": ["INDIRECT JOIN"],
        "customers.customer_id": ["INDIRECT JOIN"],
        "customers.tier": ["INDIRECT FILTER", "INDIRECT GROUP_BY"],
    }
    return start["outputs"]


def processes_under(folder):
    def is_there(process):
        try:
            return str(folder) in os.readlink(process / "cwd")  # noqa: PTH115
        except OSError:
            return False

    return [process.name for process in Path("/proc").glob("[0-9]*") if is_there(process)]


def test_it_works_as_written_on_a_cluster_of_its_own_and_leaves_no_process(example, command, home):
    done = command("run", example / "stream.yaml", *values(example), "--events", "events.jsonl", "--json")

    assert done.returncode == 0, done.stderr
    assert processes_under(home) == []
    check_rows(example)
    check_events(Path("events.jsonl").read_text().splitlines())
    assert json.loads(done.stdout)["rows_read"] == 10
    (start,) = json.loads(command("streams", "starts", "tier_summary_on_flink", "--json").stdout)["starts"]
    assert (start["how"], start["engine"], start["outcome"]) == ("start", "Flink 2.2.1, local", "finished")


@pytest.mark.long
def test_with_a_java_function_a_saved_plan_gives_the_same_rows_and_edges_on_a_shared_cluster(
    example, command, flink
):
    (example / "AddFee.java").write_text(ADD_FEE)
    subprocess.run(["javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", os.pathsep.join(map(str, library_jars())), "AddFee.java"], cwd=example, check=True)  # fmt: skip
    shutil.make_archive(example / "udfs", "zip", example, "AddFee.class")
    (example / "udfs.zip").rename(example / "udfs.jar")
    sql, stream = example / "tier_summary.sql", example / "stream.yaml"
    sql.write_text(sql.read_text().replace("'udfs.add_fee' LANGUAGE PYTHON", "'AddFee' LANGUAGE JAVA"))
    own = "jars: [udfs.jar]\ncluster: flink\nparallelism: 2\n---\n" + flink.yaml
    stream.write_text(stream.read_text().replace("python_files: [udfs.py]", own))

    compiled = command("streams", "compile", stream, *values(example), "-o", example / "plan.json")
    assert compiled.returncode == 0, compiled.stderr
    assert "Billable" not in json.dumps(json.loads((example / "plan.json").read_text())["definitions"])
    sql.unlink()
    stream.write_text(stream.read_text().replace("sql_file: tier_summary.sql", "plan_file: plan.json"))
    done = command("run", stream, *values(example), "--events", "events.jsonl")

    assert done.returncode == 0, done.stderr
    check_rows(example)
    outputs = check_events(Path("events.jsonl").read_text().splitlines())
    job = json.loads(command("streams", "show", "tier_summary_on_flink", "--json").stdout)["last"]["id"]
    with open_cluster(flink.spec) as cluster:
        assert json.loads(cluster.parameters(job)[KEY])["format"] == 1
    watched = command("flink", "watch", f"flink://{flink.spec.place}", "--once").stdout.splitlines()
    assert check_events([line for line in watched if job[-12:] in line]) == outputs


@pytest.mark.long
def test_its_python_function_cannot_be_saved_in_a_plan(example, command):
    done = command("streams", "compile", example / "stream.yaml", *values(example), "-o", "p.json")

    assert done.returncode == 1
    assert "Flink cannot save a plan with a Python function in a batch" in done.stderr


@pytest.mark.long
def test_its_python_function_goes_to_a_shared_cluster(example, command, flink):
    stream = example / "stream.yaml"
    stream.write_text(f"{stream.read_text()}cluster: flink\nparallelism: 2\n---\n{flink.yaml}")

    done = command("run", stream, *values(example), "--events", "events.jsonl")

    assert done.returncode == 0, done.stderr
    check_rows(example)
    check_events(Path("events.jsonl").read_text().splitlines())


def test_when_its_lineage_cannot_be_extracted_a_job_still_runs(example, flink, shared_planner, monkeypatch):
    sql, stream = example / "tier_summary.sql", example / "stream.yaml"
    sql.write_text(
        re.sub("CREATE FUNCTION.*", "", sql.read_text()).replace(
            "add_fee(u.amount, u.fee)", "u.amount + u.fee"
        )
    )
    stream.write_text(f"{stream.read_text()}cluster: flink\n---\n{flink.yaml}")
    monkeypatch.setattr(digests, "MOST_NESTING", 1)

    headwater.run(
        stream, parameters={"data": example / "data", "out": example / "out"}, events="events.jsonl"
    )

    check_rows(example)
    start = json.loads(Path("events.jsonl").read_text().splitlines()[0])
    own = start["run"]["facets"]["headwater_lineage"]
    assert (own["status"], "nested" in own["issues"][0]["message"]) == ("UNAVAILABLE", True)
    assert [Path(dataset["name"]).stem for dataset in (*start["inputs"], *start["outputs"])] == [
        *("customers", "orders", "order_detail", "tier_summary")
    ]
    assert not any("columnLineage" in output["facets"] for output in start["outputs"])
