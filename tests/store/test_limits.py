"""What the store's databases and their drivers do at their edges."""

import sqlite3
import time

import pytest
from sqlalchemy import event, insert, select, text

from headwater import HeadwaterError
from headwater.control.runs.duties import apart
from headwater.control.workspace import open_workspace
from headwater.errors import StoreFailed
from headwater.store import batching, folders, tables
from headwater.store.among import among
from tests.databases import on

FOLDERS = tables.folders


def folder(name, position=0):
    return {"id": name, "parent_id": "root", "name": name, "description": "", "position": position}


def test_a_list_may_be_longer_than_a_statement_takes_values(store):
    odd = ['a"b', "c\\d", "青,{}", "NULL"]
    with open_workspace() as workspace, workspace.store.writing() as own:
        own.execute(insert(FOLDERS), [folder(name, n) for n, name in enumerate([*odd, "other"], 1)])
        by_name = among(FOLDERS.c.name, [*map(str, range(70_000)), *odd])

        assert set(own.scalars(select(FOLDERS.c.name).where(by_name))) == set(odd)
        assert own.scalars(select(FOLDERS.c.name).where(among(FOLDERS.c.position, range(5, 200)))).all() == [
            "other"
        ]


def test_statements_that_wait_are_sent_together_and_no_query_can_tell(store):
    add, sent = insert(FOLDERS), []
    with open_workspace() as workspace, workspace.store.writing() as own:
        event.listen(own, "after_cursor_execute", lambda _, __, sql, *rest: sent.append(sql.split()[0]))
        with batching.batched(own):
            for name in "abc":
                batching.write(own, add, [folder(name)])
                own.execute(select(tables.roles))
            assert len(folders.listed(own)) == 4
            batching.write(own, add, [folder("d")])

    assert sent == ["SELECT"] * 3 + ["INSERT", "SELECT", "INSERT"]
    assert len(store.rows("folders")) == 5


@on("postgresql", fixture="store")
def test_a_lost_session_is_no_fault_of_a_part_and_a_value_that_is_too_large_is(store):
    with open_workspace() as workspace:
        with workspace.store.writing() as own, apart(own, "too large") as faults:
            own.execute(text("SELECT repeat('x', 2000000000)"))
        assert len(faults) == 1

        def paused():
            with workspace.store.writing() as own, apart(own, "lost"):
                own.execute(text("SET idle_in_transaction_session_timeout = 50"))
                while store.query("SELECT 1 FROM pg_stat_activity WHERE query LIKE 'SET idle%'"):
                    time.sleep(0.02)
                own.execute(text("SELECT 1"))

        with pytest.raises(StoreFailed):
            paused()
        with workspace.store.reading() as own:
            assert len(folders.listed(own)) == 1


def test_an_old_sqlite_is_named(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))

    with open_workspace() as workspace, pytest.raises(HeadwaterError, match="needs 3.35 or later"):
        assert workspace.store
