"""What the management API says of a release's store, with the clock at the time of its making."""

import shutil
from contextlib import contextmanager
from unittest.mock import patch
from urllib.parse import urlencode

import time_machine
from starlette.testclient import TestClient

from headwater.control.access.actors import Actor
from headwater.control.backups.restoring import restore_backup
from headwater.control.runs.worker import Worker
from headwater.control.settings import load_settings
from headwater.control.workspace import open_workspace
from headwater.server.app import create_app
from headwater.version import __version__
from tests.promises.release import HOST, USER
from tests.serving import Caller

_OF_ALL = """
    overview audit?limit=1000 resources validity folders?below=true folder?path=Sales bin connections
    connections/erp connections/inbox/queues scripts/peek/log runs checks checks/sound/runs
    checks/sound/history?table=orders&rule=paid shared-rules?kind=check_rule cleaning-rules/pseudonym/uses
    apis apis/orders apps apps/portal api-policies api-calls api-calls/trends replications captures
    streams streams/takings streams/takings/starts streams/takings/log streams/takings/lineage
    streams/takings/events streams/takings/dirty lineage/summary lineage/problems lineage/tags
    lineage/tag?tag=personal lineage/tasks lineage/transports trends queue workers schedules schedules/on_paydays
    schedules/afterwards backfills deliveries tokens?everyone=true users roles grants resources/prices/versions
    resources/prices/diff resources/prices?version=1 resources/warehouse/used-by
""".split()


@contextmanager
def at_the_time_of(release):
    """PostgreSQL's clock stands as well."""
    now = release.facts["time"]
    with time_machine.travel(now, tick=False), patch("headwater.store.database._EPOCH", f"SELECT {now}"):
        yield


@contextmanager
def administrator(release):
    """With the release's token, in the home that the environment names. No worker is started."""
    with open_workspace() as workspace, TestClient(create_app(workspace, Worker(workspace))) as http:
        yield Caller(http, release.facts["test_token"])


def restore(release, site):
    """Puts the backup in place of the site's home, which the environment must name."""
    settings = (site / "home" / "headwater.toml").read_text()
    shutil.rmtree(site / "home")
    (site / "home").mkdir()
    (site / "home" / "headwater.toml").write_text(settings)
    with at_the_time_of(release), patch("socket.gethostname", lambda: HOST):
        restore_backup(load_settings(), Actor(f"{USER} (local)"), release.folder / "backup.zip")


def questions(admin):
    """Only those that the store answers by itself."""
    yield from _OF_ALL
    for own in admin("GET /resources")["items"]:
        yield f"resources/{own['kind']}:{own['name']}"
    # The single copy comes after the backup.
    for run in (own for own in admin("GET /runs")["items"] if own["resource"]):
        yield (path := f"runs/{run['run_id']}")
        parts = {
            "nightly": ["log", "graph", "events"],
            "prices": ["log", "dirty"],
            "sound": ["results", "results/sample?table=orders&rule=paid"],
        }
        yield from (f"{path}/{part}" for part in parts.get(run["name"], []))
    for name in admin.names("GET /replications"):
        yield from (f"replications/{name}{part}" for part in ("", "/log", "/catch-ups", "/dirty"))
        yield f"replications/{name}/lineage?table={admin(f'GET /replications/{name}')['tables'][0]['name']}"
    for kind in ("backfills", "deliveries"):
        yield from (f"{kind}/{own['id']}" for own in admin(f"GET /{kind}")["items"])
    tasks = "nightly mirror takings from_erp portal".split()
    for task in [*tasks, *(own["id"] for own in admin("GET /lineage/tasks")["items"])]:
        yield f"lineage/graph?{urlencode({'task': task})}"


def answers(admin, urls):
    found = {}
    for url in urls:
        reply = admin.http.get(f"api/v1/{url}", headers={"Authorization": f"Bearer {admin.token}"})
        assert reply.is_success, f"{url}: {reply.text}"
        found[url] = reply.json()
    return found


def losses(old, new, version, place=""):
    """Where `new` does not contain `old`. It may have more fields, and more items between the old ones."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name, value in old.items():
            if name in new:
                yield from losses(value, new[name], version, f"{place}/{name}")
            else:
                yield f"{place}/{name} is gone"
    elif isinstance(old, list) and isinstance(new, list) and place.startswith("/lineage/graph"):
        # A picture's tables and parts come in no order.
        for n, item in enumerate(old):
            if all(any(losses(item, other, version, place)) for other in new):
                yield f"{place}/{n} is gone"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for n, pair in enumerate(zip(old, new, strict=True)):
            yield from losses(*pair, version, f"{place}/{n}")
    elif isinstance(old, list) and isinstance(new, list):
        rest = iter(new)
        for n, item in enumerate(old):
            if all(any(losses(item, other, version)) for other in rest):
                yield f"{place}/{n} is gone"
                return
    elif old != new and not (isinstance(new, str) and new.replace(__version__, version) == old):
        yield f"{place} was {old!r}, and is {new!r}"
