import re
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
# Packages and modules go by their first word.
LOADED_BY_OTHERS = {"apache", "httptools", "tzdata", "uvloop"}
BROUGHT_BY_OTHERS = {"headwater", "bson", "urllib3"}


def test_a_wheel_built_from_the_source_archive_has_every_file(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--directory", tmp_path, "--target"]
    subprocess.run([*build, "sdist"], cwd=ROOT, check=True)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as archive:
        archive.extractall(tmp_path / "source", filter="data")
    subprocess.run([*build, "wheel"], cwd=next((tmp_path / "source").iterdir()), check=True)

    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if name.startswith("headwater/")}

    files = (path for path in (ROOT / "src").rglob("*") if path.is_file() and path.suffix != ".pyc")
    assert packed == {path.relative_to(ROOT / "src").as_posix() for path in files}
    assert {"headwater/py.typed", "headwater/server/static/licences.txt"} <= packed


def test_the_dependencies_are_what_the_source_imports():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [
        line for name, lines in project["optional-dependencies"].items() if name != "dev" for line in lines
    ]
    declared = {re.match(r"\w+", line)[0] for line in project["dependencies"] + extras}
    source = "".join(
        path.read_text() for path in (ROOT / "src").rglob("*.py") if "examples" not in path.parts
    )
    imported = set(
        re.findall(r"^ *(?:from (?=[\w.]+ import)|import (?!java\.|org\.))([a-z0-9]+)", source, re.M)
    )

    assert declared - imported == LOADED_BY_OTHERS
    assert (
        imported - declared - {name.partition("_")[0] for name in sys.stdlib_module_names}
        == BROUGHT_BY_OTHERS
    )
