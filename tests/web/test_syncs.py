"""A sync, from its wizard to its retry."""

import pytest
from playwright.sync_api import expect


@pytest.mark.long
def test_the_wizard_makes_a_scheduled_sync_whose_failed_table_is_retried(served, open_tab, new_database):
    shop, warehouse = new_database("sqlite"), new_database("sqlite")
    shop.execute("""
        CREATE TABLE orders (id int PRIMARY KEY, seen int); INSERT INTO orders VALUES (1, 1);
        CREATE TABLE notes (n int); INSERT INTO notes VALUES (-1); CREATE TABLE scratch (n int)
    """)
    warehouse.execute("CREATE TABLE remarks (n int CHECK (n > 0))")
    served.admin.apply(
        f"kind: connection\nname: shop\nurl: {shop.url}\n---\nkind: connection\nname: dw\nurl: {warehouse.url}"
    )
    tab = open_tab(served, "pipelines")
    tab.follow("New sync")
    tab.fill({"Name": "nightly"})
    tab.choose("Connection", "shop", tab.main.get_by_role("group", name="Source"))
    tab.choose("Connection", "dw", tab.main.get_by_role("group", name="Target"))
    tab.shot("connections")
    tab.press("Next")

    tab.main.get_by_role("checkbox", name="scratch").uncheck()
    tab.press("Settings of notes")
    tab.fill({"Name in the target": "remarks"})
    tab.shot("table")
    tab.confirm("Done")
    tab.shows("Chosen: 2 of 3")
    tab.shot("tables")
    tab.press("Next")
    tab.fill({"Cursor column": "seen", "Prefix": "ods_"})
    tab.shot("loading")
    tab.press("Next")
    tab.main.get_by_label("Run it on a schedule").check()
    tab.shot("schedule")
    tab.press("Next")

    expect(tab.row("orders").get_by_role("cell")).to_have_text(
        ["orders", "ods_orders", "id", "Incremental, by seen"]
    )
    tab.shot("review")
    tab.press("Create and deploy")
    tab.is_on("nightly")
    assert served.admin("GET /schedules/schedule:nightly")["times"]["at"] == ["02:00"]

    tab.press("Run")
    tab.confirm("Run")
    tab.shows("CHECK constraint failed", tab.row("notes"))
    tab.shot("failed")
    shop.execute("UPDATE notes SET n = 1")
    tab.press("Retry the failed tables")
    tab.shows("Skipped", tab.row("orders"))
    tab.shows("Succeeded", tab.row("notes"))

    tab.follow("Pipelines")
    tab.shows("Succeeded", tab.row("nightly"))
    assert warehouse.tables() == {"ods_orders", "remarks", "_headwater_state"}
    assert warehouse.rows("remarks") == [(1,)]
