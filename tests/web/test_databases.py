import re

import pytest
from playwright.sync_api import expect

from tests.databases import eventually, on

pytestmark = on("postgresql")
HTML = "<img src=x onerror=alert(1)>"
SLEEPING = (
    "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
)


@pytest.fixture
def tab(served, open_tab, database):
    database.execute("CREATE TABLE prices (id int PRIMARY KEY, price numeric, note text)")
    database.execute("INSERT INTO prices SELECT n, n * 2 FROM generate_series(1, 150) n")
    served.admin.apply(f"kind: connection\nname: db\nurl: {database.url}\n")
    return open_tab(served, "databases/db")


def test_cells_stay_text_and_keep_every_digit(tab, database):
    wide = "1234567890" * 9 + ".000000000000000000001"
    database.execute(f'CREATE TABLE "{HTML}" ("{HTML}" text, big bigint, wide numeric, nothing text)')
    database.execute(f"INSERT INTO \"{HTML}\" VALUES ('{HTML}', 9007199254740993, {wide}, NULL)")

    tab.press("Refresh")
    tab.follow(HTML)
    tab.is_on(HTML)
    tab.has_cells(HTML, "9007199254740993", wide, "NULL")
    tab.press("Query")
    tab.press("Run selection")
    tab.has_cells(HTML, "9007199254740993", wide, "NULL")
    expect(tab.page.locator("img[src=x]")).to_have_count(0)


@pytest.mark.long
def test_rows_are_paged_and_sorted(tab):
    tab.follow("prices")
    tab.press("Next page")
    tab.shows("Rows 101–150")
    tab.press("price")
    tab.shows("Rows 1–100")
    tab.press("price")

    expect(tab.page.locator("tbody tr").first.locator("td")).to_have_text(["150", "300", "NULL"])
    tab.follow("Keys and indexes")
    expect(tab.row("Primary key")).to_contain_text("prices_pkey")


@pytest.mark.long
def test_the_console_completes_caps_and_downloads(tab):
    tab.write("SQL", "SELECT prices")
    tab.page.keyboard.type(".")

    def offers():
        tab.page.keyboard.press("Control+Space")
        # Each press starts the search afresh, which begins only after a pause.
        tab.page.wait_for_timeout(500)
        return tab.page.locator(".cm-completionLabel").count()

    eventually(offers)
    tab.completes("id", "note", "price")

    tab.choose("Row cap", "Up to 100 rows")
    tab.query(f"SELECT 'first';\nSELECT id /* {'long ' * 50} */ FROM prices ORDER BY id")
    tab.shows("the first 100; there are more")
    with tab.page.expect_download() as download:
        tab.press("Download CSV")
    assert download.value.path().read_text("utf-8-sig").split() == ["id", *map(str, range(1, 151))]
    tab.page.get_by_text("Result 1").click()
    tab.has_cells("first")

    tab.query("SET search_path = pg_catalog; SELECT 1")
    tab.shows("Run it alone to download it")
    tab.query("DELETE FROM prices WHERE id = 7 RETURNING id")
    tab.has_cells("7")
    expect(tab.button("Download CSV")).to_have_count(0)


@pytest.mark.long
def test_a_failure_names_its_line_and_ends_the_run(tab, database):
    tab.query("CREATE TABLE made (a int);\nSELECT missing FROM made;\nDROP TABLE made")

    tab.shows(re.compile('Line 2: .*column "missing" does not exist'))
    expect(tab.row("DROP TABLE made")).to_contain_text("Not run")
    tab.follow("made")
    tab.shows("No rows")


@pytest.mark.long
def test_a_query_is_cancelled_by_its_button_and_by_leaving(tab, database):
    for end in (lambda: tab.press("Cancel"), lambda: tab.follow("Overview")):
        tab.query("SELECT pg_sleep(100)")
        eventually(lambda: tab.page.wait_for_timeout(20) or database.query(SLEEPING) == [(1,)])
        end()
        eventually(lambda: tab.page.wait_for_timeout(20) or database.query(SLEEPING) == [(0,)])
        expect(tab.button("Cancel")).to_have_count(0)


@pytest.mark.long
def test_a_table_is_created_altered_and_dropped(tab, database):
    tab.follow("New table")
    tab.fill({"Table name": "people"})
    tab.press("Add column")
    tab.fill({"Column": "name", "Type": "text", "Default": "'nobody'"}, tab.page.get_by_role("row").last)
    tab.press("Review and apply")
    tab.shows("CREATE TABLE", tab.dialog)
    tab.confirm("Apply")
    tab.is_on("people")
    database.execute("INSERT INTO people (id) VALUES (1)")

    tab.follow("Design")
    tab.fill({"Table name": "staff"})
    tab.fill({"Column": "full_name"}, tab.page.get_by_role("row").last)
    tab.press("Review and apply")
    tab.confirm("Apply")
    tab.is_on("staff")
    tab.has_cells("1", "nobody")

    tab.follow("Design")
    tab.press("Remove full_name")
    tab.press("Review and apply")
    tab.shows("These columns are dropped, with their data: full_name")
    tab.confirm("Apply")
    tab.has_cells("1")

    tab.act_on("staff", "Drop")
    tab.confirm("Drop")
    tab.is_on("SQL console")
    expect(tab.page.get_by_role("link", name="staff")).to_have_count(0)
    assert database.query("SELECT to_regclass('staff')") == [(None,)]


@pytest.mark.long
def test_a_script_is_saved_and_keeps_its_last_log(tab):
    tab.write("SQL", "UPDATE prices SET note = 'x' WHERE id < 4")
    tab.press("Save as script")
    tab.fill({"Name": "mark"}, tab.dialog)
    tab.confirm("Save")
    tab.is_on("mark")
    tab.press("Run")
    tab.shows("Done")

    tab.page.reload()

    tab.shows("Last run by admin")
    expect(tab.row("UPDATE prices").get_by_role("cell").nth(3)).to_have_text("3")
