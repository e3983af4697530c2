"""The files in `deploy`, as far as they can be tried with no container engine and no running systemd."""

import dataclasses
import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from headwater.connectors.registry import EXTRAS
from headwater.control.settings import Settings
from tests.databases import eventually
from tests.install.environments import ROOT, check_the_pages, signed_in, told

CONTAINER, COMPOSE, UNIT = (
    (ROOT / "deploy" / name).read_text() for name in ("Containerfile", "compose.yaml", "headwater@.service")
)
SERVICES = YAML(typ="safe").load(COMPOSE)["services"]


def test_the_image_is_built_from_files_that_reach_its_builder_and_has_every_extra():
    copied = {
        word for line in re.findall(r"^COPY (?!--from)(.+) \S+$", CONTAINER, re.M) for word in line.split()
    }
    admitted = set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.M))

    assert [path for path in copied if not (ROOT / path).exists()] == []
    assert {path.partition("/")[0] for path in copied} == admitted
    assert set(",".join(re.findall(r"pip install '\.\[(.+?)\]'", CONTAINER)).split(",")) == EXTRAS.keys()


def test_they_set_only_settings_that_there_are():
    named = set(re.findall(r"(?<![{\"])HEADWATER_(\w+)(?:=|: )", CONTAINER + COMPOSE + UNIT))

    assert set() < named <= {setting.name.upper() for setting in dataclasses.fields(Settings)}


@pytest.mark.long
def test_systemd_accepts_the_unit(file):
    unit = file("headwater@serve.service", UNIT.replace("/opt/headwater/bin/headwater", sys.executable))

    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)

    assert (done.returncode, done.stdout + done.stderr) == (0, "")


@pytest.mark.long
@pytest.mark.servers
@pytest.mark.timeout(900)
def test_the_processes_of_the_compose_file_start_at_once_and_take_over_from_each_other(
    command, new_database, home
):
    store, shop, warehouse = (new_database("postgresql") for _ in range(3))
    shop.execute("CREATE TABLE orders (id INT PRIMARY KEY); INSERT INTO orders VALUES (1)")

    def start(service, *words):
        assert "home:/var/lib/headwater" in service["volumes"]
        return command.start(*words, **service["environment"] | {"HEADWATER_STORE": store.url})

    serve = json.loads(re.search(r"^CMD (.+)", CONTAINER, re.M)[1])
    server = start(SERVICES["server"], *serve, "--host", "127.0.0.1", "--port", 0)
    workers = [
        start(SERVICES["worker"], *SERVICES["worker"]["command"])
        for _ in range(SERVICES["worker"]["deploy"]["replicas"])
    ]
    check_the_pages(address := told(server, r"Headwater is at (\S+)"))
    with signed_in(address, (home / "first-password").read_text().strip()) as admin:
        eventually(lambda: store.query("SELECT slots FROM workers ORDER BY slots") == [(0,), (4,), (4,)])
        admin.apply(f"""
{{kind: connection, name: shop, url: "{shop.url}"}}
---
{{kind: connection, name: warehouse, url: "{warehouse.url}"}}
---
{{kind: replication, name: shop, source: {{connection: shop}}, target: {{connection: warehouse}}, tables: [{{name: orders}}]}}
""")
    eventually(lambda: "orders" in warehouse.tables() and warehouse.rows("orders") == [(1,)], 300)
    ((pid,),) = store.query("SELECT pid FROM replications")
    parent = int(re.search(r"PPid:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    holder, other = sorted(workers, key=lambda worker: worker.pid != parent)
    assert holder.pid == parent

    holder.send_signal(signal.SIGTERM)
    assert command.finish(holder).returncode == 0
    shop.execute("INSERT INTO orders VALUES (2)")

    eventually(lambda: warehouse.rows("orders") == [(1,), (2,)], 300)
    for process in (server, other):
        process.send_signal(signal.SIGTERM)
        assert command.finish(process).returncode == 0
