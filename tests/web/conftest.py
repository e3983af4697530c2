import re

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from headwater.server.pages import BUILT
from scripts import servers
from tests.browsing import Tab
from tests.serving import ADMIN_PASSWORD, OWN_PAGE, Caller, Served, admin_token

expect.set_options(timeout=30_000)


def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("servers")


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: while Playwright runs, it owns the thread's event loop."""
    assert (BUILT / "index.html").exists(), "the web app is not built: make install"
    assert servers.chromium(), "Chromium is missing: python -m scripts.install"
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=servers.chromium(), args=["--disable-gpu"])
        yield chromium
        chromium.close()


@pytest.fixture
def served(command):
    """A server with an empty workspace."""
    served = Served.start(command)
    yield served
    served.stop()


@pytest.fixture
def demo(command, home, monkeypatch):
    """`headwater demo`, with the password that it printed."""
    process = command.start("demo", "--port", 0)
    found = {}
    while len(found) < 2:
        line = process.stdout.readline()
        assert line, process.communicate()
        for name, pattern in {
            "url": r"Headwater is at (\S+)",
            "password": r"with the password (\S+)",
        }.items():
            if match := re.search(pattern, line):
                found[name] = match[1]
    monkeypatch.setenv("HEADWATER_HOME", str(home / "demo"))
    served = Served(process, found["url"], Caller(httpx.Client(base_url=found["url"]), admin_token()))
    yield served, found["password"]
    served.stop()


@pytest.fixture
def open_tab(browser, request):
    """Opens the app at laptop size. The test fails if a page logs an error that it did not expect."""
    tabs = []

    def open_(served, path="", *, user="admin", password=ADMIN_PASSWORD, **options):
        options = {"viewport": {"width": 1366, "height": 768}, "locale": "en-US", **options}
        context = browser.new_context(base_url=served.url, reduced_motion="reduce", **options)
        if user:
            given = {"name": user, "password": password}
            assert context.request.post("api/v1/session", data=given, headers=OWN_PAGE).ok
        tabs.append(Tab(context.new_page(), served.url, options["locale"]))
        tabs[-1].page.goto(path or ".")
        return tabs[-1]

    # So that the servers outlive the tabs.
    for name in {"served", "demo"} & set(request.fixturenames):
        request.getfixturevalue(name)
    yield open_
    for number, tab in enumerate(tabs):
        tab.shot(number)
        tab.page.context.close()
    assert [fault for tab in tabs for fault in tab.faults] == []
