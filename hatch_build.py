"""Builds the web app into a wheel or a source archive, so that whoever installs one needs no Node."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

STATIC = "src/headwater/server/static"


class WebApp(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # An editable install serves the checkout's own files, which `make install` builds.
        if version == "editable":
            return
        web, page = Path(self.root, "web"), Path(self.root, STATIC, "index.html")
        # A source archive holds the built app, and not its sources.
        if web.exists() and _is_stale(page, _sources(web)):
            _build(web)
        if not page.exists():
            raise RuntimeError(f"neither {STATIC} nor its sources in web/ are here")
        build_data["artifacts"].append(f"/{STATIC}")


def _sources(web: Path) -> list[Path]:
    files = (path for path in web.iterdir() if path.name != "node_modules")
    return [*files, *(web / "src").rglob("*"), *(web / "public").rglob("*")]


def _is_stale(product: Path, sources: list[Path]) -> bool:
    return not product.exists() or any(path.stat().st_mtime > product.stat().st_mtime for path in sources)


def _build(web: Path) -> None:
    npm = shutil.which("npm")
    if npm is None:
        raise RuntimeError("building Headwater from a clone needs Node 20.19 or later, with npm")
    if _is_stale(web / "node_modules" / ".package-lock.json", [web / "package-lock.json"]):
        subprocess.run([npm, "ci"], cwd=web, check=True)
    subprocess.run([npm, "run", "build"], cwd=web, check=True)
