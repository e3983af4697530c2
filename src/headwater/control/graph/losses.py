"""Which columns a folder no longer has, and what in it still uses them."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from posixpath import dirname

from headwater.control.graph.consequences import Use, readings, writings
from headwater.control.graph.drafted import DraftedGraph
from headwater.lineage.graph.changes import Change, missing_column
from headwater.lineage.model import STAR
from headwater.sql.tables import find_name

_MISCOUNT = re.compile(r"the query has \d+ columns? for")


@dataclass(frozen=True)
class Declaration:
    part_id: str
    columns: Sequence[str] | None
    """None unless all are known."""
    is_view: bool
    is_altered: bool


@dataclass(frozen=True)
class Side:
    graph: DraftedGraph
    declared: Mapping[str, Declaration]
    """What its files of SQL create, by the tables' ids."""


def undeclared(base: Side, head: Side) -> Iterator[Change]:
    for table, was in base.declared.items():
        if (now := head.declared.get(table)) is None:
            if not head.graph.is_unread(was.part_id):
                yield Change(table, STAR, "removed")
        elif was.columns and now.columns:
            yield from (Change(table, name, "removed") for name in was.columns if name not in now.columns)


def rewritten(base: Side, head: Side) -> Iterator[Change]:
    """A table that a script only gave some literals outlasts that script."""
    before = base.graph
    fed = {
        pair.target
        for plan, _ in before.plans.values()
        for pair in plan.lineage.tables
        if pair.source != pair.target
    }
    for change in head.graph.changes_from(before):
        if (
            change.how != "removed"
            or change.table in fed
            or before.tables([change.table])[change.table].instance
        ):
            yield change
        elif change.column != STAR:
            yield change._replace(how="values")


def is_past(head: Side, use: Use) -> bool:
    """A migration has run before the one that takes its column away. Only a view of it lasts."""
    if not ((made := head.declared.get(use.table_id)) and made.is_altered):
        return False
    owners = head.graph.owners([made.part_id, use.part_id])
    folders = {dirname(task.name) for task in head.graph.tasks(set(owners.values())).values()}
    views = {own.part_id for own in head.declared.values() if own.is_view}
    return len(folders) == 1 and use.part_id not in views


def missed(base: Side, head: Side, part_id: str, message: str, removed: Collection[Change]) -> list[Use]:
    """What uses a column that is known to be gone has an issue in place of an edge."""
    before, mentions = base.graph, head.graph.plans[part_id][0].mentions
    arrows, uses = list(before.arrows("part_id", [part_id])), []
    if _MISCOUNT.search(message):
        uses = [*readings(arrows, removed), *writings(arrows, removed)]
    elif named := missing_column(message):
        had, left = before.columns(mentions), head.graph.columns(mentions)
        for table, mention in mentions.items():
            lost = {name for name, _ in had.get(table, ())} - {name for name, _ in left[table]}
            lost |= {change.column for change in removed if change.table == table}
            if column := find_name(named, sorted(lost)):
                read = list(readings(arrows, [Change(table, column, "removed")]))
                uses += read or [Use(part_id, table, column, "writes" if mention.writes else "reads")]
    # A target lacks what cannot be read for it.
    return [use for use in uses if use.use == "reads"] or uses
