"""Column lineage from a job's SQL, for events that have none."""

from dataclasses import replace

from headwater.lineage.catalog import KnownTable, Names
from headwater.lineage.events.edges import Stated
from headwater.lineage.model import QUERY, STAR, Issue, Lineage, Status, TableEdge
from headwater.lineage.renaming import renamed
from headwater.lineage.sql import DIALECTS, read_script

_OTHER_NAMES = {"awsathena": "athena", "mariadb": "mysql", "mssql": "tsql", "postgresql": "postgres"}


def traced_lineage(stated: Stated, sql: str, dialect: str) -> Lineage | None:
    """None unless the SQL writes just the events' outputs, and reads nothing but their datasets."""
    named = [table for table in dict.fromkeys((*stated.inputs, *stated.outputs)) if table != QUERY]
    known = {
        tuple(stated.datasets[table].name.split(".")): KnownTable(
            table, stated.top_columns.get(table) or None
        )
        for table in named
    }
    if not named or len(known) < len(named):
        return None
    words = (dialect.lower(), stated.datasets[named[0]].namespace.partition(":")[0].lower())
    dialect = next((own for word in words if (own := _OTHER_NAMES.get(word, word)) in DIALECTS), "ansi")
    found = read_script(sql, dialect, Names(known.items(), bare_fits_all=False).find).lineage()
    if found.targets == (QUERY,) and len(stated.outputs) == 1:
        # As dbt sends it: the query whose rows become the output.
        spelt = {name.lower(): name for name in stated.top_columns.get(stated.outputs[0], ())}
        if spelt and not {edge.target_column.lower() for edge in found.columns} <= {*spelt, STAR}:
            return None
        edges = (
            e._replace(target_column=spelt.get(e.target_column.lower(), e.target_column))
            for e in found.columns
        )
        found = renamed(replace(found, columns=tuple(edges)), {QUERY: stated.outputs})
    if not found.columns or list(found.targets) != (stated.outputs or [QUERY]) or {*found.sources} - {*named}:
        return None
    unread = sorted({*stated.inputs} - {*found.sources, *found.targets})
    issues = tuple(Issue(f"its SQL does not read its input {stated.datasets[t].name}") for t in unread)
    pairs = {*found.tables, *(TableEdge(source, target) for source in unread for target in found.targets)}
    status = Status.PARTIAL if issues else found.status
    return Lineage(status, tuple(sorted(pairs)), found.columns, found.issues + issues, found.targets)
