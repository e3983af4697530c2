"""Spares the tests work that would be the same each time. A third of a small test was compiling the store's SQL."""

import sys
from functools import cache, partial

import pytest
from hypothesis.internal.conjecture import providers
from sqlalchemy import create_engine, create_mock_engine

from headwater.store import backends, revisions
from headwater.store.tables import metadata

# jsonschema builds a grammar for IRIs on import, which no schema here asks for.
sys.modules["rfc3987_syntax"] = None
# Hypothesis would parse all our source for constants, and so draw other examples after any change to it.
providers._get_local_constants = lambda: providers._local_constants


class _Statements(dict):
    """SQLAlchemy keeps them for each engine, and every call of a test opens the store anew."""

    def get(self, key):
        return super().get((key[0].name, *key[1:]))

    def __setitem__(self, key, compiled):
        super().__setitem__((key[0].name, *key[1:]), compiled)


_statements = _Statements()


class _Schema:
    @staticmethod
    @cache
    def statements(system):
        found = []
        engine = create_mock_engine(f"{system}://", lambda sql, *_: found.append(str(sql.compile(engine))))
        metadata.create_all(engine, checkfirst=False)
        return found

    def create_all(self, connection, checkfirst):
        for statement in self.statements(connection.dialect.name):
            connection.exec_driver_sql(statement)


@pytest.fixture(autouse=True)
def quick_store(request, monkeypatch):
    """Except for the store's own tests."""
    if request.path.parent.name != "store":
        options = {"compiled_cache": _statements}
        monkeypatch.setattr(backends, "create_engine", partial(create_engine, execution_options=options))
        monkeypatch.setattr(revisions, "metadata", _Schema())
