"""ALTER, RENAME, DROP and TRUNCATE."""

from dataclasses import replace

from sqlglot.tokenizer_core import TokenType

from headwater.lineage.catalog import Name
from headwater.lineage.model import STAR
from headwater.lineage.relations import NO_TABLE, Output, Project, Scan, Value, Write, outputs_of
from headwater.lineage.sql.columns import frame_of
from headwater.lineage.sql.scope import Scope, members
from headwater.lineage.sql.statements import updates
from headwater.lineage.sql.statements.changes import Changes
from headwater.lineage.sql.statements.column_lists import declared, entries, is_constraint
from headwater.lineage.sql.statements.creating import create
from headwater.lineage.sql.statements.layouts import assemble, options
from headwater.lineage.sql.statements.temporary import Effect
from headwater.lineage.sql.tables import Table
from headwater.lineage.sql.text.phrases import Phrase

_COLUMN_ACTIONS = frozenset({"ADD", "CHANGE", "DROP", "MODIFY", "RENAME", "REPLACE"})
_NOT_COLUMNS = frozenset(
    """
    CLUSTERING CONSTRAINT DEFAULT DISTRIBUTION FOREIGN INDEX KEY PARTITION PERIOD PRIMARY PROJECTION ROLLUP
    ROW SEARCH SUBPARTITION SYSTEM UNIQUE UNUSED WATERMARK
    """.split()
)


def drop(changes: Changes, phrase: Phrase, kind_at: int) -> None:
    for item in phrase[phrase.after(kind_at + 1, "IF", "EXISTS") :].items():
        table = changes.context.table_at(item, 0)[0]
        changes.context.tables.drop(table)
        changes.context.views.dropped(table.key)
        changes.context.unread.pop(table.key, None)


def truncate(changes: Changes, phrase: Phrase) -> None:
    for item in phrase[phrase.after(phrase.after(1, "TABLE"), "IF", "EXISTS") :].items():
        table, end = changes.context.table_at(item, item.after(0, "ONLY"))
        changes.targets.record(
            table, Write(table.id, NO_TABLE), Effect.ADD if item.has(end, "PARTITION") else Effect.EMPTY
        )


def rename_tables(changes: Changes, phrase: Phrase) -> None:
    """`RENAME TABLE a TO b, c TO d`."""
    for item in phrase[phrase.after(phrase.after(1, "TABLE"), "VIEW") :].items():
        table, end = changes.context.table_at(item, 0)
        _rename(changes, table, changes.context.name(item, end + 1)[0])


def alter(changes: Changes, phrase: Phrase, kind_at: int) -> None:
    context = changes.context
    start = phrase.after(phrase.after(kind_at + 1, "IF", "EXISTS"), "ONLY")
    at = context.name(phrase, start)[1]
    at = at + 3 if phrase.has(at, "ON", "CLUSTER") else at
    if phrase.has(phrase.past(at) if phrase.has(at, "(") else at, "AS"):
        create(changes, phrase, kind_at)
    elif phrase.word(at) in ("UPDATE", "DELETE"):
        _mutate(changes, phrase, start, at)
    else:
        verb = ""
        for action in entries(phrase[at:]):
            # In T-SQL, `ADD a int, b int` needs no second ADD.
            carried = (
                context.habits.transact and action.word(0) not in _COLUMN_ACTIONS and verb in ("ADD", "DROP")
            )
            verb = verb if carried else action.word(0)
            _act(changes, context.table_at(phrase, start)[0], verb, action if carried else action[1:])


def _mutate(changes: Changes, phrase: Phrase, name_at: int, at: int) -> None:
    """ClickHouse's `ALTER TABLE t UPDATE a = 1 WHERE …`, read as the statement that it stands for."""
    tokens, name = phrase.tokens, phrase.tokens[name_at : phrase.name(name_at)[1]]
    if phrase.has(at, "UPDATE"):
        head = [tokens[at], *name, phrase.token(TokenType.SET, "SET", at)]
    else:
        head = [tokens[at], phrase.token(TokenType.FROM, "FROM", at), *name]
    tree = changes.context.parse(phrase.with_tokens([*head, *tokens[at + 1 :]]))
    updates.change(changes, tree, Scope.empty(changes.context))


def _act(changes: Changes, table: Table, verb: str, rest: Phrase) -> None:
    context, targets = changes.context, changes.targets
    if verb == "RENAME" and (rest.word(0) in ("TO", "AS") or rest.name(0)[1] == len(rest)):
        name = context.name(rest, int(rest.word(0) in ("TO", "AS")))[0]
        _rename(
            changes,
            table,
            table.name[:-1] + name if len(name) == 1 and changes.habits.rename_keeps_schema else name,
        )
    elif verb in ("SWAP", "EXCHANGE", "APPEND", "SWITCH"):
        other = context.table_at(rest, rest.after(rest.find(("WITH", "FROM", "TO")) + 1, "TABLE"))[0]
        moves = [(table, other)] * (verb in ("SWAP", "SWITCH")) + [(other, table)] * (verb != "SWITCH")
        for source, target in moves:
            targets.record(target, targets.fill_by_name(target, source.relation), Effect.ADD)
    elif verb == "ALTER" and (using := rest.find(("USING",))) < len(rest):
        column = targets.column(table, context.column_at(rest, rest.after(0, "COLUMN"))[0])
        scope = Scope.empty(context).over(frame_of(table.relation, table.name, changes.habits))
        value = changes.expressions.value(context.parse(rest[using + 1 :], expression=True), scope)
        targets.record(table, Write(table.id, table.relation, (Output(column, value),)), Effect.OVERWRITE)
    elif verb == "SET" and not table.temporary and rest.has(0, "(") and (found := options(rest.inside(0))):
        context.tables.define(
            table, replace(table.known, options={**table.known.options, **found}), altered=True
        )
    elif verb in _COLUMN_ACTIONS and rest:
        _alter_columns(changes, table, verb, rest)


def _alter_columns(changes: Changes, table: Table, verb: str, rest: Phrase) -> None:
    context = changes.context
    at = int(rest.word(0) in ("COLUMN", "COLUMNS"))
    first = rest.word(rest.after(rest.after(0, "IF", "NOT", "EXISTS"), "IF", "EXISTS")).partition(" ")[0]
    if not at and (first in _NOT_COLUMNS or is_constraint(rest) or verb == "REPLACE"):
        return
    rest = rest[rest.after(rest.after(at, "IF", "NOT", "EXISTS"), "IF", "EXISTS") :]
    outputs = [] if verb == "REPLACE" else list(outputs_of(table.relation))
    added = []

    def position(name: str) -> int | None:
        key = changes.habits.key(name)
        return next((i for i, output in enumerate(outputs) if changes.habits.key(output.name) == key), None)

    for entry in entries(rest.inside(0)) if rest.has(0, "(") else [rest]:
        if is_constraint(entry):
            continue
        old, end = context.column_at(entry, 0)
        if verb in ("CHANGE", "RENAME"):
            entry = entry[entry.after(end, "TO") :]
        was = position(old)
        if was is not None:
            value = outputs.pop(was).value
        else:
            stars = tuple(use for name, star in outputs if name == STAR for use in star.uses)
            value = Value(() if verb in ("ADD", "REPLACE") else members(stars, (old,)))
        if verb == "DROP" or not (column := declared(context, entry)):
            continue
        at = len(outputs) if was is None else was
        if entry.has(len(entry) - 1, "FIRST") and len(entry) > 1:
            at = 0
        elif entry.has(len(entry) - 2, "AFTER"):
            before = position(context.column_at(entry, len(entry) - 1)[0])
            at = at if before is None else before + 1
        outputs.insert(at, Output(column.name, value))
        added.append(column)

    relation = Project((table.relation,), tuple(outputs))
    if table.temporary:
        context.tables.temporary(table.name, relation)
    elif not isinstance(table.relation, Scan):
        context.tables.define(table, replace(table.known, view=relation), altered=True)
    else:
        kept = tuple(edge for edge in table.known.computed if edge.target_column in relation.columns)
        known = assemble(changes, [replace(table.known, columns=relation.columns, computed=kept), *added])
        context.tables.define(table, known, altered=True)


def _rename(changes: Changes, table: Table, name: Name) -> None:
    """The rows appear under a new name, which to a reader of that name is a copy."""
    context, targets = changes.context, changes.targets
    context.tables.drop(table)
    context.unread.pop(table.key, None)
    if table.known.view:
        targets.views.pop(table.id, None)
        targets.view(name, table.relation, table.place, temporary=False, issues=len(context.issues))
    elif table.known.options:
        # Only the name changes: the data is outside.
        context.tables.define(context.tables.lasting(name), table.known)
    else:
        targets.create(name, table.relation, table.place, temporary=table.temporary)
