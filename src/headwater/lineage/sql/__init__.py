"""The SQL front end: binds sqlglot's syntax trees to the tree of relations.

This is the only part of lineage that imports sqlglot, so import it only when there is SQL to read.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from headwater.lineage.catalog import Catalog
from headwater.lineage.limits import MAX_SCRIPT_CHARACTERS
from headwater.lineage.sql.binder import Binder, BindError
from headwater.lineage.sql.habits import DIALECTS, habits_for

__all__ = ["DIALECTS", "BindError", "Binder", "read_script"]

_COLLECTION_INTERVAL = 100_000


def read_script(sql: str, dialect: str = "ansi", catalog: Catalog | None = None) -> Binder:
    """A script that is read and not run: names stay as written, and the bodies of routines count."""
    binder = Binder(habits_for(dialect, sql if len(sql) <= MAX_SCRIPT_CHARACTERS else ""), catalog)
    with _seldom_collecting():
        binder.script(sql)
    return binder


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """By default the collector goes through a growing syntax tree every few hundred nodes, and frees none."""
    youngest, *older = gc.get_threshold()
    if not 0 < youngest < _COLLECTION_INTERVAL:
        yield
        return
    gc.set_threshold(_COLLECTION_INTERVAL, *older)
    try:
        yield
    finally:
        gc.set_threshold(youngest, *older)
