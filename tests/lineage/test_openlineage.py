from datetime import UTC, datetime

import pytest
from jsonschema import ValidationError

from headwater.lineage.model import Lineage, TableEdge
from headwater.lineage.openlineage import Dataset, Job, run_event
from tests.lineage.notation import script
from tests.openlineage_schema import validate_event

SQL = "INSERT INTO t SELECT count(*), (SELECT max(z) FROM b WHERE k > 0) FROM a WHERE y > 1"
TIME = datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)
STEP = Job("headwater", "nightly.load", "0193e2c4-7a10-7c55-9d2e-3b1f6a8c4d01")
WORKFLOW = Job("headwater", "nightly", "0193e2c4-7a10-7c55-9d2e-3b1f6a8c4d00")
DATASETS = {name: Dataset("postgres://db:5432", f"shop.public.{name}", (("k", "integer"),)) for name in "abt"}


def event(kind="START", **changes):
    given = {"parent": WORKFLOW, "lineage": script(SQL), "datasets": DATASETS, "sql": SQL} | changes
    built = run_event(kind, TIME, STEP, **given)
    validate_event(built)
    return built


def listed(input_fields):
    return {
        f"{field['name'][-1]}.{field['field']} {way['type']} {way['subtype']}"
        for field in input_fields
        for way in field["transformations"]
    }


def columns(built):
    facet = built["outputs"][0]["facets"]["columnLineage"]
    return {name: listed(field["inputFields"]) for name, field in facet["fields"].items()}, facet.get(
        "dataset"
    )


def test_start_holds_the_column_lineage():
    start = event()

    assert [dataset["name"] for dataset in start["inputs"]] == ["shop.public.a", "shop.public.b"]
    assert [dataset["name"] for dataset in start["outputs"]] == ["shop.public.t"]
    assert start["run"]["facets"]["parent"]["run"] == {"runId": WORKFLOW.run_id}
    assert start["job"]["facets"]["sql"]["query"] == SQL
    assert columns(start) == (
        {
            "p": {"a.y INDIRECT FILTER"},
            "q": {"a.y INDIRECT FILTER", "b.z DIRECT AGGREGATION", "b.k INDIRECT FILTER"},
        },
        None,
    )


def test_the_compact_form_lists_once_only_what_every_column_shares():
    fields, dataset = columns(event(compact=True))

    assert fields == {"p": set(), "q": {"b.z DIRECT AGGREGATION", "b.k INDIRECT FILTER"}}
    assert listed(dataset) == {"a.y INDIRECT FILTER"}


def test_system_edges_and_the_status_go_in_our_facet():
    facet = event()["run"]["facets"]["headwater_lineage"]

    assert (facet["status"], facet["issues"]) == ("COMPLETE", [])
    assert facet["systemEdges"] == [
        {
            "namespace": "postgres://db:5432",
            "name": "shop.public.t",
            "field": "p",
            "subtype": "AGGREGATION",
            "expression": "count(*)",
        }
    ]


def test_the_last_event_counts_rows_or_gives_the_error():
    done, failed = event("COMPLETE", rows_written={"t": 0}), event("FAIL", error="disk full")

    assert done["outputs"][0]["outputFacets"]["outputStatistics"]["rowCount"] == 0
    assert failed["run"]["facets"]["errorMessage"]["message"] == "disk full"


def test_unavailable_lineage_keeps_its_tables_and_claims_no_columns():
    built = event(lineage=Lineage.unavailable("not parsed", [TableEdge("a", "t")]))

    assert (len(built["inputs"]), set(built["outputs"][0]["facets"])) == (1, {"schema"})
    assert built["run"]["facets"]["headwater_lineage"]["issues"][0]["message"] == "not parsed"


def test_an_output_needs_no_input_and_an_event_needs_no_lineage():
    truncated = event(lineage=script("TRUNCATE t"))

    assert (truncated["inputs"], len(truncated["outputs"])) == ([], 1)
    assert event("ABORT", lineage=None, parent=None, sql=None)["outputs"] == []


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("eventType", "FINISHED"),
        ("eventTime", "2026-01-02 03:04"),
        ("producer", "not a uri"),
        ("job/name", None),
        ("run/runId", "17"),
        ("run/facets/parent/run/runId", "17"),
        ("run/facets/parent/_producer", None),
        ("run/facets/headwater_lineage/status", "FINE"),
        ("job/facets/sql/_schemaURL", "urn:wrong"),
        ("inputs/0/facets/schema/fields/0/name", 1),
        ("outputs/0/facets/columnLineage/fields/q/inputFields/0/field", None),
        ("outputs/0/facets/columnLineage/fields/q/inputFields/0/transformations/0/type", None),
    ],
)
def test_the_validator_rejects_a_broken_event(path, value):
    broken = holder = event()
    *parents, last = (int(step) if step.isdigit() else step for step in path.split("/"))
    for step in parents:
        holder = holder[step]
    if value is None:
        del holder[last]
    else:
        holder[last] = value

    with pytest.raises(ValidationError):
        validate_event(broken)
