"""Sends each statement to what binds it, by its first words."""

from collections.abc import Sequence

from sqlglot import exp

from headwater.lineage.catalog import Name
from headwater.lineage.model import STAR
from headwater.lineage.relations import UNKNOWN, Output, Project, Relation, Value, Write
from headwater.lineage.sql import setops
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.queries import Queries
from headwater.lineage.sql.scope import Scope
from headwater.lineage.sql.statements import altering, creating, files, inserts, merges, updates
from headwater.lineage.sql.statements.changes import Changes
from headwater.lineage.sql.statements.layouts import layout
from headwater.lineage.sql.statements.salvage import salvage
from headwater.lineage.sql.statements.targets import Targets
from headwater.lineage.sql.statements.temporary import Effect
from headwater.lineage.sql.text.phrases import Phrase
from headwater.lineage.sql.text.reading import CHANGES
from headwater.lineage.sql.text.script import Script, UnreadableError


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


QUERY_VERBS = _words("( FROM PIVOT SEL SELECT TABLE UNPIVOT VALUES WITH")
DATA_VERBS = QUERY_VERBS | _words("DEL DELETE INS INSERT MERGE REPLACE UPD UPDATE UPSERT")
IDLE_VERBS = _words(
    """
    ABORT ADD ADMIN ANALYZE ANALYSE ASSERT ATTACH AUDIT BACKUP BT CHECK CHECKPOINT CLEAR CLUSTER COLLECT
    COMMENT COMMIT COMPUTE DBCC DEALLOCATE DENY DESC DESCRIBE DETACH DFS DISABLE DISCARD ENABLE ET EXPLAIN
    FLUSH GRANT HELP INSTALL INVALIDATE KILL LIST LISTEN LOCK LS MSCK NOAUDIT NOTIFY OPTIMIZE PRAGMA PURGE
    QUIT REASSIGN RECONFIGURE REINDEX RELEASE RELOAD REMOVE REPAIR RESET REVOKE ROLLBACK SAVE SAVEPOINT
    SECURITY SET SHOW START STOP SUMMARIZE SYSTEM UNCACHE UNDROP UNLISTEN UNLOCK UNSET VACUUM
    """
)
_OBJECTS = _words(
    """
    AGGREGATE CAST CATALOG COLLATION CONNECTION DATABASE DICTIONARY DIRECTORY DOMAIN EVENT EXTENSION FORMAT
    FUNCTION GROUP INDEX INTEGRATION LOGIN MACRO MODEL OPERATOR PACKAGE PARTITION PIPE POLICY PROC PROCEDURE
    PUBLICATION ROLE RULE SCHEMA SECRET SEQUENCE SERVER SESSION STAGE STATISTICS STREAM SUBSCRIPTION SYNONYM
    SYSTEM TABLE TABLESPACE TASK TRIGGER TYPE USER VIEW WAREHOUSE
    """
)
_OUTER_LEVELS = ("CATALOG", "DATABASE")


def object_at(phrase: Phrase, start: int = 0) -> int:
    """The position of the word that says what a CREATE, ALTER or DROP is about."""
    for at in range(start + 1, min(start + 20, len(phrase))):
        word = phrase.word(at)
        # `DEFINER = user`, `CREATE TABLE FUNCTION f(…)`.
        if word in _OBJECTS and phrase.word(at - 1) not in ("=", "@"):
            return at + (word == "TABLE" and phrase.has(at + 1, "FUNCTION") and phrase.is_name(at + 2))
    return len(phrase)


class Statements:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.targets = Targets(context)
        self.queries = Queries(context, self._change)
        self._changes = Changes(context, self.queries, self.targets)

    def bind(self, phrase: Phrase) -> None:
        """Any statement that is not procedural. Raises UnreadableError."""
        verb, changes = phrase.word(0), self._changes
        if phrase.has(0, "DELETE", "FROM", "TABLE") and phrase.is_name(3):
            phrase = phrase.without(2, 3)
        if verb in ("CREATE", "ALTER", "DROP") or (verb == "REPLACE" and phrase.word(1) in ("VIEW", "TABLE")):
            self._define(phrase, verb)
        elif verb in DATA_VERBS:
            if (rows := self.rows(phrase)) is not None:
                self.targets.result(rows)
        elif verb == "CACHE":
            creating.create(changes, phrase, phrase.find(("TABLE",)))
        elif verb == "TRUNCATE":
            altering.truncate(changes, phrase)
        elif verb == "RENAME" and phrase.word(1) not in _OBJECTS - {"TABLE", "VIEW"}:
            altering.rename_tables(changes, phrase)
        elif verb == "COPY" or phrase.has(0, "BULK", "INSERT"):
            files.copy(changes, phrase)
        elif phrase.has(0, "LOAD", "DATA"):
            files.load_data(changes, phrase)
        elif phrase.has(0, "UNLOAD", "(") or phrase.has(0, "EXPORT", "DATA"):
            files.unload(changes, phrase)
        elif verb in ("USE", "DATABASE"):
            self._use(phrase)
        elif verb == "SET" and "SEARCH_PATH" in phrase.words[1:3]:
            self._search(phrase[phrase.find(("=", "TO")) + 1 :])
        elif phrase.has(0, "REFRESH", "MATERIALIZED"):
            self._refresh(phrase)
        elif verb not in IDLE_VERBS | {"LOAD", "REFRESH", "RENAME", "UNLOAD"}:
            known = verb.replace("_", "").isalpha() and len(verb) < 30
            raise UnreadableError(
                f"this {verb} statement is not understood" if known else "this is not a statement"
            )

    def value(self, phrase: Phrase) -> Value:
        """Of an expression that is in no query."""
        tree = self._context.parse(phrase, expression=True)
        return self.queries.expressions.value(tree, Scope.empty(self._context))

    def loose_value(self, phrase: Phrase) -> Value:
        """Of a condition or an argument. Outside a query, a name that is no variable is a constant."""
        issues = self._context.issues
        count = len(issues)
        if "SELECT" in phrase.words:
            try:
                return self.value(phrase)
            except UnreadableError as error:
                issues.append(self._context.issue_of(error))
                return Value((UNKNOWN,))
        try:
            uses, text = self.value(phrase)
        except UnreadableError:
            return Value(())
        del issues[count:]
        return Value(tuple(use for use in uses if use.relation is not UNKNOWN.relation), text)

    def query_in(self, script: Script) -> Relation:
        return files.query_in(self._changes, script)

    def bind_create(self, phrase: Phrase) -> None:
        creating.create(self._changes, phrase, object_at(phrase))

    def declare_table(self, name: Name, columns: Phrase) -> None:
        self.targets.declare(name, layout(self._changes, columns)[1])

    def union(self, first: Relation, second: Relation) -> Relation:
        return setops.by_position("union all", (first, second))[0]

    def rows(self, phrase: Phrase) -> Relation | None:
        """Bind a query or a change, and give the rows that a query leaves to its client."""
        tree = self._context.parse(phrase)
        while isinstance(tree, exp.Subquery) and isinstance(tree.this.unnest(), CHANGES):
            tree = tree.this
        if isinstance(tree, CHANGES):
            self._change(tree, Scope.empty(self._context))
            return None
        first = tree.unnest()
        while isinstance(first, exp.SetOperation):
            first = first.this.unnest()
        into = first.args.get("into") if isinstance(first, exp.Select) else None
        if self._context.running and not (into or tree.find(*CHANGES)):
            return None
        rows = self.queries.query(tree, Scope.empty(self._context))
        if not into:
            return rows
        table = self._changes.table(into.this.this if isinstance(into.this, exp.Schema) else into.this)
        self.targets.create(table.name, rows, table.place, temporary=bool(into.args.get("temporary")))
        return None

    def returned(self, phrase: Phrase) -> Relation:
        """The rows of a query, or those that a change returns."""
        return self.queries.query(self._context.parse(phrase), Scope.empty(self._context))

    def export(self, path: str, phrase: Phrase) -> None:
        files.export(self._changes, path, self.returned(phrase))

    def _change(self, node: exp.Expr, scope: Scope) -> Relation:
        scope = self.queries.with_ctes(node, scope)
        if isinstance(node, exp.Insert):
            return inserts.insert(self._changes, node, scope)
        if isinstance(node, exp.MultitableInserts):
            return inserts.insert_several(self._changes, node, scope)
        if isinstance(node, exp.Merge):
            return merges.merge(self._changes, node, scope)
        return updates.change(self._changes, node, scope)

    def _define(self, phrase: Phrase, verb: str) -> None:
        at = object_at(phrase)
        if verb == "CREATE" and phrase.word(at) in ("STREAM", "SYNONYM"):
            creating.alias(self._changes, phrase, at)
        elif phrase.word(at) not in ("TABLE", "VIEW") or phrase.has(at + 1, "LOG", "ON"):
            if (
                verb == "CREATE"
                and creating.query_start(phrase, 1) < len(phrase)
                and "SELECT" in phrase.words
                and phrase.word(at) not in ("MACRO", "POLICY")
            ):
                raise UnreadableError("this CREATE statement is not understood")
        elif verb == "DROP":
            altering.drop(self._changes, phrase, at)
        elif verb == "ALTER":
            altering.alter(self._changes, phrase, at)
        else:
            creating.create(self._changes, phrase, at)

    def _use(self, phrase: Phrase) -> None:
        level = phrase.word(1) if len(phrase) > 2 and phrase.is_name(2) else ""
        if level in (*_OUTER_LEVELS, "SCHEMA", ""):
            holds_schemas = self._context.habits.default_schema is not None
            outer = level == "CATALOG" or (holds_schemas and level != "SCHEMA")
            self._context.tables.use(self._context.name(phrase, 2 if level else 1)[0], outer=outer)

    def _search(self, listed: Phrase) -> None:
        names = (item.string(0) or self._context.column_at(item, 0)[0] for item in listed.items())
        self._context.tables.search([name for name in names if name.upper() not in ("$USER", "DEFAULT")])

    def _refresh(self, phrase: Phrase) -> None:
        table = self._context.table_at(phrase, phrase.after(3, "CONCURRENTLY"))[0]
        if table.key not in self._context.tables.definitions:
            self.targets.record(table, Write(table.id, Project((), ())), Effect.ADD)
            self._context.unknown(None, f"the query of {table.id} is not in this script")

    def keep_tables(self, phrase: Phrase) -> None:
        """Record the table edges of a statement that could not be bound."""
        context = self._context
        target, sources = salvage(phrase, context)
        rows = Project(tuple(context.read(name) for name in sources), ())
        lost = Project((rows,), (Output(STAR, Value((UNKNOWN,))),))
        if target is None:
            if sources and phrase.word(0) in QUERY_VERBS:
                self.targets.result(rows)
            return
        table = context.tables.find(target, context.place_of())
        makes = phrase.word(0) in ("CREATE", "REPLACE", "SELECT")
        if makes and phrase.has(object_at(phrase), "VIEW") and "MATERIALIZED" not in phrase.words[:5]:
            self.targets.view(target, lost, table.place, temporary=_says_temporary(phrase, target), issues=-1)
        elif makes and (_says_temporary(phrase, target) and not context.habits.connectors):
            context.tables.temporary(target, lost)
        elif sources or not makes:
            # Whatever reads a temporary table later must not take its columns for constants.
            names = table.relation.columns if table.temporary else ()
            outputs = tuple(Output(name, Value((UNKNOWN,))) for name in names)
            self.targets.record(table, Write(table.id, rows, outputs), Effect.ADD)


def _says_temporary(phrase: Phrase, name: Name) -> bool:
    words: Sequence[str] = phrase.words[1:4]
    return name[-1].startswith("#") or "TEMP" in words or "TEMPORARY" in words
