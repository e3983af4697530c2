"""Headwater as users get it: without the lock file, so with the newest packages, or else the oldest allowed."""

import os
import re
import shlex
import subprocess
import sys

import pytest

from headwater.connectors.registry import EXTRAS
from tests.install.environments import ROOT, Environment

pytestmark = [pytest.mark.long, pytest.mark.timeout(1800)]
IMPORT_ALL = """
import importlib, pathlib, sys, headwater
top = pathlib.Path(headwater.__file__).parent
files = [file for pattern in sys.argv[1:] for file in top.glob(pattern) if file.stem not in ("__main__", "env")]
assert files
for file in files:
    if "examples" not in (parts := file.relative_to(top.parent).with_suffix("").parts):
        importlib.import_module(".".join(parts).removesuffix(".__init__"))
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True
    )
    return next(folder.glob("*.whl"))


@pytest.fixture
def fresh(tmp_path):
    return Environment.new(tmp_path / "environment")


def test_the_wheel_needs_no_node_and_no_compiler_and_says_how_to_add_an_extra(wheel, fresh):
    fresh.pip_install(wheel)

    fresh.check_the_demo()

    copy = ["headwater", "copy", "mongodb://127.0.0.1:1/shop", "orders.csv", "--table", "orders"]
    advice = re.search(r"of the extra \[mongodb\]; run (.+)", fresh.run(*copy, status=1))[1]
    assert advice == f"{fresh.folder}/bin/python -m pip install 'pymongo>=4.13'"
    fresh.run(*shlex.split(advice))
    assert "Nothing listens" in fresh.run(*copy, status=1)


def test_a_git_url_builds_the_web_app(fresh):
    """Of the last commit. It takes git and Node."""
    fresh.pip_install(f"headwater @ git+{ROOT.as_uri()}", PATH=f"{fresh.folder}/bin:{os.environ['PATH']}")

    fresh.check_the_demo()


@pytest.mark.parametrize("extra", EXTRAS)
def test_an_extra_installs_by_itself(wheel, fresh, extra):
    fresh.uv_install(f"{wheel}[{extra}]")

    fresh.run(
        "python",
        "-c",
        IMPORT_ALL,
        "connectors/storage/s3*.py" if extra == "s3" else f"connectors/{extra}/**/*.py",
    )
    others = ", ".join(other for other in EXTRAS if other != extra)
    assert f"not installed, and not needed: {others}\n" in fresh.run("headwater", "doctor")


def test_the_oldest_packages_that_are_allowed_will_do(wheel, tmp_path):
    # They have no wheels for later Pythons.
    fresh = Environment.new(tmp_path / "environment", "3.11")
    extras = [f"--extra={extra}" for extra in EXTRAS]
    fresh.uv_install("--resolution", "lowest-direct", "-r", ROOT / "pyproject.toml", *extras)
    fresh.uv_install("--no-deps", wheel)

    fresh.run("python", "-c", IMPORT_ALL, "**/*.py")
    fresh.check_the_demo()
