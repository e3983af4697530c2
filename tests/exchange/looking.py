"""What the graph and the store hold, as the tests compare it."""

import zlib
from contextlib import suppress

from sqlalchemy import select

from headwater.control.workspace import open_workspace
from headwater.store.tables import metadata

TOTAL_AMOUNT = {
    ("payload", "DIRECT", "AGGREGATION"),
    ("payload", "INDIRECT", "FILTER"),
    ("fee", "DIRECT", "AGGREGATION"),
    ("customer_id", "INDIRECT", "JOIN"),
    ("tier", "INDIRECT", "FILTER"),
    ("tier", "INDIRECT", "GROUP_BY"),
}


def parts_of(caller, task):
    return [
        caller(f"GET /lineage/parts/{part['id']}")
        for part in caller("GET /lineage/graph", task=task)["parts"]
    ]


def edges_of(caller, task):
    """Each as `table.column>table.column SUBTYPE`. One that shapes rows has no target column."""
    found = set()
    for part in parts_of(caller, task):
        names = {table["id"]: table["name"] for table in part["tables"]}
        for edge in part["edges"]:
            ends = (
                ".".join(filter(None, (names.get(edge[e]), edge[f"{e}_column"])))
                for e in ("source", "target")
            )
            found.add(f"{'>'.join(ends)} {edge['subtype']}")
    return found


def tables_of(caller, task):
    return {(table["instance"], table["name"]) for table in caller("GET /lineage/graph", task=task)["tables"]}


def problems(caller):
    return {
        own["part"]["name"]: (own["part"]["status"], *(issue["message"] for issue in own["issues"]))
        for own in caller("GET /lineage/problems")["items"]
    }


def rows_of(table):
    with open_workspace() as workspace, workspace.store.reading() as store:
        return store.execute(select(metadata.tables[table])).all()


def all_that_is_stored():
    """With its compressed documents inflated."""
    with open_workspace() as workspace, workspace.store.reading() as store:
        cells = [
            cell for table in metadata.sorted_tables for row in store.execute(select(table)) for cell in row
        ]
    for cell in [cell for cell in cells if isinstance(cell, bytes)]:
        with suppress(zlib.error):
            cells.append(zlib.decompress(cell).decode())
    return "\n".join(map(str, cells))
