import pytest

from headwater.spec.definitions import KINDS
from scripts.servers import PASSWORD
from tests.databases import on

REMOTE = "kind: connection\nname: {}\ntype: postgresql\nhost: db.invalid\n"
SSH = "kind: connection\nname: {}\ntype: ssh\nhost: gate.invalid\nuser: me\n"


@pytest.fixture
def teams(store, admin, sqlite, db, task):
    admin.apply(db(sqlite), folder="Shared/Connections")
    for folder, name in (("Sales/Nightly", "orders"), ("Sales", "leads"), ("Payroll", "salaries")):
        admin.apply(task(name), folder=folder)
        admin("POST /runs", ref=name)


def paths(caller, **options):
    return [folder["path"] for folder in caller("GET /folders", below=True, **options)["items"]]


def test_a_grant_covers_a_folder_and_all_below_it_and_hides_the_rest(teams, admin):
    ada = admin.user("ada", view="/Sales/Nightly")

    assert paths(ada) == ["/Sales", "/Sales/Nightly"]
    for options in ({}, {"recent": True}, {"search": "s"}, {"folder": "Sales"}):
        assert ada.names("GET /resources", **options) == ["orders"]
    assert ada.names("GET /runs") == ["orders"]
    assert ada("GET /overview") == {
        "resources": dict.fromkeys(KINDS, 0) | {"workflow": 1},
        "runs": {"QUEUING": 1},
    }
    assert ada.refused(f"GET /runs/{admin('GET /runs/latest')['run_id']}").startswith("not_found")

    admin.grant("ada", "/Sales", "run")
    admin.grant("ada", "db", "view")

    assert paths(ada) == ["/Shared", "/Shared/Connections", "/Sales", "/Sales/Nightly"]
    assert {r["name"]: r["may"] for r in ada("GET /resources")["items"]} == {
        "db": ["view"],
        "leads": ["view", "run"],
        "orders": ["view", "run"],
    }


def test_what_is_hidden_is_answered_as_what_does_not_exist(teams, admin):
    ada = admin.user("ada", edit="/Sales", manage="db")
    admin("POST /bin", refs=["leads"])
    admin("POST /resources/orders/move", folder="Payroll")

    for name in ("salaries", "salarie"):
        assert (
            ada.refused(f"GET /resources/workflow:{name}")
            == f'not_found: no workflow "{name}" that you may view.'
        )
    for path in ("Payroll", "Payrol"):
        assert (
            ada.refused("GET /folder", path=path)
            == f'not_found: no folder "{path}" in /. Choose from: Shared, Sales.'
        )
    assert ada("GET /resources/db/used-by") == {"resources": [], "hidden": 2}
    assert ada.refused("POST /bin", refs=["db"]) == "in_use: connection/db is used by 2 that you may not view"
    assert ada.refused("GET /audit", ref="salaries").startswith("not_found")
    assert ada.names("GET /bin") == ["leads"]


def test_a_role_gives_its_grants_until_it_or_they_are_taken_away(teams, admin):
    admin("PUT /roles/Sales")
    admin("PUT /grants", role="sales", folder="/Sales", actions=["edit"])
    ada = admin.user("ada", "sales")
    assert ada("GET /resources/leads")["resource"]["may"] == ["view", "edit"]

    admin("PATCH /users/ada", roles=[])
    assert ada.names("GET /resources") == []

    admin("PATCH /users/ada", roles=["sales"])
    admin("PUT /grants", role="sales", folder="/Sales", actions=[])
    assert ada.names("GET /resources") == []


def test_grants_follow_a_folder_and_a_connection_through_new_names(teams, admin):
    ada = admin.user("ada", view=["/Sales", "db"])

    admin("POST /folder/move", path="Sales", new_path="Old/Trade")
    admin("POST /folder/move", path="Payroll", new_path="Sales")
    admin("POST /resources/db/rename", name="store")

    assert ada.names("GET /resources") == ["store", "leads", "orders"]
    assert [(g["folder"], g["connection"]) for g in admin("GET /grants", user="ada")["items"]] == [
        ("/Old/Trade", None),
        (None, "store"),
    ]


def test_who_manages_a_place_grants_there_and_nowhere_else(teams, admin):
    ada, bo = admin.user("ada", manage="/Sales"), admin.user("bo")

    ada.grant("bo", "/Sales/Nightly", "run")

    assert bo.names("GET /resources") == ["orders"]
    assert ada("GET /grantees", folder="Sales")["users"] == ["ada", "admin", "bo"]
    assert ada.refused("PUT /grants", user="ada", folder="/", actions=["view"]).startswith("forbidden")
    assert ada.refused("PUT /grants", user="ada", connection="*", actions=["view"]).startswith("forbidden")
    assert bo.refused("PUT /grants", user="bo", folder="/Sales/Nightly", actions=["edit"]).startswith(
        "forbidden"
    )
    assert (
        ada.refused("DELETE /folder", path="Sales", recursive=True)
        == "forbidden: you have no grant to edit the folder /"
    )
    assert admin("GET /audit", by="ada")["items"][0]["detail"] == "user bo: view, run"


def test_nothing_is_made_moved_or_replaced_outside_one_s_folders(teams, admin, task):
    ada = admin.user("ada", edit="/Sales", run="db")

    for route, arguments in {
        "POST /resources": {"definition": {"yaml": task("new")}, "folder": "Payroll/Mine"},
        "POST /resources/leads/move": {"folder": "Payroll"},
        "POST /resources/leads/copy": {"name": "new", "folder": "Elsewhere"},
        "POST /apply": {"definitions": [{"yaml": task("salaries", sql="SELECT 2")}], "force": True},
    }.items():
        assert ada.refused(route, **arguments).startswith("forbidden")
    assert ada.refused("POST /runs", ref="leads") == 'forbidden: you have no grant to run workflow "leads"'
    assert ada("POST /resources/leads/copy", name="new")["folder"] == "/Sales"


def test_reading_a_connection_takes_view_and_writing_takes_run(admin, sqlite, db):
    admin.apply(f"{db(sqlite)}---\n{db(sqlite, 'out')}")
    ada = admin.user("ada", "developer", view=["db", "out"])
    step = "{name: a, type: copy, source: {connection: db, table: t}, target: {connection: out, table: u}}"
    ada.apply(f"{{kind: workflow, name: w, steps: [{step}]}}", deploy=False)

    for route, arguments in (("POST /resources/w/publish", {}), ("POST /runs", {"ref": "w", "draft": True})):
        assert ada.refused(route, **arguments).endswith(': step a: you have no grant to run connection "out"')

    admin.grant("ada", "out", "run")
    assert ada("POST /resources/w/publish", deploy=True)["deployed_by"] == "ada"
    assert ada("POST /runs", ref="w")["status"] == "QUEUING"


def test_a_draft_is_run_only_by_who_may_edit_it(teams, admin):
    operator = admin.user("op", run=["/", "db"])

    assert operator("POST /runs", ref="leads")["version"] == 1
    assert operator.refused("POST /runs", ref="leads", draft=True).startswith("forbidden")


def test_who_makes_a_connection_manages_it_and_others_do_not_see_it(admin):
    ada, bo, cy = admin.user("ada", "developer"), admin.user("bo", "developer"), admin.user("cy", edit="/")

    ada.apply(REMOTE.format("shop"))

    assert ada("GET /resources/shop")["resource"]["may"] == ["view", "edit", "run", "manage"]
    assert bo.names("GET /resources") == []
    for route, arguments in (
        ("POST /resources", {"definition": {"yaml": REMOTE.format("a")}}),
        ("POST /definitions/test", {"definition": {"yaml": REMOTE.format("a")}}),
    ):
        assert (
            cy.refused(route, **arguments) == 'forbidden: making a connection takes the permission "connect"'
        )


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ("url: 'sqlite:///headwater.db'", "path"),
        ("type: duckdb, path: a.duckdb", "path"),
        ("type: files, root: .", "root"),
        ("type: postgresql, host: ./socket", "host"),
        ("type: postgresql, host: 'a.invalid,'", "host"),
        ("type: postgresql, host: ''", "host"),
        ("type: postgresql, host: a.invalid, tls_ca: secret.key", "tls_ca"),
        ("type: postgresql, host: a.invalid, options: {passfile: a}", "options"),
        ("type: postgresql, host: a.invalid, options: {hostaddr: a.invalid}", "options"),
        ("type: mysql, host: a.invalid, options: {unix_socket: a}", "options"),
        ("type: ssh, host: a.invalid, user: a, key_file: key", "key_file"),
    ],
)
def test_reaching_the_server_s_own_machine_takes_a_permission(admin, task, fields, field):
    ada = admin.user("ada", "developer")
    ada.apply(REMOTE.format("mine"))
    revision = ada("GET /resources/mine")["resource"]["revision"]
    mine, new = ({"yaml": f"{{kind: connection, name: {name}, {fields}}}"} for name in ("mine", "new"))

    for route, arguments in [
        ("POST /resources", {"definition": new}),
        ("PUT /resources/mine/draft", {"definition": mine, "revision": revision}),
        ("POST /apply", {"definitions": [mine]}),
        ("POST /definitions/test", {"definition": new}),
        ("POST /definitions/test", {"definition": mine, "editing": "mine"}),
        ("POST /runs", {"definitions": [new, {"yaml": task(connection="new")}]}),
    ]:
        assert f'own machine by its {field}, which takes the permission "local"' in ada.refused(
            route, **arguments
        )
    assert ada("POST /definitions/check", definition=new)["document"] is None

    admin("PUT /roles/developer", permissions=["connect", "local"])
    assert ada("POST /resources", definition=new)["name"] == "new"


def test_a_copy_on_a_server_reaches_none_of_its_files(admin, sqlite, db):
    admin.apply(db(sqlite))
    ada = admin.user("ada", "developer", run="db")

    assert "and not a file" in ada.refused(
        "POST /copies", source="./secret.key", target="db", options={"format": "csv"}
    )
    assert '"local"' in ada.refused("POST /copies", source=sqlite.url, target="db", options={"table": "t"})


def test_a_tunnel_is_used_only_by_who_may_run_it_and_its_name_cannot_be_taken(admin):
    admin.apply(f"{SSH.format('gate')}---\n{REMOTE.format('shop')}tunnel: gate\n")
    ada = admin.user("ada", "developer", view="gate")
    mine = {"yaml": REMOTE.format("mine") + "tunnel: gate"}

    for route in ("POST /resources", "POST /definitions/test"):
        assert 'no grant to run connection "gate"' in ada.refused(route, definition=mine)

    admin("POST /bin", refs=["gate"], force=True)
    assert 'still uses the name "gate"' in ada.refused(
        "POST /resources", definition={"yaml": SSH.format("gate")}
    )


@on("postgresql")
def test_no_connection_signs_in_with_the_server_s_own_password(admin, database, file, monkeypatch):
    url = database.url.replace(f":{PASSWORD}", "")
    (passfile := file("pgpass", f"*:*:*:*:{PASSWORD}")).chmod(0o600)
    monkeypatch.setenv("PGPASSFILE", str(passfile))
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    ada, definition = (
        admin.user("ada", "developer"),
        {"yaml": f"{{kind: connection, name: db, url: '{url}'}}"},
    )
    ada("POST /resources", definition=definition)

    for tested in (ada("POST /connections/db/test"), ada("POST /definitions/test", definition=definition)):
        assert "no password supplied" in tested["message"]


def test_the_last_administrator_stays(admin):
    for route, arguments in (
        ("DELETE /users/admin", {}),
        ("PATCH /users/admin", {"disabled": True}),
        ("PATCH /users/admin", {"roles": ["viewer"]}),
    ):
        assert (
            admin.refused(route, **arguments)
            == "conflict: that would leave no administrator; make another first"
        )
    assert admin.refused("PUT /roles/administrator", permissions=[]).startswith("conflict")

    admin("PUT /roles/ops", permissions=["admin"])
    ada = admin.user("ada", "ops")
    ada("DELETE /users/admin")

    assert ada.refused("DELETE /roles/ops").startswith("conflict")


def test_a_new_user_gets_nothing_of_an_earlier_one_with_the_same_name(store, admin, sqlite, db):
    admin.apply(db(sqlite))
    former = admin.user("ada", run="db")
    former("POST /copies", source="db", target="db", options={"table": "t", "to": "u"})
    former("POST /connections/db/sql", sql="SELECT 1")
    admin("DELETE /users/ada")

    ada = admin.user("ada")

    assert (ada.names("GET /runs"), ada.names("GET /audit", by="ada")) == ([], [])
    assert admin("GET /runs/latest")["started_by"] == "ada (deleted)"
    assert admin.names("GET /audit", by="ada") == ["db"]


def test_a_viewer_is_told_what_is_invalid_and_not_what_it_may_not_run(admin, sqlite, db):
    steps = "[{name: a, type: sql, connection: db, sql: SELECT 1}, {name: b, type: call, workflow: gone}]"
    admin.apply(db(sqlite))
    admin("POST /resources", definition={"yaml": f"{{kind: workflow, name: w, steps: {steps}}}"})

    found = admin.user("viewer", view=["/", "db"])("GET /validity")["items"]

    assert [(one["resource"]["name"], one["draft"]) for one in found] == [
        ("db", []),
        ("w", ['no task "gone" that you may view. Choose from: w.']),
    ]
