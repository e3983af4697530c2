"""A cleaning rule among the other resources: its versions, its key, its users and its previews."""

import hmac
import json

import pytest

from headwater import run
from headwater.control.graph.guarding import compare_folders
from tests.server.conftest import admin, app  # noqa: F401
from tests.serving import Served

KEY = "the-key-9f3a61"
PHONE = "{kind: cleaning_rule, name: phone, steps: [{type: half_width}, {type: mask, keep_last: 2}]}"
HASHING = f"{{kind: cleaning_rule, name: phone, key: {KEY}, steps: [{{type: half_width}}, {{type: hash}}]}}"
NODES = [
    {"name": "rows", "type": "read", "source": {"connection": "db", "table": "people"}},
    {"name": "tidy", "type": "clean", "input": "rows", "rules": [{"columns": ["mobile"], "rule": "phone"}]},
    {"name": "out", "type": "write", "input": "tidy", "target": {"connection": "db", "table": "safe", "mode": "replace"}},
]  # fmt: skip
STEPS = [{"name": "flow", "type": "dataflow", "nodes": NODES}]
TASK = json.dumps({"kind": "workflow", "name": "load", "steps": STEPS})
HASH = hmac.digest(KEY.encode(), b"1380", "sha256").hex()


@pytest.fixture
def people(sqlite):
    sqlite.execute(
        "CREATE TABLE people (id int, mobile text); INSERT INTO people VALUES (1, '１３８0'), (2, NULL)"
    )
    return f"{{kind: connection, name: db, url: '{sqlite.url}'}}"


@pytest.fixture
def owner(admin, people, outlines_here, monkeypatch):  # noqa: F811
    """Previews are made in this process, which saves starting one each time."""
    for module in ("previews", "cleaning.previewing"):
        monkeypatch.setattr(
            f"headwater.control.{module}.in_child", lambda work, job, stop, crashed: work(job, stop)
        )
    admin.apply(f"{people}\n---\n{PHONE}", folder="Rules")
    admin.apply(TASK, folder="Sales")
    return admin


def log_of(caller):
    return [line["message"] for line in caller("GET /runs/latest/log")["items"]]


def test_a_deploy_of_a_rule_holds_from_the_next_run_and_is_on_its_record(owner, sqlite):
    owner.apply(HASHING, deploy=False)
    run("load")
    first, masked = log_of(owner), sqlite.rows("safe")
    owner("POST /resources/phone/publish", deploy=True)
    run("load")

    assert (masked, sqlite.rows("safe")) == ([(1, "**80"), (2, None)], [(1, HASH), (2, None)])
    new, old = (version["signature"] for version in owner("GET /resources/phone/versions")["items"])
    assert f'cleaning_rule "phone": version 1, signature {old}' in first
    assert f'cleaning_rule "phone": version 2, signature {new}' in log_of(owner)
    assert owner("GET /resources/phone")["signature"] == new != old


def test_the_key_is_kept_apart_and_nothing_shows_it(owner, home, tmp_path):
    owner.apply(HASHING)
    run("load", events=tmp_path / "events.jsonl")
    shown = owner("GET /resources/phone")
    owner("PUT /resources/phone/draft", definition={"yaml": shown["yaml"] + "description: Phones"}, revision=shown["resource"]["revision"])  # fmt: skip
    owner("POST /resources/phone/copy", name="twin")

    replies = [
        shown,
        owner("POST /cleaning-rules/preview", ref="phone", values=["1380"]),
        owner("POST /previews", nodes=NODES, node="tidy"),
        owner("POST /definitions/check", definition={"yaml": HASHING}),
        owner("POST /runs", definitions=[{"yaml": f"{HASHING}\n---\n{TASK}"}]),
        *map(owner, ["GET /resources/phone/diff", "GET /audit", "GET /resources/load/lineage"]),
    ]

    assert shown["secrets"] == ["key"]
    assert replies[1]["values"][0]["after"] == replies[2]["rows"][0][1] == HASH
    assert KEY not in json.dumps(replies) + (tmp_path / "events.jsonl").read_text()
    assert [path for path in home.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()] == []
    assert 'cleaning_rule "twin" has no key' in owner.refused("POST /resources/twin/publish", deploy=True)
    assert "has no key" in owner.refused("POST /cleaning-rules/preview", ref="twin", values=[])
    owner.apply(PHONE, deploy=False, force=True)
    assert 'node tidy: cleaning_rule "phone" has no key' in owner.refused("POST /runs", ref="load")


def test_hashing_guesses_takes_the_grant_to_run(owner):
    ada = owner.user("ada", edit=["/Rules", "/Sales"], run="db")
    guess = {"ref": "phone", "values": ["1380"]}
    unsaved = {"yaml": "{kind: cleaning_rule, name: any, steps: [{type: hash}]}"}
    refusal = 'you have no grant to run cleaning_rule "phone"'
    assert ada("POST /cleaning-rules/preview", **guess)["values"][0]["after"] == "**80"

    ada.apply(HASHING)

    assert refusal in ada.refused("POST /cleaning-rules/preview", **guess)
    assert refusal in ada.refused("POST /cleaning-rules/preview", **guess, definition=unsaved)
    assert refusal in ada.refused("POST /resources/load/publish")
    assert ada("POST /previews", nodes=NODES, node="tidy")["problems"] == [
        {"node": "tidy", "path": ["rules", 0, "rule"], "message": refusal}
    ]
    owner.grant("ada", "/Rules", "run")
    assert ada("POST /cleaning-rules/preview", **guess, definition=unsaved)["values"][0]["after"] == HASH


def test_its_uses_are_listed_follow_a_rename_and_keep_it_from_being_deleted(owner):
    bo = owner.user("bo", view="/Rules")
    owner.apply(TASK.replace('["mobile"]', '["mobile", "id"]'), deploy=False)
    owner("POST /resources/phone/rename", name="电话")

    assert owner("GET /cleaning-rules/电话/uses") == {
        "tasks": [
            {
                "kind": "workflow",
                "name": "load",
                "folder": "/Sales",
                "version": 1,
                "deployed": [{"step": "flow", "node": "tidy", "columns": ["mobile"]}],
                "draft": [{"step": "flow", "node": "tidy", "columns": ["mobile", "id"]}],
            }
        ],
        "hidden": 0,
    }
    assert bo("GET /cleaning-rules/电话/uses") == {"tasks": [], "hidden": 1}
    assert "is used by workflow/load" in owner.refused("POST /bin", refs=["电话"])
    assert 'no cleaning_rule "phone"' in owner.refused(
        "POST /apply", definitions=[{"yaml": TASK}], deploy=True
    )


def test_a_preview_shows_each_step_and_each_value_that_would_fail(owner):
    steps = "[{type: trim}, {type: number}, {type: default, value: '${none}'}]"
    unsaved = {"yaml": f"{{kind: cleaning_rule, name: new, steps: {steps}}}"}
    source = {"connection": "db", "table": "people"}

    typed = owner("POST /cleaning-rules/preview", definition=unsaved, values=[" 1,000", "7", None, " 三"])
    read = owner("POST /cleaning-rules/preview", ref="phone", source=source, column="MOBILE", rows=1)

    assert typed["steps"] == ["trim", "number", "default"]
    assert [tuple(value.values()) for value in typed["values"]] == [
        (" 1,000", ["1,000", "1000", "1000"], "1000", True, None),
        ("7", ["7", "7", "7"], "7", False, None),
        (None, [None, None, "${none}"], "${none}", True, None),
        (" 三", ["三"], None, False, 'it meets "三", which is no number'),
    ]
    assert ([value["steps"] for value in read["values"]], read["more"]) == ([["1380", "**80"]], True)
    assert 'Did you mean "mobile"' in owner.refused(
        "POST /cleaning-rules/preview", ref="phone", source=source, column="mobil"
    )
    assert 'no connection "db"' in owner.user("bo", "viewer").refused(
        "POST /cleaning-rules/preview", ref="phone", source=source, column="mobile"
    )


def test_the_graph_follows_a_deploy_of_the_rule(owner):
    def edges():
        [part] = owner("GET /lineage/graph", task="load")["parts"]
        found = owner(f"GET /lineage/parts/{part['id']}")["edges"]
        return [(e["source_column"], e["subtype"], e["expression"]) for e in found if e["target_column"] == "mobile"]  # fmt: skip

    before = edges()
    owner.apply(HASHING)

    assert before == [("mobile", "TRANSFORMATION", """CLEAN_MASK(CLEAN_HALF_WIDTH("mobile"), 0, 2, '*')""")]
    assert edges() == [("mobile", "TRANSFORMATION", """CLEAN_HASH(CLEAN_HALF_WIDTH("mobile"), 'phone')""")]


@pytest.mark.parametrize(
    ("head", "changes"),
    [(PHONE.replace("phone,", "phone, description: New,"), []), (HASHING.replace(KEY, "'${env:UNSET}'"), ["mobile"]), ("", ["mobile"])],
    ids=["described", "hashed with no key at hand", "elsewhere"],
)  # fmt: skip
def test_two_folders_differ_in_the_columns_of_a_changed_rule(people, file, head, changes):
    base = file("base/all.yaml", f"{people}\n---\n{TASK}\n---\n{PHONE}").parent
    found = compare_folders(
        base, file("head/all.yaml", f"{people}\n---\n{TASK}\n---\n{head}").parent, None, []
    )

    assert [(own.column, own.change) for own in found.changes] == [(name, "values") for name in changes]
    assert (found.breaks, found.issues) == ([], [])


def test_a_folder_runs_with_the_rule_beside_its_workflow(people, sqlite, file, monkeypatch):
    monkeypatch.setenv("PHONE_KEY", KEY)
    file("task/rule.yaml", HASHING.replace(KEY, "'${env:PHONE_KEY}'"))

    run(file("task/load.yaml", f"{people}\n---\n{TASK}").parent)

    assert sqlite.rows("safe") == [(1, HASH), (2, None)]


@pytest.mark.long
def test_the_commands_run_try_and_list_a_rule_whose_key_is_in_the_environment(
    command, people, sqlite, file, monkeypatch
):
    monkeypatch.setenv("PHONE_KEY", KEY)
    rule = file("task/rule.yaml", HASHING.replace(KEY, "'${env:PHONE_KEY}'"))
    file("task/load.yaml", f"{people}\n---\n{TASK}")

    assert command("run", rule.parent).returncode == 0
    assert sqlite.rows("safe") == [(1, HASH), (2, None)]
    assert command("cleaning", "preview", rule, "１380").stdout == f'before   after\n"１380"  "{HASH}"\n'
    assert command("apply", rule.parent, "--deploy").returncode == 0
    assert (
        command("cleaning", "uses", "phone").stdout.split()[-5:] == "load deployed flow tidy mobile".split()
    )
    history = command("resources", "history", "phone").stdout.split()
    assert (
        f"not deployed, signature {history[history.index('deployed') + 1]}" in command("runs", "show").stdout
    )


@pytest.mark.long
def test_the_preview_command_reads_a_column_and_fails_as_a_run_would(command, people, file):
    rule = "{kind: cleaning_rule, name: day, steps: [{type: date, date_order: day-first}]}"
    command("apply", file("all.yaml", f"{people}\n---\n{rule}"))

    shown = command("cleaning", "preview", "day", "--connection", "db", "--table", "people", "--column", "id")

    assert (shown.returncode, shown.stdout.splitlines()[1]) == (1, '"1"     it meets "1", which is no date')


@pytest.mark.long
def test_a_rule_and_its_key_work_through_a_server_on_each_store(store, command, people, sqlite, file):
    def remote(*arguments):
        return command("--server", served.url, *arguments, HEADWATER_TOKEN=served.admin.token, PHONE_KEY=KEY)

    rule = HASHING.replace(KEY, "'${env:PHONE_KEY}'")
    path = file("all.yaml", f"{people}\n---\n{rule}\n---\n{TASK}")
    served = Served.start(command)

    said = [
        remote("apply", path, "--deploy"),
        remote("run", "load"),
        remote("cleaning", "preview", "phone", "１380"),
        remote("cleaning", "preview", file("rule.yaml", rule), "１380"),
        remote("cleaning", "uses", "phone"),
        remote("runs", "show", "--json"),
    ]
    served.stop()

    assert [(own.returncode, KEY in own.stdout + own.stderr) for own in said] == [(0, False)] * 6, said
    assert sqlite.rows("safe") == [(1, HASH), (2, None)]
    assert said[2].stdout == said[3].stdout == f'before   after\n"１380"  "{HASH}"\n'
    assert said[4].stdout.split()[-5:] == "load deployed flow tidy mobile".split()
