"""What steps that call, run programs or use global parameters take."""

import pytest

from tests.databases import eventually

SHELL = "kind: workflow\nname: task\nsteps: [{name: each, type: loop, for_each: [a], steps: [{name: p, type: shell, script: id%s}]}]"
CALLS = "kind: workflow\nname: parent\nsteps: [{name: calls, type: call, workflow: child, wait: %s}]"
CHILD = "kind: workflow\nname: child\nsteps: [{name: rests, type: noop}]"


def applying(yaml, **options):
    return {"definitions": [{"yaml": yaml}], **options}


def test_a_program_on_the_servers_machine_takes_the_permission(admin):
    ada = admin.user("ada", "developer")

    for route in ("POST /apply", "POST /runs"):
        assert 'by its step "p", which takes the permission "local"' in ada.refused(
            route, **applying(SHELL % "")
        )


def test_a_program_on_an_ssh_host_takes_the_grant_to_run_there(admin):
    admin.apply("{kind: connection, name: box, type: ssh, host: 127.0.0.1, port: 9, user: me}")
    ada, request = (
        admin.user("ada", "developer", view="box"),
        applying(SHELL % ", connection: box", deploy=True),
    )

    assert ada.refused("POST /apply", **request).startswith("forbidden")
    admin.grant("ada", "box", "run")
    assert ada("POST /apply", **request)["items"][0]["deployed_version"] == 1


def test_a_call_takes_the_grant_to_run_what_it_calls(admin):
    admin.apply(CHILD, folder="Closed")
    admin.apply(CALLS % "true", folder="Open")
    ada = admin.user("ada", run="/Open", view="/Closed")

    assert ada.refused("POST /runs", ref="parent").startswith("forbidden")


def test_a_global_parameter_takes_a_grant_on_it_and_on_its_source(admin, sqlite, db):
    admin.apply(db(sqlite))
    admin.apply("{kind: parameter, name: total, source: {connection: db, query: SELECT 1}}", folder="Closed")
    admin.apply(
        "kind: workflow\nname: task\nsteps: [{name: b, type: branch, condition: '${total} = 1'}]",
        folder="Open",
    )
    ada = admin.user("ada", run="/Open")

    assert 'no parameter "total" that you may view' in ada.refused("POST /runs", ref="task")
    admin.grant("ada", "/Closed", "view")
    assert 'no connection "db" that you may view' in ada.refused("POST /runs", ref="task")
    admin.grant("ada", "db", "view")
    assert ada("POST /runs", ref="task")["status"] == "QUEUING"


@pytest.mark.parametrize("wait", ["true", "false"])
def test_a_worker_with_one_place_runs_a_parent_and_its_child(serve, wait):
    admin = serve(HEADWATER_PARALLEL_RUNS="1").admin
    admin.apply(f"{CHILD}\n---\n{CALLS % wait}")

    parent = admin.ended(
        admin("POST /runs", ref="parent", step="calls", parameters={"cyctime": "2026-01-31"})
    )
    (child,) = map(admin.ended, admin("GET /runs", parent=parent["run_id"])["items"])

    assert [(run["status"], run["business_time"]) for run in (parent, child)] == [
        ("SUCCESS", "2026-01-31T00:00:00Z")
    ] * 2


def test_what_a_child_does_not_wait_for_waits_for_a_place(serve):
    admin = serve(HEADWATER_PARALLEL_RUNS="1").admin
    top = "kind: workflow\nname: top\nsteps: [{name: calls, type: call, workflow: parent}, %s]"
    rests = "{name: rests, type: shell, after: [calls], script: sleep 600}"
    admin.apply(f"{CHILD}\n---\n{CALLS % 'false'}\n---\n{top % rests}")

    run_id = admin("POST /runs", ref="top")["run_id"]
    eventually(lambda: admin("GET /runs", parent=run_id)["items"])
    parent = admin.ended(admin("GET /runs", parent=run_id)["items"][0])

    assert [run["status"] for run in admin("GET /runs", parent=parent["run_id"])["items"]] == ["QUEUING"]
    admin(f"POST /runs/{run_id}/stop")
