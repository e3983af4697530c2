"""A later release, with one more migration. As a script, it stands before `python -m headwater`."""

import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from headwater.store import revisions, tables

NEXT = f"{int(tables.REVISION) + 1:04}"
COMMAND = (sys.executable, __file__)
_MIGRATION = f'''
import sqlalchemy as sa
from alembic import op

revision, down_revision = "{NEXT}", "{tables.REVISION}"


def upgrade():
    op.execute("UPDATE resources SET description = description || ', migrated'")
    # SQLite makes the table anew for this, and many others refer to it.
    with op.batch_alter_table("resources") as table:
        table.alter_column("type", type_=sa.String(100))
    op.create_index("ix_resources_type", "resources", ["type"])
'''


def install(monkeypatch, folder):
    migrations = shutil.copytree(revisions._MIGRATIONS, folder / "migrations")
    (migrations / "versions" / f"{NEXT}_next.py").write_text(_MIGRATION)
    monkeypatch.setattr(revisions, "_MIGRATIONS", migrations)
    monkeypatch.setattr(tables, "REVISION", NEXT)


if __name__ == "__main__":
    from headwater.cli import main

    del sys.argv[1:4]
    with tempfile.TemporaryDirectory() as own:
        install(pytest.MonkeyPatch(), Path(own))
        main()
