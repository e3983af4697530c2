"""A table's columns and options, as CREATE TABLE lists them or takes them from other tables."""

from collections.abc import Sequence
from dataclasses import replace

from headwater.lineage.catalog import ITSELF, KnownTable
from headwater.lineage.datasets import locating
from headwater.lineage.derive import derive
from headwater.lineage.model import Edge
from headwater.lineage.relations import NO_TABLE, Output, Scan, Write
from headwater.lineage.sql.columns import frame_of
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.habits import stored
from headwater.lineage.sql.scope import Scope
from headwater.lineage.sql.statements.changes import Changes
from headwater.lineage.sql.statements.column_lists import Declared, declared, entries
from headwater.lineage.sql.text.phrases import Phrase
from headwater.lineage.sql.text.script import UnreadableError

_BEFORE_OTHER_LISTS = frozenset({"=", "BY", "CLUSTER BY", "OPTIONS", "ORDER BY", "PARTITION BY", "WITH"})


def layout(changes: Changes, head: Phrase, selected: Sequence[str] = ()) -> tuple[list[Declared], KnownTable]:
    """The columns listed after a table's name, and the whole table. `head` is all between name and query.

    `selected` are further columns, which its query gives it.
    """
    context = changes.context
    listed: list[Declared | KnownTable] | None = None
    inherited: list[KnownTable] = []
    partitions: list[Declared] = []
    own: dict[str, str] = {}
    for at in head.outer():
        word, before = head.words[at], head.word(at - 1)
        opens_list = at == 0 or (
            head.word(0) in (",", "COPY", "ON", "TO") and before not in _BEFORE_OTHER_LISTS
        )
        if word == "(" and listed is None and opens_list:
            found = (
                _like(context, entry, 1) if entry.has(0, "LIKE") else declared(context, entry)
                for entry in entries(head.inside(at))
            )
            listed = [part for part in found if part]
        elif word == "(" and "PARTITIONED BY" in (before, f"{head.word(at - 2)} {before}"):
            # Hive declares its partition columns here, and they come last.
            parts = (entry for entry in entries(head.inside(at)) if len(entry) > 1 and not entry.has(1, "("))
            partitions = [column for part in parts if (column := declared(context, part))]
        elif (
            word == "LIKE"
            or (word, before) == ("OF", "PARTITION")
            or (word == "AS" and head.is_name(at + 1) and (at == 0 or head.has(0, "ON")))
        ):
            inherited.append(_like(context, head, at + 1))
        elif head.has(at, "WITH", "("):
            own |= options(head.inside(at + 1))
        elif word == "INHERITS":
            inherited += [_like(context, parent, 0) for parent in head.inside(at + 1).items()]
    known = assemble(changes, [*inherited, *(listed or ()), *partitions, KnownTable(columns=tuple(selected))])
    known = replace(known, options={**known.options, **own})
    return [part for part in listed or () if isinstance(part, Declared)], known


def options(listed: Phrase) -> dict[str, str]:
    """Those of a connector's options that say where the data is."""
    pairs = []
    for item in listed.items():
        equals = item.find(("=",))
        if (value := item.string(equals + 1)) is not None:
            pairs.append(("".join(token.text for token in item.tokens[:equals]), value))
    return locating(pairs)


def assemble(changes: Changes, parts: Sequence[Declared | KnownTable]) -> KnownTable:
    """One table of some columns and other tables. A column that comes again keeps its place."""
    names: dict[str, str] = {}
    computed: dict[str, list[Edge]] = {}
    unlisted: set[str] = set()
    metadata: set[str] = set()
    found: dict[str, str] = {}

    def key(name: str) -> str:
        return stored(name) if changes.habits.folds else name.lower()

    for part in parts:
        if isinstance(part, KnownTable):
            names |= {key(name): name for name in part.columns or ()}
            for edge in part.computed:
                computed.setdefault(edge.target_column, []).append(edge)
            unlisted |= part.unlisted
            metadata |= part.metadata
            found |= part.options
        else:
            name = names.setdefault(key(part.name), part.name)
            computed.pop(name, None)
            (unlisted.add if part.unlisted else unlisted.discard)(name)
            (metadata.add if part.metadata else metadata.discard)(name)
    columns = tuple(names.values())
    for part in parts:
        if isinstance(part, Declared) and part.expression:
            computed[part.name] = _computed_from(changes, columns, part.name, part.expression)
    edges = tuple(edge for own in computed.values() for edge in own)
    return KnownTable(None, columns or None, None, edges, frozenset(unlisted), frozenset(metadata), found)


def _computed_from(changes: Changes, columns: tuple[str, ...], name: str, expression: Phrase) -> list[Edge]:
    context = changes.context
    scope = Scope.empty(context).over(frame_of(Scan(ITSELF, columns), (), changes.habits))
    try:
        value = changes.expressions.value(context.parse(expression, expression=True), scope)
    except UnreadableError as error:
        context.issues.append(expression.issue(str(error), error.offset))
        return []
    return list(derive([Write(ITSELF, NO_TABLE, (Output(name, value),))]).columns)


def _like(context: Context, phrase: Phrase, at: int) -> KnownTable:
    """What LIKE takes from another table. Flink's options say what is left out."""
    table, end = context.table_at(phrase, at)
    words = phrase.inside(end).words if phrase.has(end, "(") else []
    said = dict(zip(words[1::2], words[::2], strict=False))
    excluded = {
        what
        for what in ("GENERATED", "METADATA", "OPTIONS")
        if said.get(what, said.get("ALL")) == "EXCLUDING"
    }
    other = table.known
    dropped = {edge.target_column for edge in other.computed if "GENERATED" in excluded}
    dropped |= other.metadata if "METADATA" in excluded else set()
    return KnownTable(
        columns=tuple(name for name in table.relation.columns if name not in dropped),
        computed=tuple(edge for edge in other.computed if edge.target_column not in dropped),
        unlisted=other.unlisted - dropped,
        metadata=other.metadata - dropped,
        options={} if "OPTIONS" in excluded else other.options,
    )
