import pytest

from headwater import Conflict, DefinitionError


def paths(desk):
    return [folder["path"] for folder in desk.json("folders")["folders"]]


def test_folders_keep_their_order_and_descriptions(desk):
    for path in ("Sales/Nightly", "财务", "/ Audit /"):
        desk(f"folders set '{path}'")
    desk("folders set Sales --description 'The shop'")
    assert paths(desk) == ["/", "/Sales", "/Sales/Nightly", "/财务", "/Audit"]

    desk("folders move Audit Audit --position 1")
    desk("folders move Sales Shop")
    desk("folders move 财务 Shop/财务 --position 1")

    assert paths(desk) == ["/", "/Audit", "/Shop", "/Shop/财务", "/Shop/Nightly"]
    assert desk.json("folders")["folders"][2]["description"] == "The shop"


@pytest.mark.parametrize(
    ("line", "error", "message"),
    [
        ("move a a/b/new/a", DefinitionError, "cannot go inside itself"),
        ("move a/b c", Conflict, 'already has a folder "c"'),
        ("move a " + "deep/" * 19 + "a", DefinitionError, "at most 20 deep"),
        ("move a /", DefinitionError, "whole new path"),
        ("set " + "deep/" * 21, DefinitionError, "at most 20 deep"),
        ("set " + "x" * 129, DefinitionError, "up to 128"),
        ("delete /", DefinitionError, "the top folder"),
    ],
)
def test_a_tree_stays_a_tree(desk, line, error, message):
    desk("folders set a/b")
    desk("folders set c")

    with pytest.raises(error, match=message):
        desk(f"folders {line}")

    assert paths(desk) == ["/", "/a", "/a/b", "/c"]


def test_resources_keep_their_order_and_a_file_does_not_move_them(desk, task):
    files = "---\n".join(task("x", name=name) for name in "cab")
    desk.apply(files, "--folder Sales")

    desk("resources move b Sales --position 1")
    desk("resources move db Sales --position 3")
    desk("resources move c Sales/Old")
    desk.apply(files, "--folder Elsewhere")

    assert desk.listed() == ["/Sales/b", "/Sales/db", "/Sales/a", "/Sales/Old/c"]


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ("--kind connection", ["db"]),
        ("--folder Sales", ["Daily_100", "totals"]),
        ("--search 'ÜBER daily'", ["Daily_100"]),
        ("--search 订单", ["totals"]),
        ("--search %", ["totals"]),
        ("--search _", ["Daily_100"]),
        ("--recent --limit 2", ["totals", "Daily_100"]),
        ("--mine", ["totals"]),
    ],
)
def test_a_list_can_be_narrowed(desk, task, options, names):
    desk.apply(task("x", name="Daily_100", more="description: Übersicht"), "--folder Sales")
    desk.be("bo")
    desk.apply(task("x", name="totals", more="description: 5% 的订单"), "--folder Sales/Nightly")

    assert [resource["name"] for resource in desk.json(f"resources {options}")["resources"]] == names


def test_the_audit_log_says_who_did_what(desk, task):
    desk.apply(task("one"), "--deploy -m first")
    desk.be("bo")
    desk.edit("task", task("two"))
    for line in (
        "publish task --deploy",
        "rollback task",
        "offline task",
        "move task Old",
        "rename task job",
        "delete job",
    ):
        desk(f"resources {line}")
    desk("bin restore job")

    entries = desk.json("audit job")["entries"]

    assert [f"{e['actor'][:3].strip()} {e['action']} {e['name']}" for e in reversed(entries)] == [
        *(f"ada {action} task" for action in ("create", "publish", "deploy")),
        *(
            f"bo {action} task"
            for action in ("edit", "publish", "deploy", "roll back", "take offline", "move")
        ),
        *(f"bo {action} job" for action in ("rename", "delete", "restore")),
    ]
    assert desk("audit --actor caf\udce9") == "nothing has been changed"
    assert entries[-2]["detail"] == "version 1: first"
    assert {entry["name"] for entry in desk.json("audit --actor 'ada (local)'")["entries"]} == {"db", "task"}


def test_any_text_is_stored_and_none_steers_the_terminal(desk, task):
    desk.apply(task("one", more=r'description: "a\0b\e[2J"'), "--deploy -m 'x\x1b[2Jy\udcff'")
    desk("folders set Sales --description 'x\x1b[2Jy'")

    assert desk.json("resources show task")["document"]["description"] == "a\0b\x1b[2J"
    for line in ("resources show task", "resources history task", "audit", "folders"):
        assert "[2J" in desk(line)
        assert "\x1b" not in desk(line)
