"""Installs programs for the tests. Each package manager does one thing at a time."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from threading import Lock

from platformdirs import user_cache_path

CACHE = user_cache_path("headwater") / "servers"
AS_ROOT = os.geteuid() == 0
_CONDA = Lock()


class Lacking(Exception):
    """What this user cannot install. It says what to do."""


def from_debian(*packages: str) -> None:
    names = " ".join(packages)
    if not shutil.which("apt-get"):
        raise Lacking(f"Install what Debian calls these, and put their programs on PATH: {names}")
    if not (AS_ROOT or _may_sudo()):
        raise Lacking(f"Have root run: apt-get update && apt-get install -y --no-install-recommends {names}")
    print(f"Installing from Debian: {names}", flush=True)
    apt = [*([] if AS_ROOT else ["sudo"]), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    apt += ["-o", "Acquire::Retries=3", "-o", "DPkg::Lock::Timeout=300"]
    # It fails if any source is away, though the one that has these may be there.
    subprocess.run([*apt, "update"], check=False)
    install = [*apt, "install", "-y", "--no-install-recommends", *packages]
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)


def _may_sudo() -> bool:
    if not shutil.which("sudo"):
        return False
    if subprocess.run(["sudo", "-n", "true"], capture_output=True).returncode == 0:
        return True
    return (
        sys.stdin.isatty()
        and subprocess.run(
            ["sudo", "-v", "-p", "To install the tests' servers, the password of %p: "]
        ).returncode
        == 0
    )


def from_conda_forge(prefix: Path, package: str) -> None:
    conda = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
    if not conda:
        raise Lacking(
            "Put micromamba, mamba or conda on PATH, for the servers that come from conda-forge. "
            "micromamba is one file, and needs no root: https://mamba.readthedocs.io/"
        )
    with _CONDA:
        print(f"Installing from conda-forge: {package}", flush=True)
        # What an install that was interrupted has left.
        shutil.rmtree(prefix, ignore_errors=True)
        subprocess.run(
            [conda, "create", "-qy", "-p", prefix, "--override-channels", "-c", "conda-forge", package],
            check=True,
        )


def from_pypi(folder: Path, package: str) -> None:
    """Without its dependencies."""
    print(f"Installing from PyPI: {package}", flush=True)
    words = [
        "install",
        "--quiet",
        "--no-deps",
        "--target",
        str(spare := folder.with_name("unpacking")),
        package,
    ]
    shutil.rmtree(spare, ignore_errors=True)
    # uv is quicker, but does not know of a mirror that is set for pip.
    if subprocess.run([sys.executable, "-m", "uv", "pip", *words]).returncode:
        subprocess.run([sys.executable, "-m", "pip", *words], check=True)
    spare.rename(folder)
