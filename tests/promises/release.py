"""A release's folder, and the place where its installation stood.

Definitions and checkpoints hold absolute paths. So whatever follows those runs in a mount namespace, in which
a folder of our own is `/srv`.
"""

import gzip
import json
import os
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

RELEASES = Path(__file__).with_name("releases")
SITE = "/srv/headwater"
# Flink needs a host name that resolves.
HOST, USER = "localhost", "test-user"
_NAMING = f"import os, socket, sys; socket.sethostname('{HOST}'); os.execv(sys.executable, [sys.executable, *sys.argv[1:]])"
BOOT_ID = "/proc/sys/kernel/random/boot_id"
_MOUNTING = f"""
    set -e
    if [ -e "$0/boot_id" ]; then mount --bind "$0/boot_id" {BOOT_ID}; fi
    mount --bind "$0" /srv
    cd {SITE}
    exec "$@"
"""


@dataclass(frozen=True)
class Release:
    folder: Path

    @cached_property
    def facts(self):
        """What differs from one making to the next: the time, ids, credentials and positions."""
        return json.loads((self.folder / "facts.json").read_text())

    @cached_property
    def answers(self):
        """By URL: those of the `home`, and those that differ once the backup is `restored`."""
        return json.loads(gzip.decompress((self.folder / "answers.json.gz").read_bytes()))

    def unpack(self, folder):
        """Gives the site: the home, with the sources and targets beside it."""
        with zipfile.ZipFile(self.folder / "site.zip") as archive:
            archive.extractall(site := folder / "headwater")
        return site


def start_on(site, *words, offline=False):
    """Starts `headwater`, to which `site` is SITE. `offline`, it can reach no server.

    A file `boot_id` beside the site stands in for this machine's, which leases hold.
    """
    return subprocess.Popen(
        [
            *("unshare", "--map-root-user", "--mount", "--uts", *["--net"] * offline),
            *("sh", "-c", _MOUNTING, site.parent),
            *(sys.executable, "-c", _NAMING, "-m", "headwater", *words),
        ],
        env=os.environ | {"HEADWATER_HOME": f"{SITE}/home", "LOGNAME": USER},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def run_on(site, *words):
    output = (process := start_on(site, *words)).communicate()[0]
    assert process.returncode == 0, output


def crm_at(url):
    """The web service, whose address changes. Checkpoints go by its namespace."""
    return f"{{kind: connection, name: crm, type: http, url: '{url}', namespace: 'http://crm.test', auth: bearer, token: test-bearer}}"
