import json
import os
import pty
import subprocess
import sys

import pytest

from tests.bundles.samples import schedule, server, several, task
from tests.serving import Served


@pytest.fixture
def sites(test, prod):
    test.apply(several(server(), task(), schedule()), folder="Sales")
    prod.apply(server("live", "prod.invalid"))
    return {"HEADWATER_HOME": str(test.workspace.settings.home)}


def test_from_test_to_production_unattended(sites, command, test, prod):
    out = command("export", "out", "load", **sites)
    assert (
        out.stdout
        == "exported 2 resources to out: 1 connection, 1 workflow\nconnection/db went without its password\n"
    )
    assert "schedule/nightly: left out; --schedules" in out.stderr
    test.save(prod.workspace.settings.home.parent / "out")

    done = command("import", "out", "--map", "db=live", "--deploy")

    assert done.returncode == 0, done.stderr
    lines = done.stdout.splitlines()
    assert lines[:5] == [
        "PLAN    RESOURCE          FOLDER  NOTES",
        "new     workflow/load     /Sales  to deploy",
        "new     schedule/nightly  /Sales  left off; --start turns it on",
        "mapped  connection/db     /       uses live",
        "new     folder            /Sales",
    ]
    assert lines[-1] == "imported 2 resources, and deployed 1"
    for path in ("out", "out/Sales"):
        applied = command("apply", path)
        assert (applied.returncode, "use headwater import" in applied.stderr) == (2, True)


@pytest.mark.long
def test_the_plan_is_shown_before_the_import_begins(sites, command, test, prod, tmp_path):
    test.save(tmp_path / "out")

    with prod.workspace.store.editing():
        importing = command.start("import", "out", "--map", "db=live")
        shown = [importing.stdout.readline() for _ in range(6)]
        assert (shown[-1].endswith(": 2 new, 1 mapped\n"), prod.listed()) == (True, ["/live"])

    assert (importing.wait(), len(prod.listed())) == (0, 3)


@pytest.mark.long
def test_a_conflict_is_shown_with_the_ways_out(sites, command, prod):
    command("export", "out.zip", **sites)
    prod.apply(task(sql="SELECT 9", connection="live"))

    refused = command("import", "out.zip", "--map", "db=live")
    shown = command("import", "out.zip", "--map", "db=live", "--dry-run", "--diff")

    assert (refused.returncode, shown.returncode) == (1, 1)
    assert "conflict  workflow/load" in refused.stdout
    assert "--overwrite NAME or --keep NAME" in refused.stderr
    assert '+  - {name: one, type: sql, connection: live, sql: "SELECT 1"}' in shown.stdout
    assert prod.listed() == ["/live", "/load"]


@pytest.mark.long
@pytest.mark.parametrize(("answer", "status", "count"), [("n", 1, 1), ("y", 0, 4)])
def test_on_a_terminal_it_asks_first(sites, test, prod, tmp_path, answer, status, count):
    test.save(tmp_path / "out")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{answer}\n".encode())

    done = subprocess.run(
        [sys.executable, "-m", "headwater", "import", "out"],
        stdin=terminal,
        capture_output=True,
        text=True,
        check=False,
    )

    os.close(keyboard)
    os.close(terminal)
    assert "missing here, so made as postgresql://test.invalid; needs its password" in done.stdout
    assert ("Import it?" in done.stderr, done.returncode, len(prod.listed())) == (True, status, count)


@pytest.mark.long
def test_both_work_on_a_server(sites, command, test, prod, tmp_path):
    served = Served.start(command)
    remote = {
        "HEADWATER_HOME": str(tmp_path / "laptop"),
        "HEADWATER_SERVER": served.url,
        "HEADWATER_TOKEN": served.admin.token,
    }
    test.save(tmp_path / "out")
    options = ["--map", "db=live", "--deploy", "--start", "--json"]

    plan = json.loads(command("import", "out", *options, "--dry-run", **remote).stdout)
    assert prod.listed() == ["/live"]
    stale = command("import", "out", "--plan", plan["id"], **remote)
    done = command("import", "out", *options, "--plan", plan["id"], **remote)
    command("export", "back.zip", **remote)

    assert (stale.returncode, "has changed since that plan" in stale.stderr) == (1, True)
    assert json.loads(done.stdout) == plan
    assert prod.show("nightly").resource.deployed_by == "admin"
    assert (tmp_path / "back.zip").read_bytes() == prod.export()
    served.stop()


@pytest.mark.long
def test_file_names_are_utf_8_in_any_locale(sites, command, test, prod, tmp_path):
    test.apply(task("订单"), folder="销售")
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

    command("export", "out", **sites, **plain)
    command("import", "out", **plain)

    assert (tmp_path / "out/销售/订单.workflow.yaml").exists()
    assert "/销售/订单" in prod.listed()
