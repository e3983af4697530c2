"""Replays a Flink job's script, and says what the job had that the replay lacks."""

import re
from dataclasses import replace

from sqlglot import exp

from headwater.lineage.catalog import Catalog
from headwater.lineage.model import QUERY, Issue, Lineage, Status
from headwater.lineage.sql.binder import Binder
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.habits import Habits, habits_for
from headwater.lineage.sql.statements.dispatch import Statements
from headwater.lineage.sql.text.phrases import Phrase
from headwater.lineage.sql.text.pieces import pieces
from headwater.lineage.sql.text.script import Script
from headwater.sql.flink.built_in import FUNCTIONS

_DECLARATION = re.compile(
    r"\s*(CREATE|DROP)\s+(?:TEMPORARY\s+)?(?:SYSTEM\s+)?FUNCTION\s+(?:IF\s+(?:NOT\s+)?EXISTS\s+)?"
    r"(?:(?:`[^`]+`|\w+)\s*\.\s*)*`?([\w$]+)",
    re.IGNORECASE,
)


class _Context(Context):
    def __init__(self, habits: Habits, catalog: Catalog, sql: str) -> None:
        super().__init__(habits, catalog, running=False, has_lines=True)
        self.missing: dict[str, Issue] = {}
        self._declarations: dict[str, list[tuple[int, bool]]] = {}
        for piece in pieces(Script(sql), habits.lexis):
            if found := _DECLARATION.match(piece.text):
                is_made = found[1].upper() == "CREATE"
                self._declarations.setdefault(found[2].lower(), []).append((piece.start, is_made))

    def parse(self, phrase: Phrase, *, expression: bool = False) -> exp.Expr:
        tree = super().parse(phrase, expression=expression)
        for call in tree.find_all(exp.Anonymous):
            name = call.name.lower()
            so_far = [is_made for at, is_made in self._declarations.get(name, ()) if at < phrase.start]
            if name not in FUNCTIONS and so_far[-1:] != [True]:
                message = (
                    f"the function {call.name} is neither Flink's nor created before this, "
                    "so it is taken to use all its arguments"
                )
                self.missing.setdefault(name, Issue(message, *self.place(call)))
        return tree


class _Replay(Binder):
    _context: _Context

    def __init__(self, sql: str, catalog: Catalog) -> None:
        self._context = _Context(habits_for("flink", sql), catalog, sql)
        self._statements = Statements(self._context)
        self.issues = self._context.issues

    def lineage(self) -> Lineage:
        found, known = super().lineage(), self._context.tables.named
        issues = [
            Issue(f"no schema was sent for the table {table}, and the script does not create it")
            for table in sorted({*found.sources, *found.targets} - {QUERY})
            if table not in known or not (known[table].columns or known[table].view)
        ]
        issues += self._context.missing.values()
        if not (found.targets or found.issues):
            issues.append(Issue("the script writes no table"))
        status = found.status if not issues else Status.PARTIAL if found.columns else Status.UNAVAILABLE
        return replace(found, status=status, issues=(*issues, *found.issues))


def replayed(sql: str, catalog: Catalog) -> Lineage:
    (replay := _Replay(sql, catalog)).script(sql)
    return replay.lineage()
