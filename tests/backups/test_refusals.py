"""What cannot be restored or written is refused with its cause, and nothing changes."""

import json
import random
import signal
import stat
import subprocess
import sys
import zipfile

import pytest

from headwater import Conflict, HeadwaterError
from headwater.control.backups.taking import verify_backup
from headwater.control.workspace import open_workspace
from tests.backups.stores import apply, password
from tests.databases import params
from tests.small_disk import on_a_small_disk
from tests.store.test_opening import content_of

STATE = "streams/s/savepoints/savepoint-1/_metadata"


@pytest.fixture
def backup(new_home, file):
    original = new_home()
    apply(file)
    file(f"{original.path.name}/{STATE}", "state")
    return original.back_up()


def rewritten(path, change, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(manifest := json.loads(members["manifest.json"]), members)
    with zipfile.ZipFile(other := path.with_name("changed.zip"), "w", compression) as archive:
        for name, content in (members | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)
    return other


def with_file(path):
    def change(manifest, members):
        manifest["files"][path], members[f"home/{path}"] = {"size": 1, "modified_ns": 0}, "x"

    return change


def test_a_backup_that_is_newer_or_wrong_is_refused(new_home, backup, tmp_path):
    copy = new_home()
    for change, message in [
        (
            lambda m, _: m.update(format=2, version="9.0", tables="other"),
            'a newer Headwater, "9.0", and has format 2',
        ),
        (lambda m, _: m.update(revision="9999"), "a newer Headwater.* revision 9999; upgrade"),
        (lambda m, _: m.update(revision="0019"), "from before Headwater's first release"),
        (lambda m, _: m.update(revision="head"), 'no store has the revision "head"'),
        (lambda m, _: m.pop("tables"), "manifest.json.* missing required field `tables`"),
        (with_file("changes/../../outside"), 'a path that leaves its folder: "changes/../../outside"'),
        (with_file(f"{tmp_path}/outside"), "a path that leaves its folder"),
        (with_file("streams/s/..\\..\\outside"), "a path that leaves its folder"),
        (lambda _, z: z.update({"../outside": "x"}), "a path that leaves its folder"),
        (with_file("headwater.toml"), '"headwater.toml" is no file that a backup holds'),
        (lambda _, z: z.pop("tables/runs.jsonl"), '"tables/runs.jsonl" is missing'),
        (lambda _, z: z.update({"tables/roles.jsonl": ""}), "roles has 0 rows, and should have 3"),
        (
            lambda _, z: z.update({"tables/roles.jsonl": "[1, 2]"}),
            "roles.jsonl.* Expected `str | null`, got `int`",
        ),
        (lambda _, z: z.update({"tables/roles.jsonl": " " * 2**22}), "roles has a longer row than it should"),
        (lambda _, z: z.update({"tables/roles.jsonl": z["tables/roles.jsonl"] * 2}), "more than its 3 rows"),
        (lambda _, z: z.update({f"home/{STATE}": "swollen"}), "has 7 bytes, and should have 5"),
        (lambda m, _: m["tables"]["runs"]["columns"].pop("pid"), 'the table "runs" is not as in revision'),
    ]:
        with pytest.raises(HeadwaterError, match=message):
            copy.restore(rewritten(backup, change))
    with pytest.raises(HeadwaterError, match="is compressed in another way"):
        copy.restore(rewritten(backup, lambda *_: None, zipfile.ZIP_BZIP2))

    assert not copy.path.exists()
    assert not (tmp_path / "outside").exists()


def test_a_backup_that_is_cut_short_or_damaged_is_refused(new_home, backup, file):
    whole, chance, copy = backup.read_bytes(), random.Random(1), new_home()
    for size in (60, len(whole) // 2, len(whole) - 1):
        with pytest.raises(HeadwaterError, match="cut.zip is cut short"):
            copy.restore(file("cut.zip", whole[:size]))
    for content, message in ((b"", "is empty"), (b"a,b\n", "is not a backup of Headwater")):
        with pytest.raises(HeadwaterError, match=message):
            copy.restore(file("cut.zip", content))
    assert not copy.path.exists()

    refused = 0
    for at in chance.sample(range(len(whole)), 60):
        damaged = file(
            "damaged.zip", whole[:at] + bytes([whole[at] ^ 1 << chance.randrange(8)]) + whole[at + 1 :]
        )
        try:
            verify_backup(damaged)
        except HeadwaterError:
            refused += 1
        else:
            # Such as a member's date.
            with zipfile.ZipFile(damaged) as one, zipfile.ZipFile(backup) as other:
                assert all(one.read(name) == other.read(name) for name in other.namelist()[1:])
    assert refused > 20


@pytest.mark.parametrize(
    "system", ["sqlite", pytest.param("postgresql", marks=[pytest.mark.servers, pytest.mark.long])]
)
def test_a_store_that_was_only_opened_is_empty_and_any_other_is_in_use(new_home, backup, system):
    copy = new_home(system)
    with open_workspace() as workspace:
        assert workspace.store.name
    copy.restore(backup)
    assert password() == "open sesame"
    before = content_of(copy.store), copy.files()

    with pytest.raises(Conflict, match="is in use: it has resources"):
        copy.restore(backup)

    assert (content_of(copy.store), copy.files()) == before


def test_a_home_with_state_in_its_files_is_in_use(new_home, backup, file):
    copy = new_home()
    kept = file(f"{copy.path.name}/changes/capture/extent", "mine")

    with pytest.raises(Conflict, match="is in use: it has files in changes"):
        copy.restore(backup)

    assert (kept.read_text(), copy.store.tables()) == ("mine", set())


@pytest.mark.long
@pytest.mark.parametrize("system", params(["sqlite", "postgresql"]))
def test_rows_that_the_store_refuses_leave_it_empty(new_home, backup, system):
    def doubled(manifest, members):
        members["tables/roles.jsonl"] *= 2
        manifest["tables"]["roles"]["rows"] *= 2

    copy = new_home(system)

    with pytest.raises(HeadwaterError, match="(?i)unique"):
        copy.restore(rewritten(backup, doubled))

    assert (copy.store.tables(), set(copy.files()) - {"headwater.db"}) == (set(), set())


KILLED = """
import os, signal, sys
from importlib import import_module
from headwater.cli import main
setattr(import_module(sys.argv.pop(1)), sys.argv.pop(1), lambda *_: os.kill(os.getpid(), signal.SIGKILL))
main()
"""


def kill_at(function, *arguments):
    module, _, name = f"headwater.{function}".rpartition(".")
    assert (
        subprocess.run([sys.executable, "-c", KILLED, module, name, *arguments]).returncode == -signal.SIGKILL
    )


@pytest.mark.long
@pytest.mark.parametrize("system", params(["sqlite", "postgresql"]))
def test_a_restore_that_is_killed_is_all_or_nothing(new_home, backup, system):
    copy = new_home(system)
    for function in (
        "control.backups.placing.sync",
        "store.backups.filling.build",
        "control.backups.restoring.settle",
        "store.vault.sync",
    ):
        kill_at(function, "restore", backup)
        assert copy.store.tables() == set()

    copy.restore(backup)

    assert password() == "open sesame"
    assert set(copy.files()) - {"headwater.db"} == {
        "home.id",
        "secret.key",
        STATE,
    }


@pytest.mark.long
def test_the_commands(new_home, file, command, tmp_path):
    new_home()
    assert "there is no store at" in command("backup", "b.zip").stderr
    apply(file)
    notes = file("notes.txt", "mine")
    assert (command("backup", notes).stderr, notes.read_text()) == (
        f"error: {notes} exists, and is not a backup; give another name\n",
        "mine",
    )
    assert "cannot write the backup gone/b.zip: No such file" in command("backup", "gone/b.zip").stderr
    assert command("backup", "b.zip", HEADWATER_SERVER="http://localhost").returncode == 2

    assert "without the key" in command("backup", "b.zip").stdout
    assert "secret.key" not in zipfile.ZipFile("b.zip").namelist()
    assert json.loads(command("backup", "b.zip", "--with-key", "--json").stdout)["rows"]["resources"] == 1
    assert stat.S_IMODE((tmp_path / "b.zip").stat().st_mode) == 0o600
    assert list(tmp_path.glob("*.partial")) == []

    copy = new_home()
    assert command("restore", "b.zip", "--verify").stdout.startswith("verified b.zip")
    assert not copy.path.exists()
    result = command("restore", "b.zip")
    assert (result.returncode, result.stderr, password()) == (0, "", "open sesame")


@pytest.mark.long
def test_a_full_disk_keeps_the_earlier_backup(backup, command, file, tmp_path):
    script = f'cp {backup} small/b.zip && "$@"; cmp {backup} small/b.zip && ls small'
    file("home0/streams/s/savepoints/savepoint-1/large", random.Random(1).randbytes(300_000))

    result = command("backup", "small/b.zip", under=on_a_small_disk(tmp_path / "small", "128k", script))

    assert (result.stdout, result.stderr) == (
        "b.zip\n",
        "error: cannot write the backup small/b.zip: No space left on device\n",
    )


@pytest.mark.long
def test_a_restore_that_fills_the_disk_leaves_room_for_the_next(new_home, file, command, tmp_path):
    original = new_home()
    apply(file)
    file(f"{original.path.name}/{STATE}", random.Random(1).randbytes(2_000_000))
    backup, home = original.back_up(), new_home().path
    script = f'head -c 3000000 /dev/zero > {home}/other; "$@"; rm {home}/other; "$@"'

    result = command("restore", backup, under=on_a_small_disk(home, "4m", script))

    assert result.stderr == f"error: cannot restore into {home}: No space left on device\n"
    assert result.stdout.startswith("restored")


@pytest.mark.long
def test_a_restore_that_fails_empties_a_folder_that_is_on_another_disk(
    new_home, backup, tmp_path, monkeypatch
):
    (copy := new_home()).path.mkdir()
    (disk := tmp_path / "disk").mkdir()
    (copy.path / "streams").symlink_to(disk)
    with monkeypatch.context() as patch:
        patch.setattr("headwater.control.backups.restoring.settle", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            copy.restore(backup)
    assert list(disk.iterdir()) == []

    copy.restore(backup)

    assert (disk.parent / STATE.replace("streams", "disk")).read_text() == "state"
