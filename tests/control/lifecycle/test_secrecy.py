import pytest

from headwater import Conflict
from headwater.control.access.actors import local_actor
from headwater.control.lifecycle.in_force import find_connection
from headwater.control.workspace import open_workspace

SHOP = "{kind: connection, name: shop, type: mysql, host: %s}"


def password_of(name):
    with open_workspace() as workspace:
        return find_connection(workspace, local_actor(), name).secrets().get("password")


def test_a_password_outlasts_edits_and_rollbacks_and_is_never_shown_or_copied(desk, store):
    desk.apply(SHOP % "one, password: first-secret", "--deploy")
    desk.edit("shop", SHOP % "one, database: a, password: second-secret")
    desk.edit("shop", SHOP % "one, database: b, port: 3306")
    desk("resources publish shop --deploy")
    assert password_of("shop") == "second-secret"
    desk("resources rollback shop")
    desk("resources rename shop mart")
    desk("resources copy mart twin")

    assert (password_of("mart"), password_of("twin")) == ("second-secret", None)
    assert desk.json("resources show mart")["secrets"] == ["password"]
    lines = ["resources show mart", "resources show mart --version 1 --json", "audit", "resources --json"]
    seen = [*map(desk, lines), desk("resources diff mart 1 2", status=1), *map(store.rows, store.tables())]
    assert "-secret" not in repr(seen)


@pytest.mark.parametrize("other", ["two", "one, port: 1", "one, user: root"])
def test_a_password_goes_only_to_the_server_and_user_that_it_came_with(desk, other):
    desk.apply(SHOP % "one, password: for-one", "--deploy")
    desk.edit("shop", SHOP % other)
    desk("resources publish shop --deploy")
    assert (password_of("shop"), desk.json("resources show shop")["secrets"]) == (None, [])

    desk.apply(SHOP % f"{other}, password: for-other")
    assert password_of("shop") == "for-other"

    desk("resources rollback shop")
    assert password_of("shop") == "for-one"


def test_a_draft_of_another_type_neither_takes_the_password_nor_erases_it(desk):
    desk.apply(SHOP % "one, password: kept", "--deploy")

    desk.apply("{kind: connection, name: shop, url: 'sqlite:///dev.db'}")

    assert password_of("shop") == "kept"
    desk("resources publish shop --deploy")
    assert password_of("shop") is None


def test_a_new_password_is_an_edit_that_cannot_be_lost(desk):
    desk.apply(SHOP % "one, password: old", "--deploy")
    seen = desk.json("resources show shop")["revision"]
    desk.edit("shop", SHOP % "one, password: rotated", seen)

    with pytest.raises(Conflict, match="it is now at revision"):
        desk.edit("shop", SHOP % "one, password: rival", seen)
    for stale in ("one, password: old", "one"):
        with pytest.raises(Conflict, match="password of connection/shop was changed in an edit"):
            desk.apply(SHOP % stale)

    for password in ("rotated", "next"):
        desk.apply(SHOP % f"one, password: {password}")
    assert password_of("shop") == "next"


@pytest.mark.parametrize("name", ["shop", "another"])
def test_someone_without_the_key_locks_nobody_out(desk, home, name):
    desk.apply(SHOP % "one, password: first")
    (home / "secret.key").rename(home / "away")

    with pytest.raises(Conflict, match="encrypted with another key"):
        desk.apply(SHOP.replace("shop", name) % "one, password: second")

    assert not (home / "secret.key").exists()
    (home / "away").rename(home / "secret.key")
    assert password_of("shop") == "first"
