"""What one task knows of tables: from its earlier steps, their systems, other tasks, schemas and the past."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

from headwater.connectors.protocols import DatasetName
from headwater.engine.context import StepContext
from headwater.engine.outlines.model import Recall
from headwater.engine.outlines.rows import is_whole, table_of, union_of, untyped
from headwater.engine.outlines.sightings import Sighting
from headwater.engine.outlines.systems import Systems
from headwater.lineage.catalog import KnownTable, Name, Names, identity
from headwater.lineage.model import STAR
from headwater.sql.tables import Table

T = TypeVar("T")


class Key(NamedTuple):
    namespace: str
    name: str
    part: str


def _key(dataset: DatasetName, part: str = "") -> Key:
    """A table's name finds it in any case, and a file's does not."""
    return Key(dataset.namespace, dataset.name if "/" in dataset.name else dataset.name.casefold(), part)


class Made(NamedTuple):
    dataset: DatasetName
    table: Table | None
    """None once it is dropped."""
    is_declared: bool
    """By DDL. Otherwise it got the columns of whatever was written to it first."""


class Output:
    """What the tasks of one call make. Each is there under its number."""

    def __init__(self) -> None:
        self._makers: dict[Key, dict[int, tuple[str, Made]]] = {}
        self._keys: dict[int, Iterable[Key]] = {}

    def put(self, number: int, owner: str, made: Mapping[Key, Made]) -> None:
        for key in self._keys.get(number, ()):
            self._makers[key].pop(number, None)
        self._keys[number] = list(made)
        for key, own in made.items():
            self._makers.setdefault(key, {})[number] = owner, own

    def of(self, key: Key, but: str) -> Made | None:
        """Those who know all of its columns count alone, or a cycle would keep its own ignorance."""
        makers = sorted(self._makers.get(key, {}).items())
        found = [made for _, (owner, made) in makers if owner != but and made.table]
        found = [made for made in found if made.table and is_whole(made.table)] or found
        found = [made for made in found if made.is_declared] or found
        return found[0]._replace(table=union_of(m.table for m in found if m.table)) if found else None

    def under(self, prefix: Key, but: str) -> list[Made]:
        return [
            made for key in sorted(self._makers) if _is_under(key, prefix) and (made := self.of(key, but))
        ]


def _is_under(key: Key, prefix: Key) -> bool:
    return key.namespace == prefix.namespace and key.name.startswith(prefix.name)


@dataclass(frozen=True)
class Surroundings:
    """What the tasks of one call share."""

    systems: Systems
    context: StepContext
    schemas: Mapping[Name, KnownTable]
    by_name: Names[KnownTable]
    recall: Recall
    output: Output


class Survey:
    def __init__(self, surroundings: Surroundings, owner: str, context: StepContext) -> None:
        self._around, self._owner = surroundings, owner
        self.systems, self.context = surroundings.systems, context
        self.made: dict[Key, Made] = {}
        self._asked: dict[Hashable, tuple[Callable[[Any, str], object], Key, object]] = {}

    def is_outdated(self) -> bool:
        """Whether other tasks have since come to make something else of the tables that it asked for."""
        return any(ask(key, self._owner) != answer for ask, key, answer in self._asked.values())

    def _of_others(self, ask: Callable[[Key, str], T], key: Key) -> T:
        answer = ask(key, self._owner)
        self._asked[ask.__name__, key] = ask, key, answer
        return answer

    def completed(self, seen: Sighting, *, to_write: bool = False) -> Sighting:
        """A table that is to be written takes no columns from one who would only have made it likewise."""

        def known(table: Table | None, dataset: DatasetName = seen.dataset) -> Sighting:
            why = seen.why or "an earlier step drops it"
            return replace(seen, dataset=dataset, table=table, why=why, is_missing=not table, is_live=False)

        if own := self.made.get(key := _key(seen.dataset, seen.part)):
            return known(own.table, own.dataset)
        if seen.table:
            return seen
        other = self._of_others(self._around.output.of, key)
        if other and other.is_declared:
            return known(other.table, other.dataset)
        if table := self._in_schemas(seen.names):
            return known(table)
        if to_write:
            return seen
        if other:
            return known(other.table, other.dataset)
        return known(table) if (table := self.recalled(seen.dataset)) else seen

    def _in_schemas(self, names: Iterable[Name]) -> Table | None:
        with_connection, whole = names
        found = self._around.schemas.get(identity(with_connection)) or self._around.by_name.find(whole)
        columns = found and (found.view.columns if found.view else found.columns)
        return table_of(columns) if columns else None

    def recalled(self, dataset: DatasetName) -> Table | None:
        """Columns with no type were only named by some edge, so there may be more."""
        told = {column[0]: column[1] for column in self._around.recall(dataset)}
        # An edge may name a field of a column.
        names = [name for name in told if name != STAR and (told[name] or "." not in name)]
        is_listed = any(told.values()) and STAR not in told
        like = Table(tuple(untyped(name, told[name]) for name in names))
        return table_of(names if is_listed else [*names, STAR], like) if names else None

    def note(
        self, dataset: DatasetName, table: Table | None, part: str = "", *, is_declared: bool = False
    ) -> None:
        """The task leaves a table with these columns."""
        before = self.made.get(key := _key(dataset, part))
        self.made[key] = Made(
            dataset, table, is_declared or bool(before and before.table and before.is_declared)
        )

    def names_beside(self, seen: Sighting, *, with_schemas: bool, has_dots: bool) -> list[str]:
        """Of the tables in its schema that are made here or given. Its own name is one letter."""
        start = len(seen.dataset.name) - 1
        prefix = _key(seen.dataset._replace(name=seen.dataset.name[:start]))
        own = (made for key, made in self.made.items() if _is_under(key, prefix) and made.table)
        made = (*own, *self._of_others(self._around.output.under, prefix))
        names = [one.dataset.name[start:] for one in made if has_dots or "." not in one.dataset.name[start:]]
        for name in self._around.schemas if with_schemas else ():
            if self._in_schemas((*known_as[:-1], name[-1]) for known_as in seen.names):
                names.append(name[-1])
        return list({name.casefold(): name for name in reversed(names)}.values())
