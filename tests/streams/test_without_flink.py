"""What needs no JVM: definitions, jars, and the words for what is missing or has gone wrong."""

import hashlib
import json
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink import faults, jars
from headwater.connectors.flink.programs import statements_in
from headwater.connectors.flink.setup import FlinkSetup
from headwater.control.access.actors import local_actor
from headwater.control.streams import showing
from headwater.control.streams.holding import StreamLease
from headwater.control.streams.recording import Record
from headwater.control.workspace import open_workspace
from headwater.engine.context import Unobserved
from headwater.engine.streams.programs import secrets_of
from headwater.engine.streams.saved_plans import saved_plan_in
from headwater.errors import BuildError, DefinitionError
from headwater.lineage import payload
from headwater.lineage.openlineage import Dataset
from headwater.spec.streams import Stream
from headwater.spec.yaml_files import load, load_texts
from headwater.spec.yaml_writing import to_yaml
from headwater.store import streams
from tests.lineage.notation import read

STREAM = "kind: stream\nname: s\nmode: batch\n"


def test_a_version_keeps_its_files_and_reads_back_the_same(file, tmp_path):
    sql, code = "-- 中文\nINSERT INTO t SELECT '$${x}', ${n};\n", "x = f'${env:HOME}'\n"
    file("job/a.sql", b"\xef\xbb\xbf" + sql.replace("\n", "\r\n").encode())
    file("job/lib/udfs.py", code.replace("\n", "\r"))
    fields = "parameters: {n: {}}  # kept\nsql_file: a.sql\npython_files: [lib/udfs.py]\njars: [u.jar]"

    (loaded,) = load([file("job/stream.yaml", STREAM + fields)])

    assert loaded.resource.files == {"a.sql": sql, "lib/udfs.py": code}
    assert "# kept" in loaded.text
    for text in (loaded.text, to_yaml(loaded.document())):
        assert load_texts([("yaml", text)], tmp_path)[0].resource == loaded.resource
    with pytest.raises(DefinitionError, match='"a.sql" is not under files'):
        load_texts([("yaml", STREAM + fields)], tmp_path / "job")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("", "give exactly one of sql, sql_file, plan_file, nodes"),
        ("sql_file: gone.sql", "s.yaml:4: .*gone.sql: No such file"),
        ("sql: x\nsettings: {execution.target: local}", 's.yaml:5: Headwater sets "execution.target" itself'),
        ("sql: x\npython_files: [my-udfs.py]\nfiles: {my-udfs.py: x}", "s.yaml:5: expected a module"),
        ("sql: x\nsources: {a: {connection: c}}", "s.yaml:5: give exactly one of table, path"),
        ("nodes: [{name: a, type: read, source: {connection: c, table: t}}]", "a stream needs a write node"),
    ],
)
def test_a_wrong_definition_says_where(file, fields, message):
    with pytest.raises(DefinitionError, match=message):
        load([file("s.yaml", STREAM + fields)])


def test_without_java_it_says_what_to_install(file, command, tmp_path):
    done = command("run", file("s.yaml", f"{STREAM}sql: SELECT 1"), JAVA_HOME=str(tmp_path))

    assert done.returncode == 1
    assert "Flink needs Java, and JAVA_HOME has none; install Java 17" in done.stderr
    assert (
        json.loads(command("streams", "starts", "s", "--json").stdout)["starts"][0]["outcome"]
        == "not_started"
    )


def test_a_jar_is_fetched_once_and_used_only_with_its_checksum(file, tmp_path, monkeypatch):
    jar = jars.Jar("org.example:kit:1.0", hashlib.sha256(b"real").hexdigest())
    monkeypatch.setitem(jars.JARS, "kit", (jar,))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    told = []

    def find(**setup):
        return jars.jars_for(["kit"], FlinkSetup(**setup), Cancellation(), told.append)

    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        repository = f"http://127.0.0.1:{server.server_port}/maven/"
        with pytest.raises(BuildError, match=r"answered 404\. Or put kit-1\.0\.jar in a folder"):
            find(repository=repository)
        file("maven/org/example/kit/1.0/kit-1.0.jar", "fake")
        with pytest.raises(BuildError, match="what came does not have the SHA-256"):
            find(repository=repository)
        file("maven/org/example/kit/1.0/kit-1.0.jar", "real")
        assert [path.read_text() for path in find(repository=repository)] == ["real"]
        server.shutdown()
    assert (len(find(repository=repository)), told) == (1, ["fetching kit-1.0.jar"] * 3)

    folder = file("jars/own.jar", "").parent
    with pytest.raises(BuildError, match=r"lacks kit-1\.0\.jar, which is org\.example:kit:1\.0"):
        find(jars=str(folder))
    file("jars/kit-1.0.jar", "cut")
    with pytest.raises(BuildError, match="is damaged or is another file"):
        find(jars=str(folder))
    file("jars/kit-1.0.jar", "real")
    assert [path.name for path in find(jars=str(folder))] == ["kit-1.0.jar", "own.jar"]


@pytest.mark.parametrize(
    "script",
    [
        "A ';';\n /* ; */ INSERT 1; -- ;\nINSERT `;`",
        "A ';';\nEXECUTE STATEMENT SET BEGIN INSERT 1;\nINSERT `;`; END;",
        "A ';'; begin statement set;\nINSERT 1;\r\n;EXECUTE INSERT `;`; end",
    ],
)
def test_a_script_is_cut_into_statements_with_their_lines(script):
    assert [(one.sql, one.line) for one in statements_in(script)] == [
        ("A ';'", 1),
        ("INSERT 1", 2),
        ("INSERT `;`", 3),
    ]


def test_a_stack_trace_becomes_its_cause():
    frames = "\n\tat org.example.A.b(A.java:1)\n\t... 3 more\n"
    python = 'Traceback (most recent call last):\n  File "/t/udfs.py", line 7, in f\n    return 1 / 0\n           ~~^~~\nZeroDivisionError: division by zero'

    assert faults.cause_in(f"a.b.JobException: Recovery is suppressed{frames}Caused by: java.io.IOException: disk full{frames}") == "disk full"  # fmt: skip
    assert faults.cause_in(f"java.lang.ClassNotFoundException: com.shop.Udf{frames}") == "ClassNotFoundException: com.shop.Udf"  # fmt: skip
    assert faults.cause_in(f"java.lang.NullPointerException{frames}") == "NullPointerException"
    assert faults.cause_in(f"java.lang.RuntimeException: {python}{frames}") == "ZeroDivisionError: division by zero (in udfs.py, line 7)"  # fmt: skip


def test_passwords_in_its_sql_and_settings_are_known_without_planning():
    settings = {"s3.secret-key": "it's", "security.delegation.tokens.enabled": "false", "a": "b"}
    stream = Stream(name="s", sql="CREATE TABLE t WITH ('password' = '${word}')", settings=settings)

    assert secrets_of(stream, SimpleNamespace(connections={}, parameters={"word": "hush"})) == [
        "hush",
        "it's",
    ]


def test_a_payload_comes_back_whole_or_keeps_its_table_edges(monkeypatch):
    sent = payload.Payload("ns", "名", True, read("INSERT INTO t SELECT x, y FROM a WHERE k > 0"), {"a": Dataset("n", "a", (("x", "INT"),))})  # fmt: skip
    text = payload.packed(sent)
    assert payload.unpacked(text) == sent
    with pytest.raises(ValueError, match="newer Headwater"):
        payload.unpacked(text.replace('"format":1', '"format":2'))

    monkeypatch.setattr(payload, "MOST_BYTES", len(text) - 1)
    cut = payload.unpacked(payload.packed(sent))
    assert (cut.lineage.status, cut.lineage.tables) == ("UNAVAILABLE", (("a", "t"),))
    assert replace(cut, lineage=sent.lineage) == sent


@given(st.dictionaries(st.sampled_from(["format", "plan", "lineage", "definitions", "places"]), st.none() | st.just(1) | st.text(max_size=2) | st.lists(st.integers(), max_size=1)))  # fmt: skip
def test_a_damaged_plan_is_refused_by_name(data):
    for text in (json.dumps(data), json.dumps(data)[:-1]):
        with pytest.raises(BuildError, match=r"p\.json is not a plan"):
            saved_plan_in(text, "p.json", is_batch=True)


def test_a_stream_s_log_keeps_only_its_level():
    with open_workspace() as workspace:
        lease = StreamLease(workspace, "own")
        with workspace.store.editing() as store:
            streams.add(
                store, stored := streams.StoredStream(id="own", name="s", actor_name="ada", actor_id=None)
            )
            assert lease.take(store, stored)
        record = Record(lease, Unobserved(), "WARNING")
        for level in ("INFO", "OUTPUT", "WARNING", "ERROR"):
            record.log(level, level.lower())
        record.save()

        assert [line.message for line in showing.stream_log(workspace, local_actor(), "s").items] == [
            "error",
            "warning",
        ]
