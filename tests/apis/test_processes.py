"""The real commands, as the manual has them."""

import json
import os
import re
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

import headwater
from scripts import servers
from tests.apis.rig import Rig, briefly_on
from tests.databases import eventually

EXAMPLES = Path(headwater.__file__).with_name("examples")


@briefly_on("sqlite", of=["sqlite", "postgresql"])
def test_the_example_works_as_written(database, command, serve, monkeypatch):
    monkeypatch.setenv("WAREHOUSE_URL", database.url)
    monkeypatch.setenv("REPORTS_APP_CODE", "s3cret")
    served = serve()
    assert command("apply", EXAMPLES / "orders", "--deploy").returncode == 0
    assert command("run", "summarise_orders").returncode == 0
    assert command("apply", EXAMPLES / "service", "--deploy").stderr == ""

    url = f"{served.url}service/reports/orders/by-tier?tier=gold&pageNum=1&pageSize=1&returnTotalNum=true"
    expected = json.loads(
        "".join(re.findall(r'^#\s+([{"].*)', (EXAMPLES / "service/api.yaml").read_text(), re.M))
    )
    assert httpx.get(url, headers={"Authorization": "AppCode s3cret"}).json() == expected

    code = command("apps", "rotate", "reports").stdout.strip()
    assert [
        httpx.get(url, headers={"Authorization": f"AppCode {own}"}).status_code for own in ("s3cret", code)
    ] == [401, 200]
    assert json.loads(command("apis", "try", "orders_by_tier", "-p", "tier=gold").stdout)["rowCount"] == 2
    assert code not in served.stop()
    assert re.search(r"reports +orders_by_tier +127.0.0.1 +401", command("apis", "calls").stdout)
    assert re.search(r"GET orders/by-tier +reports +3 +1 +0", command("apis").stdout)
    assert "/service/reports/orders/by-tier" in command("apps", "show", "reports").stdout


def _children(process):
    listed = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    return [int(pid) for pid in listed if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]


def _is_gone(pid):
    stat = Path(f"/proc/{pid}/stat")
    return not stat.exists() or ") Z " in stat.read_text()


@pytest.mark.long
def test_the_service_runs_alone_in_several_processes(admin, sqlite, command):
    process = command.start("service", "--port", 0, "--processes", 2)
    rig = Rig(admin, re.fullmatch(r"The data service is at (\S+)\n", process.stdout.readline())[1])
    sqlite.execute("CREATE TABLE t (a)")
    rig.connect(sqlite)
    rig.serve("one", "SELECT 1 AS a")

    assert rig.column("one") == [1]
    for path in ("", "api/v1/resources", "openapi.json", "metrics"):
        assert (
            rig.http.get(f"../{path}", headers={"Authorization": f"Bearer {admin.token}"}).status_code == 404
        )
    first, second = _children(process)
    os.kill(first, signal.SIGKILL)
    eventually(lambda: len(set(_children(process)) - {first, second}) == 1)
    assert httpx.get(f"{rig.url}open/one").is_success
    children = _children(process)
    process.kill()
    eventually(lambda: all(map(_is_gone, children)))


@pytest.mark.servers
@pytest.mark.long
@pytest.mark.parametrize("product", ["postgresql", "mariadb"])
def test_calls_fail_cleanly_while_the_database_restarts_and_then_recover(rig, product):
    with servers.running(product) as server:
        with server.connect() as connection:
            connection.cursor().execute("CREATE DATABASE shop")
        rig.connect(server.url("shop"))
        rig.serve("one", "SELECT 1 AS a")
        replies, stop = Counter(), threading.Event()

        def call():
            while not stop.wait(0.005):
                replies[(reply := rig.get("one")).status_code, reply.json()["message"]] += 1

        good, bad = (200, "success"), (503, "this API cannot answer now; try again later")
        with ThreadPoolExecutor(4) as threads:
            callers = [threads.submit(call) for _ in range(4)]
            try:
                eventually(lambda: replies[good] > 20)
                server.restart(0.5)
                before = replies[good]
                eventually(lambda: replies[good] > before + 20)
            finally:
                stop.set()
        assert [caller.result() for caller in callers] == [None] * 4
        assert set(replies) == {good, bad}
