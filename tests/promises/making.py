"""Makes the folder of this version in `releases`, in place of one that is there: python -m tests.promises.making"""

import base64
import getpass
import gzip
import io
import json
import os
import re
import shutil
import socket
import sqlite3
import sys
import tempfile
import time
import zipfile
import zlib
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import httpx

from headwater.version import __version__
from scripts import servers
from tests.databases import Database
from tests.promises import asking, living
from tests.promises.release import BOOT_ID, HOST, RELEASES, SITE, Release, run_on, start_on
from tests.serving import OWN_PAGE, Caller
from tests.web_service import WebService

_KEY = base64.urlsafe_b64encode(b"headwater-test-key-not-a-secret!")
# The transport's folder is missing, so events wait. Nothing is pruned, however late a worker finds this home.
_SETTINGS = f"""\
lineage_transports = ["{SITE}/events/all.jsonl"]
call_records = "parameters"
keep_days = 0
call_days = 0
"""
_MOST_BYTES = 1_000_000
_BOOT, _MYSQL_UUID = "00000000-0000-4000-8000-00000000b007", "00000000-0000-4000-8000-000000003306"


def _give_another_uuid(server):
    """Positions hold it, and MySQL makes its own from this machine's hardware address."""
    with server.connect() as connection, connection.cursor() as cursor:
        cursor.execute("SELECT @@datadir")
        Path(cursor.fetchone()[0], "auto.cnf").write_text(f"[auto]\nserver-uuid={_MYSQL_UUID}\n")
    server.restart(0, cleanly=True)


def _database(stack, product, name):
    server = stack.enter_context(servers.running(product))
    if product == "mysql":
        _give_another_uuid(server)
    with server.connect() as connection:
        connection.cursor().execute(f"CREATE DATABASE {name}")
    return Database(product, name, server)


@contextmanager
def _serving(site):
    os.environ["HEADWATER_ADMIN_PASSWORD"] = "test-admin-password"
    process = start_on(site, "serve", "--port", "0")
    try:
        found = re.fullmatch(r"Headwater is at (\S+)\n", line := process.stdout.readline())
        assert found, line
        with httpx.Client(base_url=found[1], headers=OWN_PAGE, timeout=300) as http:
            (admin := Caller(http))("POST /session", name="admin", password="test-admin-password")
            yield admin
    finally:
        process.terminate()
        sys.stderr.write(process.communicate()[0])


def _live(site, folder):
    """Gives the facts. The backup is taken while the server runs, and the home is left after it has stopped."""
    (site / "home").mkdir(parents=True)
    (site.parent / "boot_id").write_text(f"{_BOOT}\n")
    (site / "home" / "secret.key").write_bytes(_KEY + b"\n")
    (site / "home" / "headwater.toml").write_text(_SETTINGS)
    living.furnish(site)
    with ExitStack() as stack:
        erp, pos = _database(stack, "postgresql", "erp"), _database(stack, "mysql", "pos")
        web = stack.enter_context(closing(WebService()))
        with _serving(site) as admin:
            facts = {
                "test_token": admin("POST /tokens", name="fixture")["secret"],
                "test_session": admin.http.cookies["headwater_session"],
            }
            living.define(admin, erp, pos, web)
            living.admit(admin)
            living.call_apis(admin)
            runs = living.run_tasks(admin, web)
            living.hear_from_other_tools(admin, facts["test_token"])
            before = living.replicate(admin, site, erp, pos)
            living.stream(admin, site)
            (folder / "bundle.zip").write_bytes(admin.send("POST", "/export").raise_for_status().content)
            runs |= living.leave_a_retry_waiting(admin)
            # Tracing would reach for the servers, which the tests do not have.
            admin("GET /lineage/summary")
            run_on(site, "backup", "backup.zip", "--with-key")
        after = {source.name: living.position_of(source) for source in (erp, pos)}
        facts |= {"runs": runs, "before_last_change": before, "at_the_end": after}
        erp.execute(living.KINDS)
        run_on(site, "copy", "erp", "kinds.parquet", "--table", "kinds")
    shutil.move(site / "backup.zip", folder)
    return facts | {"time": int(time.time()) + 1}


def _pack(site, path):
    for database in site.rglob("*.db"):
        with closing(sqlite3.connect(database)) as connection:
            connection.execute("VACUUM")
    shutil.rmtree(site / "home" / "scratch", ignore_errors=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
        for file in sorted(filter(Path.is_file, site.rglob("*"))):
            archive.write(file, file.relative_to(site))


def _answers(release, scratch):
    """Each set from a site of its own, and with no question before it, as the tests ask."""

    def ask(name, what):
        site = release.unpack(scratch / name)
        os.environ["HEADWATER_HOME"] = str(site / "home")
        if name == "restored":
            asking.restore(release, site)
        with asking.at_the_time_of(release), asking.administrator(release) as admin:
            return what(admin)

    urls = ask("listed", lambda admin: list(asking.questions(admin)))
    home = ask("home", lambda admin: asking.answers(admin, urls))
    restored = ask("restored", lambda admin: asking.answers(admin, urls))
    return {"home": home, "restored": {url: own for url, own in restored.items() if own != home[url]}}


def _contents(name, data):
    """A file, and all that is packed in it, however deep."""
    yield name, data
    if data.startswith(b"PK\3\4"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for member in archive.namelist():
                yield from _contents(f"{name}/{member}", archive.read(member))
    elif data.startswith(b"\x1f\x8b"):
        yield from _contents(name, gzip.decompress(data))
    elif data.startswith(b"SQLite format 3"):
        with closing(sqlite3.connect(":memory:")) as connection:
            # A file in WAL mode cannot be opened in memory.
            connection.deserialize(data[:18] + b"\1\1" + data[20:])
            for (table,) in connection.execute(
                "SELECT name FROM sqlite_master WHERE type = 'table'"
            ).fetchall():
                for row in connection.execute(f'SELECT * FROM "{table}"'):
                    for cell in row:
                        own = cell if isinstance(cell, bytes) else json.dumps(cell).encode()
                        yield from _contents(f"{name}/{table}", own)
    else:
        with suppress(zlib.error):
            yield name, zlib.decompress(data)
        # As a backup spells compressed values.
        for spelt in re.findall(rb'"(e[AF-N][\w+/]+=*)"', data):
            with suppress(ValueError, zlib.error):
                yield name, zlib.decompress(base64.b64decode(spelt))


def traces_of_this_machine(folder, scratch):
    paths = [scratch, Path.home(), RELEASES.parents[2], sys.prefix, tempfile.gettempdir(), "/tmp"]
    words = [f"{path}/" for path in paths] + [f'"{getpass.getuser()} (local)']
    patterns = {word: re.escape(word) for word in words} | {
        "the boot id": Path(BOOT_ID).read_text().strip(),
        "a UUID with a hardware address": r"[0-9a-f]{8}-[0-9a-f]{4}-1[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}",
    }
    if (host := socket.gethostname()) != HOST:
        # A short name is found by chance in any packed file, so it counts only as a value or in an address.
        patterns["the host's name"] = rf'(?:"|@|://){re.escape(host)}[\\":/]'
    return sorted(
        {
            f"{name} has {what}"
            for file in folder.iterdir()
            for name, data in _contents(file.name, file.read_bytes())
            for what, pattern in patterns.items()
            if re.search(pattern.encode(), data)
        }
    )


def make():
    for name in [name for name in os.environ if name.startswith("HEADWATER_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (folder := scratch / "release").mkdir()
        facts = _live(site := scratch / "srv" / "headwater", folder)
        (folder / "facts.json").write_text(json.dumps(facts, indent=2) + "\n")
        _pack(site, folder / "site.zip")
        answers = json.dumps(_answers(Release(folder), scratch), indent=1, ensure_ascii=False)
        (folder / "answers.json.gz").write_bytes(gzip.compress(answers.encode(), mtime=0))

        assert not (traces := traces_of_this_machine(folder, scratch)), traces
        assert sum(file.stat().st_size for file in folder.iterdir()) < _MOST_BYTES
        shutil.rmtree(RELEASES / __version__, ignore_errors=True)
        shutil.copytree(folder, RELEASES / __version__, copy_function=shutil.copyfile)


if __name__ == "__main__":
    make()
