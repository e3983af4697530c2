import pytest

import headwater
from headwater.control.access import grants, users
from headwater.control.access.actors import Actor
from headwater.control.bundles.exporting import preview_export
from headwater.control.lifecycle import drafts, organising, recycling
from headwater.errors import Conflict, DefinitionError, Forbidden, NotFound
from headwater.store import users as stored_users
from tests.bundles.samples import caller, planned, server, several, states, task

FETCH = """\
kind: workflow
name: fetch
steps:{first}
  - name: pull
    type: copy
    source: {{connection: {service}, path: rows, http: {{headers: {{X-Token: {token}, Accept: text/csv}}}}}}
    target: {{connection: db, table: t}}
"""


def user(site, *roles, **given):
    """Grants are given as `edit="/Folder"` or `run="connection"`."""
    site(users.create_user, "ada", roles=roles)
    for action, place in given.items():
        site(grants.set_grant, [action], user="ada", **{"folder" if place[0] == "/" else "connection": place})
    with site.workspace.store.reading() as store:
        found = next(own for own in stored_users.listed(store) if own.name == "ada")
    return type(site)(site.workspace, Actor("ada", found.id))


def test_a_connection_here_is_never_pointed_at_the_bundle_s_host_unless_it_is_named(test, prod):
    test.apply(several(server(), task()))
    prod.apply(server(host="prod.invalid", more="password: prod-secret"))

    done = prod.take(test.export(), on_conflict="overwrite")

    assert states(done) == {"db": "kept other_address", "load": "new"}
    assert (prod.show("db").document["host"], prod.secrets("db")) == (
        "prod.invalid",
        {"password": "prod-secret"},
    )

    done = prod.take(test.export(), overwrite=["db"])

    assert planned(done, "db").needs_secrets == ["password"]
    assert (prod.show("db").document["host"], prod.secrets("db")) == ("test.invalid", {})
    prod(drafts.revert, "db", 1)
    assert prod.secrets("db") == {"password": "prod-secret"}


def test_an_imported_connection_follows_harmless_changes_and_keeps_its_secret(test, prod):
    test.apply(server())
    assert planned(prod.take(test.export()), "db").address == "postgresql://test.invalid"
    prod.apply(server(more="password: prod-secret"))

    test.apply(server(more="password: test-secret\nmax_runs: 2"))
    assert states(prod.take(test.export())) == {"db": "changed"}
    test.apply(server(more="password: test-secret\nmax_runs: 2\ntls: 'off'"))
    assert states(prod.take(test.export())) == {"db": "kept other_address"}

    assert prod.show("db", "deployed").yaml.endswith("user: etl\n")
    assert (prod.show("db").document["max_runs"], prod.secrets("db")) == (2, {"password": "prod-secret"})


@pytest.mark.long
def test_a_mail_server_that_has_moved_is_a_conflict(test, prod):
    mail = (
        "{{kind: channel, name: mail, type: mail, host: {}, sender: hw@example.org, user: hw, password: {}}}"
    )
    test.apply(mail.format("a.invalid", "test-secret"))
    prod.take(test.export())
    prod.apply(mail.format("a.invalid", "prod-secret"))
    test.apply(mail.format("b.invalid", "test-secret"))

    assert states(prod.plan(test.export())) == {"mail": "conflict other_address"}
    assert planned(prod.take(test.export(), overwrite=["mail"]), "mail").release == "needs_secret"
    assert (prod.show("mail", "deployed").document["host"], prod.secrets("mail")) == ("a.invalid", {})


@pytest.mark.long
def test_a_mapped_connection_leaves_its_tunnel_behind_and_is_missed_when_it_is_deleted(test, prod):
    test.apply(
        several(
            "{kind: connection, name: gate, type: ssh, host: h.invalid, user: u}\n",
            server(more="tunnel: gate"),
            task(),
        )
    )
    prod.apply(server("live", "prod.invalid"))

    assert states(prod.take(test.export(), maps=["db=live"])) == {
        "gate": "skipped",
        "db": "mapped",
        "load": "new",
    }

    prod(recycling.delete_resources, ["live"], force=True)
    with pytest.raises(Conflict, match="connection/db: the one that it was mapped to is in the recycle bin"):
        prod.take(test.export(), overwrite=["load"])


def test_a_secret_in_a_header_stays_behind_and_the_one_here_is_kept_for_its_own_host(test, prod):
    services = [
        f"{{kind: connection, name: {name}, url: 'https://{name}.invalid'}}\n" for name in ("crm", "erp")
    ]
    test.apply(several(server(), *services, FETCH.format(first="", service="crm", token="test-token")))
    assert b"test-token" not in test.export()
    first = planned(prod.take(test.export()), "fetch")
    assert (first.release, first.needs_secrets) == (
        "needs_secret",
        ["steps.pull.source.http.headers.X-Token"],
    )
    prod.apply(FETCH.format(first="", service="crm", token="prod-token"))

    wait = "\n  - {name: wait, type: noop}"
    test.apply(FETCH.format(first=wait, service="crm", token="test-token"))
    assert "prod-token" not in repr(prod.plan(test.export()))
    prod.take(test.export())
    assert prod.show("fetch", "deployed").yaml == FETCH.format(first=wait, service="crm", token="prod-token")

    test.apply(FETCH.format(first=wait, service="erp", token="test-token"))
    assert planned(prod.take(test.export()), "fetch").release == "needs_secret"
    assert "prod-token" not in prod.show("fetch").yaml


def test_an_export_holds_only_what_its_maker_may_view(test, prod):
    test.apply(several(server(), task("private", "SELECT 'salaries'")), folder="Company/Payroll")
    test.apply(several(task(), caller("all", "private")), folder="Company/Sales")
    test(organising.set_folder, "Company", "salaries")
    ada = user(test, view="/Company/Sales")

    bundle = ada.export()

    assert [word for word in (b"salaries", b"Payroll", b"test.invalid") if word in bundle] == []
    assert [(own.name, own.cause) for own in ada(preview_export).left_out] == [
        ("db", "missing"),
        ("private", "missing"),
    ]
    with pytest.raises(NotFound, match='no resource "private" that you may view'):
        ada.export("private")
    assert states(prod.plan(bundle)) == {"load": "new", "all": "new", "db": "missing"}
    prod.apply(server("live"))
    assert states(prod.take(bundle, maps=["db=live"], keep=["all"])) == {
        "load": "new",
        "all": "skipped",
        "db": "mapped",
    }


def test_an_import_takes_the_grants_that_the_edits_would(test, prod):
    test.apply(server())
    test.apply(
        several(task(), "{kind: workflow, name: shell, steps: [{name: a, type: shell, script: id}]}"),
        folder="Sales",
    )
    test.apply(task("other"), folder="Payroll")
    prod.apply(several(server("live", "prod.invalid"), server("hidden")))
    prod(organising.set_folder, "Sales")
    ada = user(prod, edit="/Sales", view="live")
    before = prod.contents()

    problems = {own.name: own.problem for own in ada.plan(test.export()).resources if own.problem}
    with pytest.raises(Forbidden, match='you have no grant to run connection "live"'):
        ada.take(test.export("load"), maps=["db=live"])
    with pytest.raises(NotFound, match='no connection "hidden" that you may view'):
        ada.take(test.export("load"), maps=["db=hidden"])

    assert problems.keys() == {"db", "shell", "other"}
    assert problems["other"] == "you have no grant to edit the folder /Payroll"
    assert 'the permission "local"' in problems["shell"]
    assert prod.contents() == before
    prod(grants.set_grant, ["run"], user="ada", connection="live")
    ada.take(test.export("load"), maps=["db=live"])
    assert prod.show("load").resource.deployed_by == "ada"


@pytest.mark.long
def test_nobody_learns_of_or_redirects_what_is_not_theirs(test, prod):
    test.apply(several(server(), task(), task("mine")), folder="Sales")
    prod.apply(several(server("live", "prod.invalid"), server("hers", "ada.invalid")))
    prod.take(test.export("load"), maps=["db=live"])
    prod(drafts.rename, "load", "salaries")
    prod(drafts.move, "salaries", "Payroll")
    ada = user(prod, edit="/Sales", run="hers")

    plan = ada.plan(test.export())
    ada.take(test.export("mine"), maps=["db=hers"])

    assert planned(plan, "load").problem == "it is here already, and you have no grant to view it"
    assert [word for word in ("salaries", "Payroll", "live") if word in repr(plan)] == []
    assert planned(prod.plan(test.export()), "db").name_here == "live"


REPORT = """\
kind: workflow
name: report
steps:
  - name: tasks
    type: copy
    source: {connection: finedb, query: SELECT name FROM fdl_work_info}
    target: {connection: db, table: tasks}
"""


def test_a_report_on_finedb_reads_the_workspace_that_it_is_in(test, prod, sqlite):
    test.apply(several(server(), REPORT, task("only_there")))
    prod.apply(f"kind: connection\nname: live\nurl: {sqlite.url}")

    done = prod.take(test.export("report"), maps=["db=live"])
    headwater.run("report")

    assert test(preview_export, ["report"]).left_out == []
    assert states(done) == {"db": "mapped", "report": "new"}
    assert (sqlite.rows("tasks"), prod.listed()) == ([("report",)], ["/live", "/report"])
    assert not prod.plan(test.export("report"), deploy=True).has_changes
    with pytest.raises(DefinitionError, match="every workspace has its own, so it is in no bundle"):
        test.export("finedb")


@pytest.mark.long
def test_no_import_gets_round_the_grant_on_finedb(test, prod):
    test.apply(several(server(), REPORT), folder="Sales")
    prod.apply(server("live"))
    prod(organising.set_folder, "Sales")
    ada, bundle = user(prod, edit="/Sales", run="live"), test.export()
    before = prod.contents()

    with pytest.raises(Conflict, match='no connection "finedb" that you may view'):
        ada.take(bundle, maps=["db=live"])
    with pytest.raises(NotFound, match='no connection "finedb" that you may view'):
        ada.take(bundle, maps=["db=finedb"])
    with pytest.raises(DefinitionError, match='built in and read-only, and cannot stand in for "db"'):
        prod.take(bundle, maps=["db=finedb"])
    with pytest.raises(DefinitionError, match="takes no map"):
        prod.take(bundle, maps=["finedb=live"])

    assert prod.contents() == before
    prod(grants.set_grant, ["view"], user="ada", connection="finedb")
    assert planned(ada.take(bundle, maps=["db=live"]), "report").release == "deploy"
