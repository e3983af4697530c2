import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def lockbox_site(tmp_path_factory):
    """A folder into which the package beside this file is built and installed."""
    site, package = tmp_path_factory.mktemp("site"), Path(__file__).with_name("package")
    options = "--offline --no-cache --no-deps --no-build-isolation --quiet".split()
    install = [sys.executable, "-m", "uv", "pip", "install", "--python", sys.executable, "--target", site]
    subprocess.run([*install, *options, package], check=True)
    return site


@pytest.fixture
def having():
    """The environment of a process that finds the packages in these folders too. The tests' own never does."""
    return lambda *sites: {
        "PYTHONPATH": os.pathsep.join(filter(None, [*map(str, sites), os.environ.get("PYTHONPATH")]))
    }
