"""Whole statements: inserts, statement sets, and what a session is told."""

from collections.abc import Callable

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from headwater.sql.flink import nodes
from headwater.sql.flink.reading.definitions import DefinitionParser

_SHOWN_LISTS = (
    "CATALOGS", "CURRENT CATALOG", "DATABASES", "CURRENT DATABASE", "TABLES", "MATERIALIZED TABLES", "VIEWS",
    "COLUMNS", "FUNCTIONS", "USER FUNCTIONS", "PROCEDURES", "MODELS", "MODULES", "FULL MODULES",
    "JARS", "JOBS",
)  # fmt: skip
_SHOWN_OBJECTS = (
    "CREATE TABLE", "CREATE VIEW", "CREATE CATALOG", "CREATE MODEL", "CREATE MATERIALIZED TABLE",
    "PARTITIONS",
)  # fmt: skip
_DESCRIBED = ("CATALOG", "DATABASE", "FUNCTION", "MODEL", "MATERIALIZED TABLE", "TABLE")
_EXPLAIN_DETAILS = ("ESTIMATED_COST", "CHANGELOG_MODE", "JSON_EXECUTION_PLAN", "PLAN_ADVICE")
_QUERY_STARTS = ("SELECT", "WITH", "VALUES", "TABLE", "(")

_Reader = Callable[["FlinkParser"], exp.Expr]

# Longer phrases come before their own first word.
_STATEMENTS: dict[str, _Reader] = {
    "INSERT": lambda self: self._insert(),
    "CREATE": lambda self: self._create(),
    "UPSERT": lambda self: self._insert(),
    "REPLACE": lambda self: self._replace(),
    "ALTER": lambda self: self._alter(),
    "DROP": lambda self: self._drop(),
    "UPDATE": lambda self: self._parse_update(),
    "DELETE": lambda self: self._parse_delete(),
    "MERGE": lambda self: self._parse_merge(),
    "TRUNCATE TABLE": lambda self: exp.TruncateTable(expressions=[self._object_name()]),
    "EXECUTE STATEMENT SET BEGIN": lambda self: self._statement_set("EXECUTE STATEMENT SET"),
    "STATEMENT SET BEGIN": lambda self: self._statement_set("STATEMENT SET"),
    "BEGIN STATEMENT SET": lambda self: self._statement_set("BEGIN STATEMENT SET"),
    "EXECUTE PLAN": lambda self: nodes.Directive(this="EXECUTE PLAN", expressions=[self._text()]),
    "EXECUTE": lambda self: self._execute(),
    "COMPILE PLAN": lambda self: self._compile_plan(execute=False),
    "COMPILE AND EXECUTE PLAN": lambda self: self._compile_plan(execute=True),
    "EXPLAIN": lambda self: self._explain(),
    "SET": lambda self: self._set(),
    "RESET": lambda self: self._reset(),
    "USE MODULES": lambda self: self._use_modules(),
    "USE": lambda self: self._use(),
    "SHOW": lambda self: self._show(),
    "DESCRIBE": lambda self: self._describe(),
    "DESC": lambda self: self._describe(),
    "ANALYZE TABLE": lambda self: self._analyze(),
    "CALL": lambda self: nodes.Call(this=self._table_call(self._dotted_name())),
    "ADD JAR": lambda self: nodes.Directive(this="ADD JAR", expressions=[self._option_text()]),
    "REMOVE JAR": lambda self: nodes.Directive(this="REMOVE JAR", expressions=[self._option_text()]),
    "LOAD MODULE": lambda self: nodes.Directive(
        this="LOAD MODULE", expressions=[self._name(), *self._with_options()]
    ),
    "UNLOAD MODULE": lambda self: nodes.Directive(this="UNLOAD MODULE", expressions=[self._name()]),
    "STOP JOB": lambda self: self._stop_job(),
}


class FlinkParser(DefinitionParser):
    def _parse_statement(self) -> exp.Expr | None:
        first = self._curr
        if not first:
            return None
        statement: exp.Expr | None
        if self._word() in _QUERY_STARTS[:-1]:
            return self._query()
        if self._match(TokenType.SEMICOLON):
            return self.expression(exp.Semicolon())
        if not self._next and self._match(TokenType.END):
            return self.expression(exp.EndStatement())
        # REPLACE(…) is a function.
        phrase = None if self._word(1) == "(" and self._word() != "EXPLAIN" else self._accept_any(_STATEMENTS)
        if phrase is None:
            # A bare expression: sqlglot's builders parse their arguments as statements.
            statement = self._parse_alias(self._need(self._parse_disjunction(), "a statement"), explicit=True)
            if isinstance(statement, exp.Subquery):
                statement = self._parse_query_modifiers(self._parse_set_operations(statement))
            return statement
        comments, first.comments = first.comments, []
        self._prev_comments = []
        statement = _STATEMENTS[phrase](self)
        statement.add_comments(comments, prepend=True)
        return statement

    def _statement(self) -> exp.Expr:
        return self._need(self._parse_statement(), "a statement")

    def _insert(self) -> exp.Expr:
        verb = self._prev.text.upper()
        early_hint = self._parse_hint()
        overwrite = self._expect_any(("INTO", "OVERWRITE")) == "OVERWRITE"
        if self._at_name(1) and self._word(1) not in _QUERY_STARTS:
            self._match(TokenType.TABLE)
        table = self._object_name()
        table.set("hints", [early_hint] if early_hint else None)
        partition = self._add_hint(table) and self._partition()
        this: exp.Expr = table
        if self._word() == "(" and (self._word(1) not in _QUERY_STARTS or self._word(2) in (",", ")")):
            this = exp.Schema(this=table, expressions=self._enclosed(self._target_column))
        self._add_hint(table).set("partition", partition or self._partition())
        insert = exp.Insert(this=this, overwrite=overwrite, expression=self._query())
        insert.meta[nodes.SPELLING] = verb
        return insert

    def _target_column(self) -> exp.Expr:
        name = self._dotted_name()
        return name if self._word() in (",", ")") else exp.ColumnDef(this=name, kind=self._type())

    def _statement_set(self, kind: str) -> exp.Expr:
        """The end of the text closes the set too, so a script can be read a semicolon at a time."""
        inserts = []
        while self._next_piece() and not self._match(TokenType.END):
            if self._word() not in ("INSERT", "UPSERT", "WITH"):
                self._fail("INSERT or END")
            inserts.append(self._statement())
            if self._curr and self._word() != "END":
                self._fail(";")
        return nodes.StatementSet(expressions=inserts, kind=kind)

    def _next_piece(self) -> bool:
        """Step over semicolons, at which sqlglot has cut the tokens into chunks."""
        while not self._curr or self._curr.token_type == TokenType.SEMICOLON:
            if self._chunk_index >= len(self._chunks):
                self._match(TokenType.SEMICOLON)
                return False
            self._advance_chunk()
        return True

    def _execute(self) -> exp.Expr:
        if self._word() not in ("INSERT", "UPSERT", *_QUERY_STARTS):
            self._fail("INSERT, a query, PLAN or STATEMENT SET BEGIN")
        statement = self._statement()
        statement.meta[nodes.EXECUTE] = True
        return statement

    def _compile_plan(self, *, execute: bool) -> exp.Expr:
        exists = self._accept("IF NOT EXISTS")
        file = self._text()
        exists = self._accept("IF NOT EXISTS") or exists
        self._expect("FOR")
        return nodes.CompilePlan(this=file, expression=self._statement(), execute=execute, exists=exists)

    def _explain(self) -> exp.Expr:
        def detail() -> exp.Expr:
            return exp.var(self._expect_any(_EXPLAIN_DETAILS))

        details = []
        if self._word() in _EXPLAIN_DETAILS:
            details = self._list(detail)
        elif self._word() == "(" and self._word(1) in _EXPLAIN_DETAILS:
            details = self._enclosed(detail)
        self._accept("PLAN FOR")
        return exp.Describe(this=self._statement(), kind="EXPLAIN", expressions=details)

    def _describe(self) -> exp.Expr:
        if self._next.token_type == TokenType.STRING and self._accept("JOB"):
            return exp.Describe(kind="JOB", this=self._text())
        kind = self._accept_any(_DESCRIBED) if self._at_name(1) else None
        style = self._accept_any(("EXTENDED",)) if self._at_name(1) else None
        return exp.Describe(kind=kind, style=style, this=self._object_name())

    def _set(self) -> exp.Expr:
        if not self._curr:
            return exp.Set(expressions=[])
        key = self._option_text("=")
        self._expect("=")
        quoted = self._curr.token_type in self.STRING_PARSERS
        value = self._text() if quoted else self._unquoted_text() if self._curr else exp.Literal.string("")
        return exp.Set(expressions=[exp.SetItem(this=exp.EQ(this=key, expression=value))])

    def _reset(self) -> exp.Expr:
        return exp.Set(expressions=[exp.SetItem(this=self._option_text())] if self._curr else [], unset=True)

    def _use(self) -> exp.Expr:
        kind = self._accept_any(("CATALOG", "DATABASE")) if self._at_name(1) else None
        return exp.Use(kind=exp.var(kind) if kind == "CATALOG" else None, this=self._object_name())

    def _use_modules(self) -> exp.Expr:
        modules = nodes.CommaList(expressions=self._list(self._name))
        return nodes.Directive(this="USE MODULES", expressions=[modules])

    def _show(self) -> exp.Expr:
        if subject := self._accept_any(_SHOWN_OBJECTS):
            target = self._object_name()
            target.set("partition", self._partition())
            return exp.Show(this=subject, target=target)
        show = exp.Show(this=self._expect_any(_SHOWN_LISTS))
        if preposition := self._accept_any(("FROM", "IN")):
            show.set("scope_kind", preposition)
            show.set("scope", self._object_name())
        if operator := self._accept_any(("LIKE", "ILIKE", "NOT LIKE", "NOT ILIKE")):
            show.set("like", nodes.Directive(this=operator, expressions=[self._text()]))
        return show

    def _analyze(self) -> exp.Expr:
        parts = [self._object_name(), *self._partitions(), exp.var("COMPUTE STATISTICS")]
        self._expect("COMPUTE STATISTICS")
        if scope := self._accept_any(("FOR ALL COLUMNS", "FOR COLUMNS")):
            parts.append(exp.var(scope))
        if scope == "FOR COLUMNS":
            parts.append(nodes.CommaList(expressions=self._list(self._name)))
        return nodes.Directive(this="ANALYZE TABLE", expressions=parts)

    def _stop_job(self) -> exp.Expr:
        job = self._text()
        manner = [exp.var(phrase) for phrase in ("WITH SAVEPOINT", "WITH DRAIN") if self._accept(phrase)]
        return nodes.Directive(this="STOP JOB", expressions=[job, *manner])
