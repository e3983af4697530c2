"""A tab of the web app, used as people do: by what things are called."""

import json
import os
import re
from contextlib import contextmanager
from functools import reduce
from pathlib import Path

from playwright.sync_api import expect

LOCALES = Path(__file__).parents[1] / "web/src/i18n/locales"


class Tab:
    def __init__(self, page, url, locale="en-US"):
        self.words = json.loads(
            (LOCALES / f"{locale if locale.startswith('zh-') else 'en'}.json").read_bytes()
        )
        self.page, self.faults = page, []
        self.places = [url, "blob:", "data:"]
        self.dialog, self.main = page.get_by_role("dialog").last, page.get_by_role("main")
        self.board, self.side = (
            page.get_by_role("group", name=self.word("canvas.title")),
            page.get_by_role("complementary"),
        )
        page.on(
            "console", lambda m: m.type == "error" and self.faults.append(f"{m.text} {m.location['url']}")
        )
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", self._on_dialog)
        page.on("request", lambda r: r.url.startswith(tuple(self.places)) or self.faults.append(r.url))

    def word(self, key):
        """What the app calls something in this tab's language."""
        return reduce(dict.get, key.split("."), self.words)

    def _on_dialog(self, dialog):
        if dialog.type != "beforeunload":
            self.faults.append(f"a script ran: {dialog.message}")
        dialog.accept()

    @contextmanager
    def refused(self, status):
        """The browser logs each refusal by the server as an error. There must be one, and no other."""
        before = len(self.faults)
        yield
        self.page.evaluate("new Promise(requestAnimationFrame)")
        logged = self.faults[before:]
        assert logged
        self.faults[before:] = [fault for fault in logged if f"a status of {status}" not in fault]

    def shot(self, name):
        """Leaves a picture, if the variable SCREENSHOTS names a folder."""
        if folder := os.environ.get("SCREENSHOTS"):
            test = re.search(r"::(\S+)", os.environ["PYTEST_CURRENT_TEST"])[1]
            self.page.screenshot(path=f"{folder}/{test}-{name}.png")

    def _scope(self, within):
        return within or (self.dialog if self.dialog.count() else self.page)

    def button(self, name, within=None):
        return self._scope(within).get_by_role("button", name=name, exact=True)

    def press(self, name, within=None):
        button = self.button(name, within)
        # One that is still busy with its last press takes no click.
        expect(button).not_to_contain_class("ant-btn-loading")
        button.click()

    def confirm(self, name):
        """Presses a dialog's button, and waits for the dialog to close."""
        self.dialog.wait_for()
        shown = self.dialog.element_handle()
        self.press(name, self.dialog)
        shown.wait_for_element_state("hidden")

    def follow(self, name, within=None):
        (within or self.page).get_by_role("link", name=name, exact=True).first.click()

    def pick(self, button, item, within=None):
        """From a menu."""
        self.press(button, within or self.page)
        self.page.get_by_role("menuitem", name=item, exact=True).click()

    def act_on(self, name, item):
        self.pick(self.word("common.actionsFor").replace("{{name}}", name), item)

    def field(self, label, within=None):
        return self._scope(within).get_by_label(label, exact=True)

    def fill(self, fields, within=None):
        for label, value in fields.items():
            self.field(label, within).fill(str(value))

    def choose(self, label, option, within=None):
        self.field(label, within).click()
        self.page.locator(".ant-select-dropdown:visible").get_by_title(option, exact=True).click()
        expect(self.page.locator(".ant-select-dropdown:visible")).to_have_count(0)

    def write(self, editor, text):
        """Replaces what a code editor holds."""
        self.page.get_by_role("textbox", name=editor, exact=True).fill(text)

    def shows(self, text, within=None):
        expect((within or self.page).get_by_text(text).filter(visible=True).first).to_be_visible()

    def is_on(self, title):
        expect(self.page.get_by_role("heading", level=1)).to_have_text(title)

    def row(self, text):
        return self.page.get_by_role("row").filter(has_text=text)

    def has_cells(self, *cells):
        expect(self.page.get_by_role("region", name="Rows").locator("tbody td")).to_have_text(list(cells))

    def switch_to(self, view):
        self.page.get_by_role("radiogroup", name="View").get_by_text(view).click()
        expect(self.page.get_by_role("radio", name=view)).to_be_checked()

    def query(self, sql):
        self.write("SQL", sql)
        self.page.keyboard.press("Control+Enter")

    def completes(self, *names):
        expect(self.page.locator(".cm-completionLabel")).to_have_text([re.compile(f"^{n}$") for n in names])

    def box(self, name):
        return self.board.get_by_role("group", name=name, exact=True)

    def select(self, name):
        self.box(name).click()
        expect(self.field(self.word("common.name"), self.side).first).to_have_value(name)

    def enter(self, name):
        self.box(name).dblclick()
        expect(self.button(self.word("kind.workflow"), self.page)).to_be_visible()

    def add(self, type, name=None, *, at=None):
        """From the palette: dragged to a point, or clicked, which puts it after the box that is selected."""
        item = self.button(type, self.page.get_by_role("toolbar", name=self.word("canvas.palette")))
        item.drag_to(self.board, target_position=dict(zip("xy", at, strict=True))) if at else item.click()
        expect(self.side.get_by_role("heading")).to_have_text(type)
        if name:
            self.field(self.word("common.name"), self.side).first.fill(name)
            self.page.keyboard.press("Enter")
            expect(self.box(name)).to_be_visible()

    def link(self, source, target):
        self.press(self.word("canvas.fit"))
        self.box(source).locator(".source").drag_to(self.box(target).locator(".target"), steps=4)
        expect(self.board.get_by_label(f"{source} → {target}")).to_have_count(1)

    def tag(self, label, *texts, within=None):
        for text in texts:
            self.field(label, within or self.side).fill(text)
            self.page.keyboard.press("Enter")
        self.page.keyboard.press("Escape")
