"""The canvas with 200 nodes in Chromium, beside the same with 10."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from scripts import servers

PASSWORD = "for the benchmark"
MOST_FRAME_MS, MOST_ANSWER_MS = 34, 200
"""Every other frame of 60 a second; and what still feels immediate."""
RECORD = """() => {
  window.frames_ = []; let last = performance.now();
  const tick = (now) => {
    window.frames_.push(now - last); last = now; window.tick_ = requestAnimationFrame(tick);
  };
  window.tick_ = requestAnimationFrame(tick);
}"""
PAINTED = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def workflow(size: int) -> str:
    """Chains of ten nodes."""
    lines = [
        "kind: workflow",
        f"name: n{size}",
        "steps:",
        "  - name: flow",
        "    type: dataflow",
        "    nodes:",
    ]
    for n in range(size):
        fields = {
            0: ["type: read", "source: {connection: here, path: rows.csv}"],
            9: ["type: write", f"input: n{n - 1}", f"target: {{connection: here, path: out{n}.csv}}"],
        }.get(n % 10, ["type: filter", f"input: n{n - 1}", f"where: id > {n}  # a comment"])
        lines += [f"      - name: n{n}", *(f"        {field}" for field in fields)]
    return "\n".join(lines) + "\n"


def p95(times: list[float]) -> float:
    return statistics.quantiles(times, n=20)[-1]


def frames_of_drag(page: Page, x: float, y: float) -> float:
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 4, y + 4)
    page.evaluate(RECORD)
    for step in range(120):
        page.mouse.move(x + step, y + step % 40)
    times = page.evaluate("() => { cancelAnimationFrame(window.tick_); return window.frames_.slice(1); }")
    page.mouse.up()
    return p95(times)


def answer(page: Page, act: Callable[[], None]) -> float:
    """Until it is painted."""
    times = []
    for _ in range(20):
        started = time.perf_counter()
        act()
        page.evaluate(PAINTED)
        times.append((time.perf_counter() - started) * 1000)
    return statistics.median(times)


def measure(page: Page, size: int) -> dict[str, float]:
    page.goto(f"develop/workflow/n{size}?in=flow")
    board = page.get_by_role("group", name="Canvas")
    node = board.get_by_role("group", name="n3", exact=True)
    node.wait_for()
    page.wait_for_timeout(2000)
    box, area = node.bounding_box(), board.bounding_box()
    found = {
        "A frame while a box is dragged": frames_of_drag(
            page, box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        )
    }
    page.wait_for_timeout(2000)
    found["A frame while all of it is panned"] = frames_of_drag(
        page, area["x"] + area["width"] / 2, area["y"] + 6
    )
    node.press("Enter")
    page.get_by_role("textbox", name="Condition").click()
    page.wait_for_timeout(3000)
    found["A key in a form, the YAML changed"] = answer(page, lambda: page.keyboard.type("1"))
    node.focus()
    found["A box moved by a key, the YAML changed"] = answer(
        page, lambda: page.keyboard.press("Shift+ArrowDown")
    )
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=200)
    sizes = (10, parser.parse_args().nodes)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        environment = os.environ | {"HEADWATER_HOME": f"{folder}/home", "HEADWATER_ADMIN_PASSWORD": PASSWORD}
        Path(folder, "rows.csv").write_text("id\n1\n")
        definitions = ["{kind: connection, name: here, type: files, root: .}\n", *map(workflow, sizes)]
        Path(folder, "all.yaml").write_text("---\n".join(definitions))
        headwater = [sys.executable, "-m", "headwater"]
        subprocess.run(
            [*headwater, "apply", f"{folder}/all.yaml"], env=environment, check=True, capture_output=True
        )
        with subprocess.Popen(
            [*headwater, "serve", "--port", "0"], env=environment, stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                browser = playwright.chromium.launch(
                    executable_path=servers.chromium(), args=["--disable-gpu"]
                )
                context = browser.new_context(
                    base_url=server.stdout.readline().split()[-1], viewport={"width": 1366, "height": 768}
                )
                given = {"name": "admin", "password": PASSWORD}
                context.request.post("api/v1/session", data=given, headers={"X-Requested-With": "benchmark"})
                small, large = (measure(context.new_page(), size) for size in sizes)
            finally:
                server.terminate()
    print(f"| ms | {sizes[0]} nodes | {sizes[1]} nodes |\n|---|---|---|")
    for name, value in large.items():
        print(f"| {name} | {small[name]:.0f} | {value:.0f} |")
    if missed := [n for n, ms in large.items() if ms > (MOST_FRAME_MS if "frame" in n else MOST_ANSWER_MS)]:
        sys.exit("Missed:\n" + "\n".join(missed))


if __name__ == "__main__":
    main()
