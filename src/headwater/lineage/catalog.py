"""What is known of tables before a script is read."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeAlias, TypeVar

from headwater.lineage.model import Edge
from headwater.lineage.relations import Relation

Name: TypeAlias = tuple[str, ...]
T = TypeVar("T")
ITSELF = "."

# A name that is qualified with these alone is the same as the bare name.
_DEFAULT_QUALIFIERS = frozenset(
    {"", "dbo", "default", "default_catalog", "default_database", "main", "public"}
)


@dataclass(frozen=True)
class KnownTable:
    id: str | None = None
    """The table's string in edges. Without one, that is its name as the SQL writes it."""
    columns: tuple[str, ...] | None = None
    view: Relation | None = None
    computed: tuple[Edge, ...] = ()
    """The edges into its computed columns. In them, the table is called `ITSELF`."""
    unlisted: frozenset[str] = frozenset()
    """The columns that an INSERT with no column list passes over."""
    metadata: frozenset[str] = frozenset()
    options: Mapping[str, str] = field(default_factory=dict)
    """Those of its connector's options that say where the data is."""
    location: tuple[str, str, str] | None = None
    """The kind of database that it was found in, and its namespace and name in OpenLineage."""
    is_procedure: bool = False
    doubt: str | None = None
    """An issue for any script that reads it."""


@dataclass(frozen=True)
class Definition:
    """What a script made of a lasting table or view."""

    name: Name
    known: KnownTable
    altered: bool = False
    """It changed a table that it had not made."""
    private: bool = False
    """Its name belongs to the script."""


Catalog: TypeAlias = Callable[[Name], KnownTable | None]


def identity(name: Sequence[str]) -> Name:
    """What two names of one table share."""
    parts = [part.lower() for part in name]
    return (*(part for part in parts[:-1] if part not in _DEFAULT_QUALIFIERS), parts[-1])


class Names(Generic[T]):
    """Finds a table by its whole name, or else by the only name that differs in how far it is qualified."""

    def __init__(self, entries: Iterable[tuple[Name, T]], *, bare_fits_all: bool) -> None:
        """With `bare_fits_all`, the entry `t` also answers for `any_schema.t`."""
        self._bare_fits_all = bare_fits_all
        self._tables: dict[str, dict[Name, T]] = {}
        for name, entry in entries:
            key = identity(name)
            self._tables.setdefault(key[-1], {})[key] = entry

    def find(self, name: Name) -> T | None:
        key = identity(name)
        alike = self._tables.get(key[-1], {})
        for start in range(len(key) if self._bare_fits_all else max(len(key) - 1, 1)):
            if key[start:] in alike:
                return alike[key[start:]]
        longer = [entry for other, entry in alike.items() if other[-len(key) :] == key]
        return longer[0] if len(longer) == 1 else None


def schema_catalog(schema: Mapping[Name, Sequence[str]]) -> Catalog:
    tables = ((name, KnownTable(columns=tuple(columns) or None)) for name, columns in schema.items())
    return Names(tables, bare_fits_all=True).find
