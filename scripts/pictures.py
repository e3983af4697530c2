"""Takes the README's pictures, from a fresh demo in Chromium: `python -m scripts.pictures`."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import FloatRect, Locator, Page, expect, sync_playwright

from scripts import servers

FOLDER = Path(__file__).parents[1] / "docs" / "pictures"
MOST_BYTES = 200_000
MARGIN = 8

expect.set_options(timeout=30_000)


@contextmanager
def demo() -> Iterator[tuple[str, str]]:
    """Its address and password."""
    words = [sys.executable, "-m", "headwater", "demo", "--port", "0"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HEADWATER_")}
    with (
        tempfile.TemporaryDirectory() as home,
        subprocess.Popen(
            words, env=environment | {"HEADWATER_HOME": home}, stdout=subprocess.PIPE, text=True
        ) as process,
    ):
        try:
            printed = ""
            for line in process.stdout or ():
                printed += line
                if found := re.search(r"is at (\S+)\n.*the password (\S+)", printed):
                    yield found[1], found[2]
                    return
            sys.exit("The demo did not start")
        finally:
            process.terminate()


@contextmanager
def signed_in(address: str, password: str) -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=servers.chromium(), args=["--disable-gpu", "--disable-lcd-text"]
        )
        page = browser.new_page(base_url=address, locale="en-US", reduced_motion="reduce")
        page.set_default_timeout(60_000)
        page.goto(".")
        page.get_by_label("User name").fill("admin")
        page.get_by_label("Password", exact=True).fill(password)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text("Overview")
        yield page


def canvas(page: Page) -> tuple[Locator, Locator]:
    page.set_viewport_size({"width": 2080, "height": 900})
    page.goto("develop/workflow/daily_sales?step=summarise&node=chosen")
    preview = page.get_by_role("region", name="Preview")
    preview.get_by_text("total", exact=True).click()
    preview.get_by_text("Computed").first.wait_for()
    page.get_by_role("button", name="Show all").click()
    return page.get_by_role("toolbar", name="Palette"), preview


def lineage(page: Page) -> tuple[Locator, Locator]:
    page.set_viewport_size({"width": 1480, "height": 790})
    page.goto("lineage/graph?table=daily_summary&column=total&down=1")
    page.get_by_role("button", name="Table daily_summary").wait_for()
    graph = page.get_by_role("group", name="Lineage graph")
    return graph, page.get_by_text("Gives values")


def save(page: Page, name: str, parts: tuple[Locator, ...]) -> None:
    """The least rectangle that holds the parts."""
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    page.mouse.move(0, 0)
    boxes = [part.evaluate("part => part.getBoundingClientRect().toJSON()") for part in parts]
    x, y = (min(box[side] for box in boxes) for side in ("left", "top"))
    right, bottom = (max(box[side] for box in boxes) for side in ("right", "bottom"))
    clip = FloatRect(x=x, y=y, width=right - x, height=bottom - y + MARGIN)
    picture = page.screenshot(animations="disabled", clip=clip)
    if len(picture) > MOST_BYTES:
        sys.exit(f"{name}.png would have {len(picture):,} bytes, and may have {MOST_BYTES:,}")
    (FOLDER / f"{name}.png").write_bytes(picture)


def main() -> None:
    with demo() as (address, password), signed_in(address, password) as page:
        for show in (canvas, lineage):
            save(page, show.__name__, show(page))


if __name__ == "__main__":
    main()
