import base64
import json
import re
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import headwater
from headwater import BuildError, DefinitionError, HeadwaterError
from headwater.connectors.programs import windows
from headwater.connectors.programs.model import Invocation
from headwater.control.access.actors import local_actor
from headwater.control.runs import history
from headwater.control.workspace import open_workspace
from headwater.engine.programs import output
from scripts.servers import PASSWORD, USER
from tests import ssh_host
from tests.databases import eventually

AWKWARD = [
    'it\'s "x"',
    "a; touch hacked",
    "%s $(touch hacked) `touch hacked`",
    "${HOME} $HOME *",
    "-n",
    "",
    "a\nb\\",
    "数",
]


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with ssh_host.running(tmp_path_factory.mktemp("sshd")) as running:
        yield running


@pytest.fixture(params=["local", pytest.param("ssh", marks=pytest.mark.servers)])
def task(request, file, tmp_path):
    """Writes a workflow of one program, which starts in the test's folder."""
    place, connection = {"folder": str(tmp_path)}, ""
    if request.param == "ssh":
        host = request.getfixturevalue("host")
        fields = {
            "host": "127.0.0.1",
            "port": host.port,
            "user": USER,
            "password": PASSWORD,
            "host_key": host.host_key,
        }
        connection = json.dumps({"kind": "connection", "name": "box", "type": "ssh", **fields}) + "\n---\n"
        place["connection"] = "box"

    def write(type="shell", parameters=(), **fields):
        step = {"name": "program", "type": type, **place, **fields}
        workflow = {"kind": "workflow", "name": "task", "parameters": dict(parameters), "steps": [step]}
        return file("task.yaml", connection + json.dumps(workflow, ensure_ascii=False))

    return write


def printed():
    with open_workspace() as workspace:
        runs = history.list_runs(workspace, local_actor()).items
        lines = history.run_log(workspace, local_actor(), "latest").items if runs else []
    return [line.message for line in lines if line.level == "OUTPUT"]


@pytest.mark.parametrize("type", ["shell", "python"])
def test_values_arrive_as_they_are(task, tmp_path, type):
    script = {
        "shell": 'printf \'%s\\0\' "$@" "${WORD}" "${env:-$${x}}" > got',
        "python": "import os, sys; open('got', 'w').write('\\0'.join([*sys.argv[1:], os.environ['WORD'], '${x}', '']))",
    }[type]
    fields = {"arguments": ["${words}", "--word=${word}", "${gap}"], "environment": {"WORD": "${word}"}}
    parameters = {"words": {"many": True}, "word": {}, "gap": {"required": False}}
    options = {"interpreter": sys.executable} if type == "python" else {}

    headwater.run(
        task(type, parameters, script=script, **fields, **options),
        {"words": AWKWARD, "word": "".join(AWKWARD)},
    )

    *got, last, _ = (tmp_path / "got").read_text().split("\0")
    assert got == [*AWKWARD, "--word=" + "".join(AWKWARD), "", "".join(AWKWARD)]
    assert re.fullmatch(r"(\$|[0-9]+)\{x\}", last)
    assert not (tmp_path / "hacked").exists()


def test_a_file_is_run_whatever_its_path_holds(task, file, tmp_path):
    name = "-it's; $(touch hacked) %s.sh"
    file(f"{name}/{name}", "echo ran")

    headwater.run(
        task(parameters={"name": {}}, folder=f"{tmp_path}/${{name}}", file="${name}"), {"name": name}
    )

    assert printed() == ["ran"]


def test_a_failure_gives_its_status_and_last_line(task):
    with pytest.raises(HeadwaterError, match="step program: it exited with status 3; its last line: no luck"):
        headwater.run(task(script="echo trying\r\ncat\r\nprintf 'no luck' >&2\r\nexit 3\r\n"))

    assert printed() == ["trying", "no luck"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"script": "true", "folder": "/no/such/folder"}, "/no/such/folder"),
        ({"script": "true", "interpreter": "no-such-shell -e"}, "status 127.*no-such-shell"),
        ({"script": "false; echo went on", "interpreter": "sh -e"}, "status 1$"),
        ({"script": "kill -TERM 0"}, "ended without a status"),
        ({"script": "echo 数", "encoding": "cp1252"}, "line 1 of the script cannot be written in cp1252"),
    ],
)
def test_what_goes_wrong_is_named(task, fields, message):
    with pytest.raises(HeadwaterError, match=message):
        headwater.run(task(**fields))


def test_a_host_may_speak_another_encoding(task, tmp_path):
    headwater.run(task(script='echo "订单 $1" | tee got', arguments=["許功蓋"], encoding="gb18030"))

    assert printed() == ["订单 許功蓋"]
    assert (tmp_path / "got").read_bytes() == "订单 許功蓋\n".encode("gb18030")


# A child, one in a session of its own, an orphan in one, and one that has no environment and ignores SIGTERM.
TREE = """
linger='echo $$ >> pids; exec sleep 300'
sh -c "$linger" &
setsid sh -c "$linger" &
(setsid sh -c "$linger" &)
env -i setsid sh -c "trap '' TERM; $linger" &
while [ "$(cat pids | wc -l)" -lt 4 ]; do sleep 0.05; done 2>/dev/null
echo $$ >> pids
echo "all are up"
sleep 300
"""


def survivors(folder):
    pids = (folder / "pids").read_text().split()
    assert len(pids) == 5
    return [pid for pid in pids if (stat := Path(f"/proc/{pid}/cmdline")).exists() and stat.read_bytes()]


def test_a_timeout_ends_all_that_the_program_started(task, tmp_path):
    with pytest.raises(HeadwaterError, match="it took longer than 3s, so it was ended"):
        headwater.run(task(script=TREE, timeout="3s"))

    assert survivors(tmp_path) == []


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_output_is_live_and_nothing_outlives_a_run_that_is_stopped_or_killed(task, command, tmp_path, sent):
    process = command.start("run", task(script=TREE))
    assert process.stderr.readline() == "program | all are up\n"
    eventually(lambda: printed() == ["all are up"])

    process.send_signal(sent)

    assert command.finish(process).returncode == (130 if sent == signal.SIGINT else -sent)
    eventually(lambda: not survivors(tmp_path))


def test_a_program_may_leave_a_daemon_behind(task, tmp_path):
    headwater.run(task(script="(until [ -e go ]; do sleep 0.05; done; touch went) &"))

    (tmp_path / "go").touch()

    eventually((tmp_path / "went").exists)


def test_a_local_program_is_found_beside_its_file_and_sees_no_setting(file, monkeypatch):
    monkeypatch.setenv("HEADWATER_ADMIN_PASSWORD", "not for programs")
    file("job/tell.py", "import os; print([name for name in os.environ if name.startswith('HEADWATER')])")

    headwater.run(
        file("job/task.yaml", "kind: workflow\nname: task\nsteps: [{name: p, type: python, file: tell.py}]")
    )

    assert printed() == ["[]"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("type: shell", "give exactly one of script, file"),
        ("type: shell, script: x, timeout: soon", "expected a duration"),
        ("type: shell, script: x, encoding: utf-16", "no encoding that a shell can use"),
        ("type: shell, script: x, environment: {a-b: c}", "a variable's name has"),
        ("type: bat, script: x", '"connection" is missing'),
    ],
)
def test_a_wrong_definition_is_refused(file, fields, message):
    with pytest.raises(DefinitionError, match=message):
        headwater.run(file("task.yaml", f"kind: workflow\nname: task\nsteps: [{{name: p, {fields}}}]"))


@given(st.data())
def test_output_reads_the_same_however_it_is_cut_up(data):
    whole = "数据\r\n10%\r50%\r100%\n\x1b[31mred\x1b[0m\0\n\n" + "x" * 9000 + "\nlast\nmark 7\nlate\n"
    rest, lines = whole.encode(), []
    reader = output.Output("mark", "utf-8", lines.append)
    while rest and reader.status is None:
        size = data.draw(st.sampled_from([1, 2, 7, 5000]))
        size = size if size > 7 or not rest.startswith(b"x" * 20) else 1000
        reader.add(rest[:size])
        rest = rest[size:]
    reader.finish()

    assert (lines, reader.status) == (["数据", "100%", "red\ufffd", "x" * 4000 + "…", "last"], 7)


def test_endless_output_keeps_its_start_and_its_end():
    lines = []
    reader = output.Output("mark", "utf-8", lines.append)

    reader.add("".join(f"{n}\n" for n in range(20_000)).encode())
    reader.finish()

    assert lines == [
        *map(str, range(10_000)),
        "… 9,900 lines are left out …",
        *map(str, range(19_900, 20_000)),
    ]


def test_arguments_of_a_batch_file_are_quoted_for_cmd():
    line = windows.command_line(["a b", "", "x&del *|y^>z", "%PATH% !PATH!", "C:\\dir\\", "$(x); 'y'"])

    assert line == (
        '/d /e:on /v:off /s /c ""%_HEADWATER_FILE%" "a b" "" "x&del *|y^>z" '
        '"%%cd:~,%PATH%%cd:~,% !PATH!" "C:\\dir\\" "$(x); \'y\'""'
    )


@pytest.mark.parametrize("argument", ['a" & del * & "', "a\nb", "a\rb", "x" * 8000])
def test_an_argument_that_cmd_cannot_take_safely_is_refused(argument):
    with pytest.raises(BuildError):
        windows.command_line([argument])


def test_no_text_of_a_user_stands_in_the_windows_command_or_its_script():
    text = "'; Remove-Item ‘x’ $(y) `z"
    wrapper = windows.wrap(Invocation([], None, text, [text], {"NAME": text}, text, "utf-8"))
    script = base64.b64decode(wrapper.given).decode()

    assert re.fullmatch(r"[A-Za-z0-9 +/=-]+", wrapper.command)
    assert "Remove-Item ‘" not in script
    values = [
        base64.b64decode(found).decode() for found in re.findall(r"FromBase64String\('(.*?)'\)", script)
    ]
    assert values == [text, text, text, windows.command_line([text])]


@pytest.mark.parametrize("declared", [{"required": False}, {"default": ""}])
def test_a_folder_with_no_value_is_not_the_home_folder(task, declared):
    with pytest.raises(HeadwaterError, match="the folder is NULL or empty"):
        headwater.run(task(parameters={"place": declared}, script="true", folder="${place}"))
