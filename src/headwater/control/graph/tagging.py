"""Tags on columns. They follow values downstream, and never what only shapes rows."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from pydantic import Field

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.graph.asking import StoredGraph, asking, following, shown_table
from headwater.control.graph.finding import find_place
from headwater.control.graph.impact import MostColumns, impact_of
from headwater.control.graph.locating import table_at
from headwater.control.graph.views import ColumnName, Impact, LineageTable, TableRef
from headwater.control.lifecycle.editing import editing
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError, NotFound, quoted, suggestion
from headwater.lineage.graph.names import fits, key_of
from headwater.lineage.graph.roles import ITSELF, VALUES
from headwater.lineage.graph.walking import Reach, bearing, fetcher, walk
from headwater.store.graph import tags
from headwater.store.graph.tables import StoredTable
from headwater.store.graph.tags import StoredTag

Tag = Annotated[str, Field(max_length=64, description="Such as `personal`. Letter case does not count.")]
_Placed = list[tuple[StoredTable, StoredTag]]


@dataclass(frozen=True)
class TagSummary:
    tag: str
    columns: int
    """How many it was put on."""


@dataclass(frozen=True)
class TagPlace:
    table: LineageTable
    column: str
    is_in_graph: bool
    """If not, no task uses its table any more."""
    tagged_by: str
    tagged_at: datetime


@dataclass(frozen=True, kw_only=True)
class TagReach(Impact):
    tag: str
    tagged: list[TagPlace]


def _spelt(tag: str) -> str:
    tag = unicodedata.normalize("NFC", tag).strip().lower()
    if not (0 < len(tag) <= 64 and tag.isprintable()):
        raise DefinitionError("a tag has 1 to 64 characters, on one line")
    return tag


def placed_tags(graph: StoredGraph, tag: str | None = None) -> _Placed:
    return [
        (table_at(graph.instances(own.instance), own.table_name), own) for own in tags.every(graph.store, tag)
    ]


def _in_sight(graph: StoredGraph, placed: _Placed) -> _Placed:
    seen = graph.tables({table.id for table, _ in placed})
    return [(table, own) for table, own in placed if table.id in seen or graph.sight.is_all]


def _starts(placed: Iterable[tuple[StoredTable, StoredTag]]) -> dict[str, Reach]:
    starts: dict[str, Reach] = {}
    for table, own in placed:
        starts.setdefault(table.id, Reach()).own[own.column_name] = ITSELF
    return starts


def tags_in(graph: StoredGraph, table_id: str) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
    """By column: those that were put on it, and those that have come with its values."""
    own: dict[str, set[str]] = {}
    inherited: dict[str, set[str]] = {}
    if not (placed := placed_tags(graph)):
        return own, inherited
    above = walk({table_id: Reach.of(None)}, following(graph, upstream=True), upstream=True, allowed=VALUES)
    on_the_way, by_tag = fetcher(arrow for arrow, _ in above.taken.values()), dict[str, _Placed]()
    for table, tag in placed:
        if table.id == table_id:
            own.setdefault(tag.column_name, set()).add(tag.tag)
        if table.id in above.reached:
            by_tag.setdefault(tag.tag, []).append((table, tag))
    names = [name for name, _ in graph.columns([table_id]).get(table_id, ())]
    for name, roots in by_tag.items():
        reached = walk(_starts(roots), on_the_way, allowed=VALUES).reached.get(table_id, Reach()).own
        for column in names:
            if bearing(reached, column) and name not in own.get(column, ()):
                inherited.setdefault(column, set()).add(name)
    return own, inherited


def list_tags(workspace: Workspace, actor: Actor, *, cancellation: Cancellation) -> list[TagSummary]:
    with asking(workspace, actor, cancellation) as graph:
        placed = placed_tags(graph)
        counts = dict.fromkeys(sorted({own.tag for _, own in placed}), 0)
        for _, own in _in_sight(graph, placed):
            counts[own.tag] += 1
        return [TagSummary(*pair) for pair in counts.items()]


def follow_tag(
    workspace: Workspace, actor: Actor, tag: Tag, limit: MostColumns = None, *, cancellation: Cancellation
) -> TagReach:
    """The columns that it was put on, and all that their values reach."""
    with asking(workspace, actor, cancellation) as graph:
        if not (placed := placed_tags(graph, tag := _spelt(tag))):
            hint = suggestion(tag, sorted({own.tag for own in tags.every(graph.store)}))
            raise NotFound(f"no column has the tag {quoted(tag)}.{hint}")
        starts = _starts(placed)
        present = graph.tables(starts)
        tagged = [
            TagPlace(shown_table(table), own.column_name, table.id in present, own.tagged_by, own.tagged_at)
            for table, own in sorted(
                _in_sight(graph, placed), key=lambda pair: (pair[0].name, pair[1].column_name)
            )
        ]
        found = walk(starts, following(graph), allowed=VALUES)
        return TagReach(**vars(impact_of(graph, found, starts, limit=limit)), tag=tag, tagged=tagged)


def add_tag(
    workspace: Workspace,
    actor: Actor,
    tag: Tag,
    table: TableRef,
    column: ColumnName | None = None,
    *,
    cancellation: Cancellation,
) -> None:
    """With no `column`, `table` is TABLE.COLUMN."""
    with asking(workspace, actor, cancellation) as graph:
        graph.read.rights.need_permission("lineage")
        tag, (found, column) = _spelt(tag), find_place(graph, table, column)
    if column is None:
        raise DefinitionError(f"{quoted(table)} is a table, and a tag goes on a column")
    if not found.instance:
        raise DefinitionError(f"only its own script knows {found.name}; tag the column that feeds it")
    with editing(workspace, actor) as edit:
        if not any(
            (at, own.column_name) == (found, column) for at, own in placed_tags(StoredGraph(edit), tag)
        ):
            own_id = key_of(tag, found.id, column)
            tags.remove(edit.store, [own_id])
            tags.add(
                edit.store, StoredTag(own_id, tag, found.instance, found.name, column, actor.name, edit.now)
            )
            edit.note_of("tag", found.id, "column", f"{found.name}.{column}", tag)


def remove_tag(
    workspace: Workspace, actor: Actor, tag: Tag, table: TableRef, column: ColumnName | None = None
) -> None:
    """From a column that it was put on. Its table need not be in the graph any more."""
    with editing(workspace, actor) as edit:
        edit.rights.need_permission("lineage")
        graph, tag, wanted = (
            StoredGraph(edit),
            _spelt(tag),
            (f"{table}.{column}" if column else table).casefold(),
        )
        going = [
            (at, own)
            for at, own in _in_sight(graph, placed_tags(graph, tag))
            if any(fits(wanted, f"{name}.{own.column_name}".casefold()) for name in (at.full_name, at.id))
            and fits(own.column_name.casefold(), wanted)
        ]
        if not going:
            raise NotFound(f"the tag {quoted(tag)} was not put on {quoted(wanted, 200)}")
        if len(places := {at.full_name for at, _ in going}) > 1:
            raise DefinitionError(f"{quoted(table)} is several tables: {', '.join(sorted(places))}")
        tags.remove(edit.store, [own.id for _, own in going])
        edit.note_of("untag", going[0][0].id, "column", f"{going[0][0].name}.{going[0][1].column_name}", tag)
