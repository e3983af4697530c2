import httpx
import pytest
from playwright.sync_api import expect

from tests.serving import ADMIN_PASSWORD, Caller

TASK = "kind: workflow\nname: task\nsteps: [{name: one, type: sql, connection: db, sql: SELECT 1}]\n"


@pytest.mark.long
def test_an_administrator_lets_in_a_reader_who_is_offered_only_what_works(served, open_tab, sqlite):
    sqlite.execute("CREATE TABLE prices (id INT)")
    served.admin.apply(f"kind: connection\nname: db\nurl: {sqlite.url}\n")
    served.admin.apply(TASK, folder="Sales")
    served.admin("PUT /folder", path="Payroll")
    tab = open_tab(served, "admin")
    tab.press("New user")
    tab.fill({"User name": "ada"}, tab.dialog)
    tab.confirm("Create")
    password = tab.dialog.locator("samp").inner_text()
    tab.confirm("Done")
    tab.follow("Grants")
    tab.press("New grant")
    tab.choose("User or role", "ada", tab.dialog)
    tab.dialog.get_by_role("combobox", name="Folder").fill("/Sal")
    tab.page.get_by_title("/Sales").click()
    tab.confirm("Save")
    tab.page.goto("develop/connection/db")
    tab.act_on("db", "Share")
    tab.press("New grant", tab.dialog)
    tab.choose("User or role", "ada", tab.dialog)
    tab.confirm("Save")
    expect(tab.row("ada")).to_contain_text("View")

    ada = open_tab(served, "develop/workflow/task", user="ada", password=password)

    expect(ada.page.get_by_role("navigation", name="Sections").get_by_role("link")).to_have_text(
        ["Overview", "Develop", "Pipelines", "Lineage", "Quality", "Services", "Databases", "Operations"]
    )
    expect(ada.page.get_by_role("navigation", name="Folders").get_by_role("link")).to_have_text(
        ["Workspace", "Sales", "task", "db", "Validate all", "Recycle bin"]
    )
    ada.select("one")
    expect(ada.field("Description").first).to_be_disabled()
    expect(ada.page.get_by_role("toolbar")).to_have_count(0)
    for name in ("Run", "Save draft", "Publish"):
        expect(ada.button(name)).to_have_count(0)
    ada.press("Actions for task")
    expect(ada.page.get_by_role("menuitem")).to_have_text(["Download YAML", "Export"])
    ada.page.goto("databases/db")
    ada.shows("Read-only")
    ada.query("DELETE FROM prices")
    ada.shows("Failed")
    expect(ada.page.get_by_role("link", name="New table")).to_have_count(0)
    expect(ada.button("Save as script")).to_have_count(0)
    ada.page.goto("admin/users")
    ada.shows("Only administrators")

    served.admin("PUT /grants", user="ada", folder="Payroll", actions=["edit"])
    ada.page.goto("databases/db")
    ada.press("Save as script")
    ada.shows("/Payroll", ada.dialog)


@pytest.mark.long
def test_a_role_is_made_and_a_user_is_given_it_disabled_and_deleted(served, open_tab):
    admin = served.admin
    admin("POST /users", name="ada")
    tab = open_tab(served, "admin/roles")
    tab.press("New role")
    tab.fill({"Name": "Viewer"}, tab.dialog)
    tab.press("Create")
    tab.shows("This name is taken.")
    tab.fill({"Name": "analyst"})
    tab.dialog.get_by_label("Make connections").check()
    tab.confirm("Create")

    tab.follow("Users")
    tab.act_on("ada", "Edit")
    tab.field("Roles", tab.dialog).fill("analyst")
    tab.page.keyboard.press("Enter")
    tab.field("Full name").click()
    tab.field("Disabled").check()
    tab.confirm("Save")

    ada = next(user for user in admin("GET /users")["items"] if user["name"] == "ada")
    assert (ada["roles"], ada["disabled"]) == (["analyst"], True)
    assert {role["name"]: role["permissions"] for role in admin("GET /roles")["items"]}["analyst"] == [
        "connect"
    ]
    tab.act_on("ada", "Delete")
    tab.confirm("Delete")
    assert admin.names("GET /users") == ["admin"]


def test_a_token_is_shown_once_and_revoked(served, open_tab):
    tab = open_tab(served, "account/tokens")
    tab.press("New token")
    tab.fill({"Name": "nightly"}, tab.dialog)
    tab.confirm("Create")
    program = Caller(httpx.Client(base_url=served.url), tab.dialog.locator("samp").inner_text())
    tab.confirm("Done")

    assert program.names("GET /users") == ["admin"]
    assert program.token not in tab.page.content()
    tab.press("Revoke", tab.row("nightly"))
    tab.confirm("Revoke")
    assert program.refused("GET /users").startswith("unauthenticated")


@pytest.mark.long
def test_a_password_is_changed_and_signing_out_leaves_nothing_in_the_tab(served, open_tab, sqlite):
    served.admin.apply(f"kind: connection\nname: db\nurl: {sqlite.url}\n")
    tab = open_tab(served, "databases/db")
    tab.write("SQL", "SELECT 'private'")
    tab.pick("Signed in as admin", "Account")
    tab.press("Change password")
    tab.fill(
        {"Current password": ADMIN_PASSWORD, "New password": "a new password", "Once more": "another"},
        tab.dialog,
    )
    tab.shows("The two are not the same.")
    tab.fill({"Once more": "a new password"})
    tab.confirm("Save")

    with tab.page.expect_popup() as opened:
        tab.pick("Signed in as admin", "Licences")
    expect(opened.value.locator("body")).to_contain_text("==== react ")
    opened.value.close()

    tab.pick("Signed in as admin", "Sign out")
    tab.fill({"User name": "admin", "Password": "a new password"})
    assert tab.page.evaluate("sessionStorage.length") == 0
    tab.press("Sign in")
    tab.is_on("Overview")
