import gzip
from pathlib import Path

import pytest
from playwright.sync_api import expect

HTML = "<img src=x onerror=alert(1)> 100% #1.csv"


@pytest.fixture
def root(served, file):
    root = file("drop/in/old.csv", "id,price\n1,2\n").parents[1]
    served.admin.apply(f"{{kind: connection, name: drop, type: files, root: {root}}}")
    return root


def offer(tab, name, content):
    with tab.page.expect_file_chooser() as chooser:
        tab.press("Upload")
    chooser.value.set_files({"name": name, "mimeType": "text/csv", "buffer": content})
    tab.shows("Upload to drop")


@pytest.mark.long
def test_a_file_is_uploaded_previewed_downloaded_and_deleted(served, root, open_tab):
    content = gzip.compress("id;name;price\n007;青山;1.5\n8;b;2;extra\n9;c;3\n".encode())
    tab = open_tab(served, "databases")
    tab.follow("drop")
    tab.follow("in")
    tab.is_on("in")
    offer(tab, HTML, content)
    tab.confirm("Upload")
    assert (root / "in" / HTML).read_bytes() == content

    offer(tab, "old.csv", b"id\n5\n")
    with tab.refused(409):
        tab.press("Upload")
        tab.shows("there is already a file in/old.csv")
    tab.shot("upload")
    tab.field("Replace files of the same name").check()
    tab.confirm("Upload")
    assert (root / "in/old.csv").read_bytes() == b"id\n5\n"
    tab.shot("folder")

    tab.follow(HTML)
    tab.has_cells("007", "青山", "1.5", "9", "c", "3.0")
    tab.shows("decimal(15,1)")
    tab.shows("line 3")
    with tab.page.expect_download() as saved:
        tab.press("Download")
    assert Path(saved.value.path()).read_bytes() == content
    tab.fill({"File": "in/*.xml"})
    tab.shows("no file matches")
    tab.fill({"File": "in/*.csv"})
    tab.shows("2 files")
    tab.fill({"Column for the file's name": "from"})
    expect(tab.row("青山")).to_contain_text(HTML)
    tab.shot("preview")

    tab.follow("in")
    tab.act_on(HTML, "Delete")
    tab.confirm("Delete")
    expect(tab.row(HTML)).to_have_count(0)
    assert [path.name for path in (root / "in").iterdir()] == ["old.csv"]

    served.admin.apply(
        "kind: workflow\nname: load\nsteps: [{name: rows, type: copy, source: {connection: drop, path: a.csv},"
        " target: {connection: drop, path: b.csv}}]"
    )
    tab.page.goto("develop/workflow/load")
    tab.select("rows")
    tab.button("Choose a file", tab.side).first.click()
    tab.press("in")
    expect(tab.button("old.csv")).to_be_visible()
    tab.shot("picker")
    tab.confirm("old.csv")
    tab.button("Choose a file", tab.side).last.click()
    tab.press("in")
    tab.confirm("Use this folder")
    expect(tab.field("File", tab.side).first).to_have_value("in/old.csv")
    expect(tab.field("File", tab.side).last).to_have_value("in/b.csv")


@pytest.mark.long
def test_a_form_shows_what_goes_with_its_connection_and_its_file(served, root, open_tab):
    def has(*labels, but):
        for label in labels:
            expect(tab.field(label).first).to_be_visible()
        for label in but:
            expect(tab.field(label)).to_have_count(0)

    served.admin.apply(
        "kind: workflow\nname: load\nsteps: [{name: rows, type: copy, source: {connection: drop, path: a.xlsx},"
        " target: {connection: drop, path: b.parquet}}]"
    )
    tab = open_tab(served, "develop/workflow/load")
    tab.select("rows")
    has("Sheet", but=["Only new files", "File in the archive", "Table"])
    tab.field("File").first.fill("in/*.zip")
    has("File in the archive", "Format", "Only new files", but=["Sheet", "If a loaded file changes"])
    tab.choose("Only new files", "Yes")
    has("If a loaded file changes", but=["Separator", "Range"])
    tab.fill({"File in the archive": "*.csv"})
    expect(tab.button("More settings", tab.side)).to_have_count(3)
    tab.button("More settings", tab.side).first.click()
    has("Separator", but=["Range"])
    tab.field("Write mode").click()
    expect(tab.page.locator(".ant-select-item-option:visible")).to_have_text(["Append", "Replace all rows"])

    tab.page.goto("databases")
    tab.follow("New connection")
    tab.page.get_by_role("button", name="S3").click()
    has("Bucket", "Access key", but=["Session token"])
    expect(tab.field("Secret key")).to_have_attribute("type", "password")


@pytest.mark.long
def test_only_what_the_connector_and_the_grants_allow_is_offered(served, root, open_tab, sqlite):
    sqlite.execute("CREATE TABLE prices (amount int)")
    served.admin.apply(f"{{kind: connection, name: db, url: '{sqlite.url}'}}")
    served.admin("POST /users", name="reader", password="a reader's password")
    served.admin.grant("reader", "drop", "view")
    reader = open_tab(served, "databases/drop", user="reader", password="a reader's password")
    reader.follow("in")
    reader.press("Actions for old.csv")
    expect(reader.page.get_by_role("menuitem")).to_have_text(["Download"])
    expect(reader.button("Upload")).to_have_count(0)

    tab, schemas = open_tab(served, "account/profile"), served.admin("GET /schemas")
    tab.page.route("**/v1/schemas", lambda route: route.fulfill(json=schemas))
    schemas["connections"]["sqlite"]["abilities"] = ["browse"]
    tab.page.goto("databases/db")
    tab.shows("has no console")
    tab.shot("no console")
    tab.follow("prices")
    expect(tab.row("amount")).to_be_visible()
    for name in ["SQL console", "New table", "Design", "Query", "Rows"]:
        expect(tab.main.get_by_text(name, exact=True)).to_have_count(0)
    tab.shot("columns")

    schemas["connections"]["sqlite"]["abilities"] = []
    tab.page.goto("databases/db/design")
    expect(tab.button("Test connection")).to_be_visible()
    expect(tab.page.get_by_role("link", name="Browse")).to_have_count(0)
