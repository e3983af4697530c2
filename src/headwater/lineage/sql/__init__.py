"""The SQL front end: binds sqlglot's syntax trees to the tree of relations.

This is the only part of lineage that imports sqlglot, so import it only when there is SQL to read.
"""

from headwater.lineage.catalog import Catalog
from headwater.lineage.limits import MAX_SCRIPT_CHARACTERS
from headwater.lineage.sql.binder import Binder, BindError
from headwater.lineage.sql.habits import DIALECTS, habits_for

__all__ = ["DIALECTS", "BindError", "Binder", "read_script"]


def read_script(sql: str, dialect: str = "ansi", catalog: Catalog | None = None) -> Binder:
    """A script that is read and not run: names stay as written, and the bodies of routines count."""
    binder = Binder(habits_for(dialect, sql if len(sql) <= MAX_SCRIPT_CHARACTERS else ""), catalog)
    binder.script(sql)
    return binder
