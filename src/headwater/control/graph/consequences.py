"""What a change of some columns would break, and all that it would reach."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from headwater.control.graph.asking import Graph, following
from headwater.control.graph.impact import impact_of, labels_of
from headwater.control.graph.views import Impact, LineageTask
from headwater.lineage.graph.changes import Change, How, starts_of
from headwater.lineage.graph.links import Arrow
from headwater.lineage.graph.roles import ITSELF
from headwater.lineage.graph.walking import overlap, walk
from headwater.lineage.model import STAR


@dataclass(frozen=True)
class ChangedColumn:
    table: str
    table_id: str
    column: str
    change: How
    """With `values` it is derived differently or retyped, and with `rows` only other rows may come."""


@dataclass(frozen=True)
class Break:
    task: LineageTask
    part: str
    table: str
    column: str
    """`*` where the whole table goes, or for an app where its API breaks."""
    use: Literal["reads", "writes"]


@dataclass(frozen=True)
class NewIssue:
    task: LineageTask
    part: str
    message: str


@dataclass(frozen=True)
class Consequences:
    changes: list[ChangedColumn] = field(default_factory=list)
    breaks: list[Break] = field(default_factory=list)
    """The uses of columns that would be gone."""
    hidden_breaks: int = 0
    """How many more tasks would break that the caller may not view."""
    issues: list[NewIssue] = field(default_factory=list)
    """What could be traced before, and no longer."""
    impact: Impact = field(default_factory=Impact)

    @property
    def would_break(self) -> bool:
        return bool(self.breaks or self.hidden_breaks)


@dataclass(frozen=True)
class Use:
    """Of a column that would be gone."""

    part_id: str
    table_id: str
    column: str
    use: Literal["reads", "writes"] = "reads"


def readings(arrows: Iterable[Arrow], removed: Collection[Change]) -> Iterator[Use]:
    def read(arrow: Arrow) -> set[str]:
        own = {source for source, _, _ in arrow.link.own} - _kept(arrow)
        return own | {source for source, _, _ in arrow.link.shaping}

    return _uses(((arrow.part, arrow.source, read(arrow)) for arrow in arrows), removed, "reads")


def writings(arrows: Iterable[Arrow], removed: Collection[Change]) -> Iterator[Use]:
    return _uses(filled_by(arrows), removed, "writes")


def filled_by(arrows: Iterable[Arrow]) -> Iterator[tuple[str, str, set[str]]]:
    """The part, the target, and the columns that it gives values."""
    listed = list(arrows)
    kept = {(arrow.part, arrow.target): _kept(arrow) for arrow in listed if arrow.source == arrow.target}
    for arrow in listed:
        own = {target for _, target, _ in arrow.link.own} - _kept(arrow)
        yield (
            arrow.part,
            arrow.target,
            own | (arrow.link.written - kept.get((arrow.part, arrow.target), set())),
        )


def _kept(arrow: Arrow) -> set[str]:
    """A DELETE gives each column to itself, although it names none."""
    own = arrow.link.own if arrow.source == arrow.target else ()
    copies = {source for source, target, bit in own if source == target and bit == ITSELF}
    return copies - {source for source, target, bit in own if source != target or bit != ITSELF}


def _uses(
    ends: Iterable[tuple[str, str, set[str]]],
    removed: Collection[Change],
    use: Literal["reads", "writes"],
) -> Iterator[Use]:
    """A `*` takes whatever columns there are, so it breaks only with its table."""
    gone: dict[str, list[str]] = {}
    for change in removed:
        gone.setdefault(change.table, []).append(change.column)
    for part, table, used in ends:
        lost = gone.get(table, [])
        named = [one for one in lost if one != STAR and any(overlap(one, other) for other in used - {STAR})]
        yield from (Use(part, table, column, use) for column in named or [STAR] * (STAR in lost))


def consequences_of(
    graph: Graph,
    changes: Sequence[Change],
    uses: Iterable[Use],
    part_names: dict[str, str],
    issues: Sequence[NewIssue] = (),
    limit: int | None = None,
) -> Consequences:
    """`part_names` has those of the uses."""
    starts, listed = starts_of(changes), list(dict.fromkeys(uses))
    named = {*(change.table for change in changes), *(use.table_id for use in listed)}
    labels = labels_of(graph.tables(named).values())
    owners = graph.owners({use.part_id for use in listed})
    tasks = graph.tasks(set(owners.values()))
    breaks = [
        # Only an API can be out of sight here, and the part of its app has its name.
        Break(task, name := part_names[use.part_id], labels.get(use.table_id, name), use.column, use.use)
        for use in listed
        if (task := tasks.get(owners[use.part_id]))
    ]
    return Consequences(
        [ChangedColumn(labels[table], table, column, how) for table, column, how, _ in changes],
        sorted(breaks, key=lambda own: (own.task.kind, own.task.name, own.part, own.table, own.column)),
        len(set(owners.values()) - tasks.keys()),
        list(issues),
        impact_of(graph, walk(starts, following(graph)), starts, limit=limit),
    )
