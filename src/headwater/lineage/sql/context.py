"""What all parts of the binder share while they go through one script."""

from contextlib import suppress

from sqlglot import ErrorLevel, exp
from sqlglot.tokenizer_core import Token, TokenType

from headwater.lineage.catalog import Catalog, Name
from headwater.lineage.excerpts import shortened
from headwater.lineage.model import NOWHERE, Issue, Place
from headwater.lineage.relations import UNKNOWN, Placed, Relation, Scan, Text, Use
from headwater.lineage.sql.columns import Columns
from headwater.lineage.sql.habits import Habits
from headwater.lineage.sql.memory import Key, Memory
from headwater.lineage.sql.tables import Table, Tables
from headwater.lineage.sql.text.phrases import Phrase
from headwater.lineage.sql.text.reading import TOO_DEEP, Reader
from headwater.lineage.sql.text.script import Excerpt, Script, UnreadableError, unmask
from headwater.lineage.sql.variables import Variables
from headwater.lineage.sql.views import Views


class Context:
    def __init__(self, habits: Habits, catalog: Catalog | None, *, running: bool, has_lines: bool) -> None:
        self.habits = habits
        self.running = running
        """The script is about to be run, so only what it will do to lasting tables counts."""
        self.has_lines = has_lines
        self.reader = Reader(habits.grammars)
        self.memory = Memory()
        self.variables = Variables(self.memory)
        self.tables = Tables(habits, catalog, self.memory)
        self.issues: list[Issue] = []
        self.phrase = Phrase(Script(""), 0, "", ())
        """The statement at hand."""
        self.seen: set[tuple[str, str]] = set()
        """Columns that tables of unknown schema are known to have, since the script names them so."""
        self.unwritten: set[Key] = set()
        """Temporary tables that were only declared. Whoever reads one expects rows from outside."""
        self.unread: dict[Key, Table] = {}
        """Temporary tables that nothing has read since they were written."""
        self.views = Views()
        self.functions: dict[str, list[Use]] = {}
        """What the script's own functions return, beyond their arguments."""
        self.in_branch = False
        self._columns: tuple[Relation, Columns] | None = None

    def read(self, name: Name, place: Place = NOWHERE) -> Relation:
        table = self.tables.find(name, place)
        if self.views.refresh(table.key):
            table = self.tables.find(name, place)
        self.unread.pop(table.key, None)
        if table.known.doubt:
            self.issues.append(Issue(table.known.doubt, *(place if place != NOWHERE else self.place_of())))
        if table.key in self.unwritten and not self.running:
            return Scan(table.id, table.relation.columns, place)
        return table.relation

    def columns_of(self, relation: Relation) -> Columns:
        """For looking up many names in one target."""
        if not self._columns or self._columns[0] is not relation:
            self._columns = relation, Columns.of(relation, self.habits)
        return self._columns[1]

    def parse(self, phrase: Phrase, *, expression: bool = False) -> exp.Expr:
        tree, dropped = self.reader.parse(self._with_names(phrase), expression=expression)
        self.issues += [phrase.issue(f"what {name} adds here is unknown", at) for at, name in dropped]
        return tree

    def _with_names(self, phrase: Phrase) -> Phrase:
        """Spark's and Snowflake's `IDENTIFIER('a.b')`, as the name that it stands for."""
        if "IDENTIFIER" not in phrase.words:
            return phrase
        tokens: list[Token] = []
        done = 0
        for at, word in enumerate(phrase.words):
            if word == "IDENTIFIER" and at >= done and phrase.has(at + 1, "("):
                name, end = self.name(phrase, at)
                span = phrase.tokens[at].start, phrase.tokens[end - 1].end
                parts = [
                    (Token(TokenType.DOT, ".", 1, 1, *span), Token(TokenType.VAR, part, 1, 1, *span))
                    for part in name
                ]
                tokens += (*phrase.tokens[done:at], *[token for pair in parts for token in pair][1:])
                done = end
        return phrase.with_tokens([*tokens, *phrase.tokens[done:]])

    def name(self, phrase: Phrase, at: int) -> tuple[Name, int]:
        """The name of a table in some tokens, and the position after it."""
        if phrase.has(at, "IDENTIFIER", "("):
            inside = phrase.inside(at + 1)
            variable = inside.tokens[-1].text.lower() if 0 < len(inside) < 3 else "name"
            held = self.variables.texts.get(variable) or self.variables.texts.get(f"@{variable}")
            text = (
                (len(inside) == 1 and inside.string(0))
                or (held and held[1] and held[0])
                or f"${{{variable}}}"
            )
            return tuple(part.strip('"`') for part in text.split(".")), phrase.past(at + 1)
        parts, end = phrase.name(at)
        if not parts:
            raise UnreadableError("cannot parse the SQL: a name is missing here", phrase.offset(at))
        if self.habits.grammars[0] == "bigquery":
            return tuple(".".join(map(self.habits.spell, parts)).split(".")), end
        return tuple(map(self.habits.spell, parts)), end

    def column_at(self, phrase: Phrase, at: int) -> tuple[str, int]:
        """The name of a column in some tokens, and the position after it."""
        if at >= len(phrase):
            raise UnreadableError("cannot parse the SQL: a name is missing here", phrase.offset(at))
        parts, end = phrase.name(at)
        return (".".join(map(self.habits.spell, parts)), end) if parts else (phrase.tokens[at].text, at + 1)

    def table_at(self, phrase: Phrase, at: int) -> tuple[Table, int]:
        name, end = self.name(phrase, at)
        return self.tables.find(name, self.place_of(phrase.offset(at))), end

    def offset(self, node: exp.Expr) -> int | None:
        """Where the first name or literal of a node is in its piece."""
        for part in (*node.parts, node) if isinstance(node, exp.Column | exp.Table) else node.dfs():
            if isinstance(start := part.meta.get("start"), int):
                return start
        return None

    def place(self, node: exp.Expr) -> Place:
        return self.place_of(self.offset(node))

    def place_of(self, offset: int | None = None) -> Place:
        phrase = self.phrase
        return phrase.script.place(phrase.start + (phrase.offset() if offset is None else offset))

    def unknown(self, node: exp.Expr | None, message: str) -> tuple[Use, ...]:
        """Report something, and give the uses of a value that it leaves unknown."""
        self.issues.append(self.phrase.issue(message, None if node is None else self.offset(node)))
        return (UNKNOWN,)

    def issue_of(self, error: Exception) -> Issue:
        if isinstance(error, UnreadableError):
            return self.phrase.issue(str(error), error.offset)
        # The error's own text is left out, since a catalog's may name a connection.
        unforeseen = f"the SQL could not be bound ({type(error).__name__})"
        return self.phrase.issue(TOO_DEEP if isinstance(error, RecursionError) else unforeseen)

    def line(self, offset: int | None = None) -> int | None:
        """For an edge."""
        return self.place_of(offset)[0] if self.has_lines else None

    def placed(self, text: Text | None, node: exp.Expr | None = None) -> Placed:
        """A text that stands for a node, or else for a part of the statement that has no place of its own."""
        if node is None:
            return Placed(text, self.line())
        span = node.meta.get("span")
        return Placed(text, self.line(span[0] if span else self.offset(node)))

    def text(self, node: exp.Expr) -> Placed:
        return self.placed(self._written(node), node)

    def _written(self, node: exp.Expr) -> Text:
        if span := node.meta.get("span"):
            return Excerpt(self.phrase.text, *span)
        with suppress(Exception):  # The edge holds even where sqlglot cannot write its expression back.
            written = node.sql(
                self.habits.dialect, unsupported_level=ErrorLevel.IGNORE, normalize_functions=False
            )
            return shortened(unmask(written))
        return ""
