import io
import json
import os
import subprocess
import sys
import textwrap
import zipfile

import pytest

from tests.databases import Database
from tests.serving import Served

PASSPHRASE = "open sesame 1001"
SALES = "id,shop,amount\n1,north,5.50\n2,north,9.25\n3,south,1.00\n4,south,70.00\n5,south,3.75\n"
DEFINITIONS = """
{{kind: connection, name: box, type: lockbox, folder: {folder}/boxes, passphrase: {passphrase}, longest_text: 8}}
---
{{kind: connection, name: here, type: files, root: {folder}}}
---
{{kind: connection, name: db, url: "sqlite:///{folder}/db.sqlite"}}
---
kind: workflow
name: best
parameters: {{most: {{type: number, default: 1}}}}
steps:
  - name: pack
    type: copy
    source: {{connection: here, path: sales.csv}}
    target: {{connection: box, table: sales, mode: replace}}
  - name: rank
    type: dataflow
    after: [pack]
    nodes:
      - {{name: sales, type: read, source: {{connection: box, table: sales}}}}
      - {{name: top, type: top_rows, input: sales, per: shop, by: AMOUNT, rows: "${{most}}", where: amount < 50}}
      - {{name: out, type: write, input: top, target: {{connection: db, table: best, mode: replace}}}}
"""


@pytest.fixture
def definitions(file, tmp_path):
    file("sales.csv", SALES)
    (tmp_path / "boxes").mkdir()
    return file("task.yaml", DEFINITIONS.format(folder=tmp_path, passphrase=PASSPHRASE))


@pytest.fixture
def script(lockbox_site, having, definitions):
    """Runs Python that has the package, and the definitions deployed. `failure` gives an error's message."""
    start = f"""
import pytest, sqlite3, headwater
from headwater import copy, run
headwater.apply({str(definitions)!r}, deploy=True)
def failure(work, *arguments, **options):
    with pytest.raises(headwater.HeadwaterError) as raised:
        work(*arguments, **options)
    return raised.value.message
def write(name, text):
    open(name, "w").write(text)
    return name
def held(table):
    copy("box", "out.csv", table=table, mode="replace")
    return open("out.csv").read().split()[1:]
"""

    def run(text, *sites):
        environment = os.environ | having(lockbox_site, *sites)
        done = subprocess.run(
            [sys.executable, "-c", start + textwrap.dedent(text)],
            env=environment,
            text=True,
            capture_output=True,
        )
        assert done.returncode == 0, done.stderr

    return run


def package(file, name, text):
    file(f"{name}/{name}.py", textwrap.dedent(text))
    file(f"{name}/{name}-1.dist-info/METADATA", f"Name: {name}\nVersion: 1\n")
    return file(
        f"{name}/{name}-1.dist-info/entry_points.txt", f"[headwater.plugins]\n{name} = {name}\n"
    ).parents[1]


def member(schema, field, title):
    return next(own for own in schema["properties"][field]["items"]["oneOf"] if own.get("title") == title)


def test_a_built_package_adds_a_connector_and_an_operator(script):
    script("""
        run("task.yaml")
        assert sqlite3.connect("db.sqlite").execute("SELECT id FROM best ORDER BY 1").fetchall() == [(2,), (5,)]
    """)


@pytest.mark.long
def test_a_server_offers_runs_traces_and_exports_what_a_package_adds(
    command, lockbox_site, having, definitions, home
):
    served = Served.start(command, **having(lockbox_site))
    admin = served.admin
    admin.apply(definitions.read_text())

    run = admin.ended(admin("POST /runs", ref="best"))

    assert run["status"] == "SUCCESS", run["error"]
    assert Database("sqlite", "db.sqlite").query("SELECT id FROM best ORDER BY 1") == [(2,), (5,)]
    assert admin("POST /connections/box/test")["message"] == "tables that it opens: 1"
    assert "sales" in json.dumps(admin("GET /connections/box/tables"))

    schemas = admin("GET /schemas")
    passphrase = schemas["connections"]["lockbox"]["json_schema"]["properties"]["passphrase"]
    assert (passphrase["format"], passphrase["description"]) == (
        "password",
        "What the tables are encrypted with.",
    )
    dataflow = member(schemas["kinds"]["workflow"], "steps", "Dataflow")
    assert member(dataflow, "nodes", "TopRows")["properties"]["where"]["format"] == "sql"

    impact = admin("GET /lineage/impact", table="sales.csv", column="amount")
    roles = {(c["table"].rpartition("/")[2], c["column"]): c["role"] for c in impact["columns"]}
    assert roles == {
        ("sales", "amount"): "DIRECT",
        ("best", "amount"): "DIRECT",
        ("best", "id"): "INDIRECT",
        ("best", "shop"): "INDIRECT",
    }

    shown = admin("GET /resources/box")
    assert shown["secrets"] == ["passphrase"]
    with zipfile.ZipFile(io.BytesIO(admin.send("POST", "/export").content)) as bundle:
        exported = b"".join(map(bundle.read, bundle.namelist())).decode()
    assert "type: lockbox" in exported
    assert PASSPHRASE not in exported + json.dumps(shown) + served.stop()
    assert not any(PASSPHRASE.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


@pytest.mark.long
def test_copies_are_atomic_find_dirty_rows_and_keep_their_cursor(script):
    script("""
        copy("sales.csv", "box", cursor="id")
        more = write("sales.csv", open("sales.csv").read() + "6,far far west,1.00\\n7,east,2.00\\n")
        assert "line 7, column shop: is longer than 8 characters" in failure(copy, more, "box", cursor="id")
        assert len(held("sales")) == 5
        copy(more, "box", cursor="id", max_dirty=1)
        assert held("sales")[4:] == ["5,south,3.75", "7,east,2.00"]

        assert "line 2, column id" in failure(copy, write("bad.csv", "id\\nsix\\n"), "box", to="sales")
        assert "takes mode append or replace, not upsert" in failure(copy, more, "box", mode="upsert", key="id")
        assert 'no table "sails"' in failure(copy, "box", "db", table="sails")
        assert "cannot run a query" in failure(copy, "box", "db", query="SELECT 1", to="one")
        copy(write("one.csv", "id\\n1\\n"), "box", to="sales", mode="replace")
        assert held("sales") == ["1,,"]
        assert "rows were replaced" in failure(copy, more, "box", cursor="id")

        import duckdb
        with duckdb.connect("odd.duckdb") as odd:
            odd.execute("CREATE TABLE odd AS SELECT d::DATE AS d, [1, 2] AS l FROM (VALUES ('2026-01-02'), ('infinity')) v(d)")
        assert '"infinity" does not fit' in failure(copy, "duckdb:///odd.duckdb", "box", table="odd")
        copy("duckdb:///odd.duckdb", "box", table="odd", max_dirty=1)
        assert held("odd") == ['2026-01-02,"[1,2]"']
    """)


@pytest.mark.long
def test_syncs_checks_and_steps_take_its_connection(script):
    script("""
        copy("sales.csv", "box")
        copy("sales.csv", "box", to='"a.b"')
        run(write("s.yaml", "{kind: sync, name: s, source: {connection: box}, target: {connection: db}}"))
        assert sqlite3.connect("db.sqlite").execute('SELECT count(*) FROM sales, "a.b"').fetchone() == (25,)
        assert headwater.diff("box", "box", table="sales", to='"a.b"', key=["id"]).equal
        check = "{kind: check, name: c, tables: [{source: {connection: box, table: sales}, rules: [{type: unique, columns: [shop]}]}]}"
        with pytest.raises(headwater.NotPassed):
            run(write("c.yaml", check))

        shred = "{kind: workflow, name: w, steps: [{name: s, type: lockbox_shred, connection: %s, table: sales}]}"
        assert "is of type sqlite, not lockbox" in failure(run, write("w.yaml", shred % "db"))
        run(write("w.yaml", shred % "box"))
        assert 'no table "sales"' in failure(held, "sales")

        wrong = open("task.yaml").read().replace("by: AMOUNT", "by: shop")
        assert 'step rank, node top: "shop" is text' in failure(run, write("wrong.yaml", wrong))
    """)


@pytest.mark.long
def test_its_secret_is_needed_and_follows_no_change_of_its_fields(
    command, lockbox_site, having, definitions, file
):
    served = Served.start(command, **having(lockbox_site))
    admin = served.admin
    admin.apply(definitions.read_text())
    shown = admin("GET /resources/box")

    for change, kept in (({"description": "ours"}, ["passphrase"]), ({"longest_text": 9}, [])):
        revision = admin("GET /resources/box")["resource"]["revision"]
        admin(
            "PUT /resources/box/draft", definition={"document": shown["document"] | change}, revision=revision
        )
        assert admin("GET /resources/box")["secrets"] == kept
    assert 'connection "box" has no passphrase' in admin.refused("POST /resources/box/publish", deploy=True)
    ann, own = admin.user("ann", "developer", edit="/"), shown["document"] | {"name": "own"}
    assert 'takes the permission "local"' in ann.refused("POST /apply", definitions=[{"document": own}])
    served.stop()


@pytest.mark.long
def test_a_bundle_takes_it_to_another_installation(command, lockbox_site, having, definitions, tmp_path):
    here = having(lockbox_site)
    there = here | {"HEADWATER_HOME": str(tmp_path / "there")}
    command("apply", definitions, "--deploy", **here)
    assert command("export", "bundle", **here).returncode == 0

    assert "passphrase" in command("import", "bundle", "--deploy", "--yes", **there).stdout
    assert 'connection "box" has no passphrase' in command("run", "best", **there).stderr
    with next(tmp_path.glob("bundle/box.*")).open("a") as sheet:
        sheet.write("passphrase: ${env:BOX}\n")
    assert command("import", "bundle", "--deploy", "--yes", BOX="another", **there).returncode == 0

    assert command("run", "best", **there).returncode == 0
    assert "the passphrase does not open sales.box" in command("run", "best", **here).stderr


@pytest.mark.long
def test_a_missing_or_broken_package_says_so_and_loses_nothing(
    command, lockbox_site, having, definitions, file, tmp_path
):
    broken = package(file, "broken", "import its_driver")
    command("apply", definitions, "--deploy", **having(lockbox_site))

    for words in (["run", "best"], ["resources", "show", "box"], ["export", "bundle"]):
        assert "install that package beside Headwater" in command(*words).stderr
    cause = "the plug-in broken could not be loaded: ModuleNotFoundError: No module named 'its_driver'"
    assert cause in command("run", "best", **having(broken)).stderr
    assert cause in " ".join(command("doctor", **having(broken)).stdout.split())
    assert "best" in command("resources").stdout
    assert command("copy", "sales.csv", "db").returncode == 0
    assert command("key", "rotate").returncode == 0
    assert command("backup", "all.hwb", "--with-key").returncode == 0

    served = Served.start(command, **having(broken))
    assert "postgresql" in served.admin("GET /schemas")["connections"]
    assert "box" in [own["resource"]["name"] for own in served.admin("GET /connections")["items"]]
    assert served.admin("GET /lineage/summary")
    assert cause in served.admin.refused("POST /runs", ref="best")
    served.stop()

    restored = {"HEADWATER_HOME": str(tmp_path / "restored")}
    assert command("restore", "all.hwb", **restored).returncode == 0
    assert command("run", "best", **restored, **having(broken, lockbox_site)).returncode == 0
    assert command("resources", "delete", "best", "box").returncode == 0


@pytest.mark.long
def test_its_own_failures_are_named_and_hold_no_secret(script, file):
    faulty = """
        from contextlib import contextmanager, suppress
        from typing import Literal
        import pyarrow as pa
        from pydantic import SecretStr
        from headwater import plugins

        class Faulty(plugins.Connection):
            type: Literal["faulty"] = "faulty"
            token: SecretStr
            def data_address(self):
                return "faulty://"

        @plugins.connector(Faulty)
        class Connector:
            table = plugins.Table(pa.schema({"id": pa.int64()}))
            modes, existing, checkpoints = ["append"], None, None
            def __init__(self, spec):
                self.token = spec.token.get_secret_value()
            @contextmanager
            def open_source(self, table, cancellation):
                with suppress(Exception):
                    yield self
            def batches(self, request):
                yield pa.record_batch({"id": ["1"]})
                raise OSError(f"GET /?token={self.token}")
            open_target = open_source
            def begin(self, load): ...
            def write(self, rows):
                return len(rows)
            def commit(self, checkpoints): ...
    """
    text = """
        headwater.apply(write("f.yaml", "{kind: connection, name: f, type: faulty, token: hush-hush}"))
        assert 'the plug-in of type "faulty" failed with OSError: GET /?token=***' in failure(copy, "f", "box", table="t")
        assert 'no table "t"' in failure(held, "t")
        # It has nowhere to keep a checkpoint.
        assert [copy("sales.csv", "f", cursor="id").steps[0].rows_written for _ in "12"] == [5, 0]
    """
    script(text, package(file, "faulty", faulty))
