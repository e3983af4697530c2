"""The SQL front end: binds sqlglot's syntax trees to the tree of relations.

This is the only part of lineage that imports sqlglot, so import it only when there is SQL to read.
"""

from headwater.lineage.sql.binder import Binder
from headwater.lineage.sql.parsing import BindError

__all__ = ["BindError", "Binder"]
