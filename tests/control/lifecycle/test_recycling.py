import pytest

from headwater import Conflict, DefinitionError


def test_what_is_in_use_is_deleted_only_by_force_or_with_its_users(desk, task):
    desk.apply(task("one"), "--deploy")
    desk.edit("task", task("one", connection="another"))
    desk.apply(task("two", name="sketch"))

    with pytest.raises(
        Conflict, match=r"used by workflow/sketch \(in its draft\), workflow/task \(deployed\)"
    ):
        desk("resources delete db")
    with pytest.raises(Conflict, match=r"used by workflow/task \(deployed\);"):
        desk("resources delete db sketch")

    assert desk("bin") == "the recycle bin is empty"
    desk("resources delete db --force")
    with pytest.raises(DefinitionError, match='the connection "db" is in the recycle bin'):
        desk("run task")


def test_an_old_version_holds_nothing_but_is_not_deployed_without_it(desk, task):
    desk.apply(
        "{kind: connection, name: old, url: 'sqlite:///old.db'}\n---\n" + task("one", connection="old"),
        "--deploy",
    )
    desk.apply(task("two"), "--deploy")

    desk("resources delete old")

    with pytest.raises(DefinitionError, match='"old" is in the recycle bin'):
        desk("resources rollback task")


def test_a_restored_resource_is_whole_in_its_old_folder_and_offline(desk, task, run):
    for mark in ("one", "two"):
        desk.apply(task(mark), "--deploy --folder Sales/Nightly")
    desk("resources delete task")
    desk("folders move Sales Shop")
    assert (desk.listed(), desk.listed("bin")) == (["/db"], ["/Shop/Nightly/task"])

    assert desk("bin restore task") == "workflow/task: offline, version 2 is the latest"

    assert (desk.listed(), desk.listed("bin")) == (["/db", "/Shop/Nightly/task"], [])
    desk("resources deploy task --version 1")
    assert run() == "one"


def test_a_folder_that_is_gone_is_made_again(desk, task):
    desk.apply(task("one"), "--folder Sales/Nightly")
    with pytest.raises(Conflict, match="/Sales is not empty"):
        desk("folders delete Sales")
    desk("folders delete Sales --recursive")
    assert [folder["path"] for folder in desk.json("folders")["folders"]] == ["/"]

    desk("bin restore task")

    assert desk.listed() == ["/db", "/Sales/Nightly/task"]


def test_a_folder_is_not_deleted_with_what_others_use(desk, task):
    desk.apply(task("one"))
    desk("resources move db Connections")

    with pytest.raises(Conflict, match="connection/db is used by workflow/task"):
        desk("folders delete Connections --recursive")
    desk("resources move task Connections/Tasks")
    desk("folders delete Connections --recursive")

    assert sorted(desk.listed("bin")) == ["/Connections/Tasks/task", "/Connections/db"]


def test_a_deleted_name_is_free_and_each_of_its_owners_can_come_back(desk, task):
    for mark in ("one", "two"):
        desk.apply(task(mark))
        desk("resources delete task")
    desk.apply(task("three"))
    newer, older = (resource["id"][:8] for resource in desk.json("bin")["resources"])

    with pytest.raises(DefinitionError, match=f"newest first: {newer}, {older}"):
        desk("bin restore task")
    with pytest.raises(Conflict, match="--as another name"):
        desk(f"bin restore {older}")
    desk(f"bin restore {older} --as first")

    assert "'one'" in desk("resources show first")
    assert "'three'" in desk("resources show task")


def test_a_purge_leaves_only_the_runs_and_the_audit_log(desk, task, run, store):
    desk.apply(task("one") + "---\n{kind: connection, name: shop, type: mysql, password: p}", "--deploy")
    run()
    desk("resources delete db task shop")

    assert desk("bin purge task") == "workflow/task: deleted for good"
    desk("bin purge --all")

    assert [store.rows(table) for table in ("resources", "versions", "secrets", "uses")] == [[]] * 4
    assert desk.json("runs show")["name"] == "task"
    assert [entry["action"] for entry in desk.json("audit task")["entries"][:2]] == ["purge", "delete"]
