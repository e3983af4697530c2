"""An OpenID provider: oidc-provider, which the OpenID Foundation has certified. It comes through npm."""

import shutil
import socket
import subprocess
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scripts.packages import CACHE
from scripts.servers import free_port
from scripts.services.processes import serving

SOURCE = Path(__file__).with_name("openid_provider")
PREFIX = CACHE / f"openid-provider-{zlib.crc32((SOURCE / 'package-lock.json').read_bytes())}"
_INSTALLED = PREFIX / "node_modules" / ".package-lock.json"


def install() -> None:
    if not _INSTALLED.exists():
        print("Installing from npm: oidc-provider", flush=True)
        shutil.copytree(SOURCE, PREFIX, dirs_exist_ok=True)
        subprocess.run(["npm", "ci", "--ignore-scripts", "--loglevel", "error"], cwd=PREFIX, check=True)


@contextmanager
def running() -> Iterator[int]:
    """Gives its port."""
    if not _INSTALLED.exists():
        raise RuntimeError("oidc-provider is not installed: run `make test`, which installs it")
    port = free_port()

    def is_ready() -> bool:
        socket.create_connection(("127.0.0.1", port), timeout=1).close()
        return True

    with tempfile.TemporaryDirectory(prefix="headwater-openid-") as folder:
        home = Path(folder)
        shutil.copytree(SOURCE, home, dirs_exist_ok=True)
        (home / "node_modules").symlink_to(_INSTALLED.parent)
        with serving(["node", "serve.js", port], home, is_ready):
            yield port
