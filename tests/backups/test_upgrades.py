"""A store is backed up before it is migrated."""

import pytest

from headwater.control.backups.taking import verify_backup
from headwater.control.workspace import open_workspace
from headwater.store.tables import REVISION
from tests.databases import on
from tests.small_disk import on_a_small_disk
from tests.store import next_release
from tests.store.next_release import COMMAND, NEXT
from tests.store.test_opening import content_of, used_store  # noqa: F401

pytestmark = pytest.mark.usefixtures("used_store")


@pytest.fixture
def store(request, home, new_home):
    own = new_home(request.param)
    own.path.symlink_to(home)
    home.mkdir(exist_ok=True)
    return own.store


@pytest.mark.parametrize(
    "store",
    ["sqlite", pytest.param("postgresql", marks=[pytest.mark.servers, pytest.mark.long])],
    indirect=True,
)
def test_one_of_several_processes_backs_it_up_and_that_can_be_restored(
    store, home, command, new_home, monkeypatch, tmp_path
):
    results = [
        command.finish(process) for process in [command.start("resources", under=COMMAND) for _ in range(2)]
    ]

    (backup,) = (home / "backups").iterdir()
    assert [result.returncode for result in results] == [0, 0]
    assert "".join(result.stderr for result in results).count("backing the store up") == 1
    assert (backup.name, verify_backup(backup).revision) == (f"before-upgrade-from-{REVISION}.zip", REVISION)
    next_release.install(monkeypatch, tmp_path)
    (warning,) = (copy := new_home()).restore(backup)
    assert "the backup has no key" in warning
    assert copy.store.rows("alembic_version") == [(NEXT,)]
    assert copy.store.query("SELECT name, description FROM resources ORDER BY 1") == [
        ("db", ", migrated"),
        ("shop", ", migrated"),
        ("task", "Nightly, migrated"),
    ]


@pytest.mark.long
@on("sqlite", "postgresql", fixture="store")
def test_it_is_not_migrated_without_its_backup_unless_that_is_turned_off(
    store, home, command, monkeypatch, tmp_path
):
    before = content_of(store)

    result = command(
        "resources",
        under=(
            *on_a_small_disk(
                home / "backups", "4k", f'head -c 4096 /dev/zero > {home}/backups/full && exec "$@"'
            ),
            *COMMAND,
        ),
    )

    assert result.returncode == 1
    assert "was not migrated" in result.stderr
    assert "No space left on device" in result.stderr
    assert content_of(store) == before

    next_release.install(monkeypatch, tmp_path)
    monkeypatch.setenv("HEADWATER_UPGRADE_BACKUP", "false")
    with open_workspace() as workspace:
        assert workspace.store.name
    assert (store.rows("alembic_version"), list((home / "backups").iterdir())) == ([(NEXT,)], [])
