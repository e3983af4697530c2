"""What can stand in FROM: tables, table functions, joins, hints and MATCH_RECOGNIZE."""

from collections.abc import Collection

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from headwater.sql.flink import nodes
from headwater.sql.flink.functions import WINDOW_FUNCTIONS
from headwater.sql.flink.keywords import quote_if_needed
from headwater.sql.flink.reading.expressions import ExpressionParser

_ROWS_PER_MATCH = ("ONE ROW PER MATCH", "ALL ROWS PER MATCH")
_PATTERN_MARKS = frozenset("()*+?{},|^$-")
_CLAUSES = (
    TokenType.WHERE, TokenType.GROUP_BY, TokenType.HAVING, TokenType.WINDOW, TokenType.QUALIFY,
    TokenType.ORDER_BY, TokenType.LIMIT, TokenType.OFFSET, TokenType.FETCH,
)  # fmt: skip


class RelationParser(ExpressionParser):
    SUPPORTS_TABLE_QUERY = True
    OPTIONAL_ALIAS_TOKEN_CTE = False
    TABLE_ALIAS_TOKENS = (ExpressionParser.TABLE_ALIAS_TOKENS & ExpressionParser.ID_VAR_TOKENS) - {
        TokenType.SET
    }
    QUERY_MODIFIER_PARSERS = {token: ExpressionParser.QUERY_MODIFIER_PARSERS[token] for token in _CLAUSES}
    QUERY_MODIFIER_TOKENS = set(_CLAUSES) - {TokenType.OFFSET, TokenType.WINDOW}
    VALUES_CLAUSE_START_TOKENS = frozenset(
        {TokenType.L_PAREN, TokenType.ROW, TokenType.NUMBER, TokenType.STRING}
    )

    def _query(self) -> exp.Expr:
        return self._need(self._parse_ddl_select(), "a query")

    def _parse_projections(self) -> tuple[list[exp.Expr], list[exp.Expr] | None]:
        return self._list(lambda: self._need(self._parse_expression(), "an expression")), None

    def _parse_group(self, skip_group_by_token: bool = False) -> exp.Group | None:
        group = super()._parse_group(skip_group_by_token)
        if group is not None:
            if not any(group.args.values()):
                self._fail("an expression")
            # Its keys are to be written as they stand: in Flink, a number is no position.
            group.meta[nodes.SPELLING] = "GROUP BY"
        return group

    def _parse_value(self, values: bool = True) -> exp.Tuple | None:
        row = self._scalar()
        # Flink reads (a), ROW(a) and (ROW(a)) as the same row.
        row = row.this if isinstance(row, exp.Paren) else row
        members = row.expressions if isinstance(row, exp.Tuple | exp.Struct) else [row]
        members = [exp.var("DEFAULT") if _is_default(member) else member for member in members]
        return self.expression(exp.Tuple(expressions=members))

    def _parse_hint(self) -> exp.Hint | None:
        hints = []
        while self._match(TokenType.HINT):
            while not self._match(TokenType.BLOCK_END):
                hints.append(self._one_hint())
                self._match(TokenType.COMMA)
        return self.expression(exp.Hint(expressions=hints)) if hints else None

    def _one_hint(self) -> exp.Expr:
        name = self._name().name
        if self._word() != "(":
            return exp.Var(this=name)
        return exp.Anonymous(this=name, expressions=self._enclosed(self._hint_option))

    def _hint_option(self) -> exp.Expr:
        key = self._parse_number() or (self._dotted_name() if self._at_name() else self._text())
        if not self._accept("="):
            return key
        if isinstance(key, exp.Dot):
            key = exp.Literal.string(".".join(part.name for part in key.parts))
        return exp.Property(this=key, value=self._option_text(",", ")"))

    def _add_hint(self, table: exp.Table) -> exp.Table:
        if hint := self._parse_hint():
            table.append("hints", hint)
        return table

    def _parse_table(
        self,
        schema: bool = False,
        joins: bool = False,
        alias_tokens: Collection[TokenType] | None = None,
        parse_bracket: bool = False,
        is_db_reference: bool = False,
        parse_partition: bool = False,
        consume_pipe: bool = False,
    ) -> exp.Expr | None:
        relation = self._parse_match_recognize(self._relation())
        return self._parse_table_joins(relation) if joins else relation

    def _relation(self) -> exp.Expr:
        if self._match(TokenType.LATERAL):
            return self._lateral()
        if unnest := self._parse_unnest():
            return unnest
        if self._match_pair(TokenType.TABLE, TokenType.L_PAREN):
            call = self._table_call(self._dotted_name())
            self._expect(")")
            return self.expression(exp.TableFromRows(this=call, alias=self._parse_table_alias()))
        # sqlglot comes back here for whatever it finds inside the parentheses.
        if self._word() in ("SELECT", "WITH") and self._prev.token_type == TokenType.L_PAREN:
            return self._query()
        if self._word() == "(" or (self._word() == "VALUES" and not self._is_values_identifier()):
            source = self._parse_derived_table_values() or self._parse_select(table=True)
            source = self._need(source, "a query")
            # Flink has no place for a hint on a subquery; some vendors' do.
            if self._parse_hint() and not source.alias:
                source.set("alias", self._parse_table_alias())
            return source
        return self._named_relation()

    def _named_relation(self) -> exp.Table:
        if self._curr.token_type not in self.ID_VAR_TOKENS | {TokenType.STRING}:
            self._fail("a table")
        index = self._index
        table = self._object_name()
        if self._word() == "(":
            self._retreat(index)
            table = exp.Table(this=self._table_call(self._dotted_name()))
        self._add_hint(table)
        table.set("version", self._parse_version())
        table.set("pivots", self._parse_pivots())
        table.set("alias", self._parse_table_alias())
        if not table.args.get("version"):
            self._add_hint(table).set("version", self._parse_version())
        table.set("sample", self._parse_table_sample())
        return table

    def _parse_function_parameter(self) -> exp.Expr | None:
        """One column of an alias."""
        return self._name()

    def _parse_version(self) -> exp.Version | None:
        if not self._accept("FOR SYSTEM_TIME"):
            return None
        self._expect("AS OF")
        return self.expression(exp.Version(this="TIMESTAMP", kind="AS OF", expression=self._operand()))

    def _parse_lateral(self) -> exp.Lateral | None:
        """There is no LATERAL VIEW: a lateral relation is always joined."""
        return None

    def _lateral(self, cross_apply: bool | None = None) -> exp.Expr:
        relation = self._relation()
        alias = relation.args.get("alias")
        if isinstance(relation, exp.Table):
            if not isinstance(relation.this, exp.Anonymous) and cross_apply is None:
                return relation
            if isinstance(relation.this, exp.Anonymous):
                relation = exp.TableFromRows(this=relation.this)
        relation.set("alias", None)
        return self.expression(exp.Lateral(this=relation, alias=alias, cross_apply=cross_apply))

    def _parse_join(
        self,
        skip_join_token: bool = False,
        parse_bracket: bool = False,
        alias_tokens: Collection[TokenType] | None = None,
    ) -> exp.Join | None:
        if self._match(TokenType.COMMA):
            return self.expression(exp.Join(this=self._parse_table()))
        if apply := self._accept_any(("CROSS APPLY", "OUTER APPLY")):
            return self.expression(exp.Join(this=self._lateral(cross_apply=apply == "CROSS APPLY")))

        index = self._index
        method, side, kind = (token and token.text.upper() for token in self._parse_join_parts())
        if not self._match(TokenType.JOIN) and not skip_join_token:
            if self._index > index:
                self._fail("JOIN")
            return None
        comments = self._prev_comments
        join = exp.Join(this=self._parse_table(), method=method, side=side, kind=kind)
        if self._match(TokenType.ON):
            join.set("on", self._scalar())
        elif self._match(TokenType.USING):
            join.set("using", self._enclosed(self._name))
        elif not (method or side or kind):
            join.set("kind", "CROSS")
        return self.expression(join, comments=comments)

    def _table_call(self, name: exp.Expr) -> exp.Anonymous:
        self._expect("(")
        arguments = self._arguments()
        self._expect(")")
        is_window = name.name.upper() in WINDOW_FUNCTIONS
        plain = isinstance(name, exp.Identifier) and not name.quoted
        call = exp.Anonymous(this=name.name if plain else name, expressions=arguments)

        takes_tables = is_window or any(isinstance(_unnamed(a), nodes.Descriptor) for a in arguments)
        for position, value in enumerate(map(_unnamed, arguments)):
            if isinstance(value, exp.Subquery) and (takes_tables or _has_many_columns(value)):
                argument = nodes.TableArgument()
                value.replace(argument)
                argument.set("this", value)
            elif is_window and position == 0 and isinstance(value, exp.Column) and value.parent is call:
                parts = dict(zip(("this", "db", "catalog"), reversed(value.parts), strict=False))
                value.replace(nodes.TableArgument(this=exp.Table(**parts)))
        return call.update_positions(name)

    def _argument_value(self) -> exp.Expr:
        if (
            self._word() == "MODEL"
            and self._next.token_type in self.IDENTIFIER_TOKENS
            and self._word(1) != "IGNORE"
        ):
            self._advance()
            return self.expression(nodes.ModelArgument(this=self._object_name()))
        if not self._match(TokenType.TABLE):
            value = super()._argument_value()
            if isinstance(value, exp.Subquery) and self._word() == "PARTITION BY":
                return self._table_argument(value)
            return value
        if not self._accept("("):
            return self._table_argument(self._add_hint(self._object_name()))
        is_query = self._word() in ("SELECT", "WITH", "VALUES", "(")
        source = exp.Subquery(this=self._query()) if is_query else self._object_name()
        self._expect(")")
        return self._table_argument(source)

    def _table_argument(self, source: exp.Expr) -> exp.Expr:
        argument = nodes.TableArgument(this=source, partition_by=[])
        if self._match(TokenType.PARTITION_BY):
            argument.set("partition_by", self._one_or_enclosed(self._scalar))
        if self._match(TokenType.ORDER_BY):
            keys = self._one_or_enclosed(lambda: self._need(self._parse_ordered(), "a column"))
            argument.set("order", self.expression(exp.Order(expressions=keys)))
        return self.expression(argument)

    def _parse_match_recognize(self, this: exp.Expr) -> exp.Expr:
        if not self._match(TokenType.MATCH_RECOGNIZE):
            return this
        self._expect("(")
        match = exp.MatchRecognize(
            this=this, partition_by=self._parse_partition_by(), order=self._parse_order()
        )
        if self._accept("MEASURES"):
            match.set("measures", self._list(self._measure))
        if rows := self._accept_any(_ROWS_PER_MATCH):
            match.set("rows", exp.var(rows))
        if self._accept("AFTER MATCH SKIP"):
            match.set("after", exp.var(f"AFTER MATCH SKIP {self._skip_target()}"))
        self._expect("PATTERN")
        pattern: exp.Expr = exp.var(self._pattern())
        if self._accept("WITHIN"):
            pattern = nodes.Within(this=pattern, expression=self._interval())
        match.set("pattern", pattern)
        if self._accept("SUBSET"):
            match.set("subset", self._list(self._parse_match_recognize_subset))
        if self._accept("DEFINE"):
            match.set("define", self._list(self._definition))
        self._expect(")")
        match.set("alias", self._parse_table_alias())
        return self.expression(match)

    def _measure(self) -> exp.Expr:
        scope = self._accept_any(("RUNNING", "FINAL")) if self._at_name(1) and self._word(1) != "AS" else None
        value = self._scalar()
        self._expect("AS")
        return exp.MatchRecognizeMeasure(window_frame=scope, this=exp.Alias(this=value, alias=self._name()))

    def _definition(self) -> exp.Expr:
        variable = self._name()
        self._expect("AS")
        return exp.Alias(alias=variable, this=self._scalar())

    def _pattern_variable(self) -> str:
        name = self._name()
        return quote_if_needed(name.name, always=name.quoted)

    def _skip_target(self) -> str:
        if target := self._accept_any(("PAST LAST ROW", "TO NEXT ROW")):
            return target
        return f"{self._expect_any(('TO FIRST', 'TO LAST', 'TO'))} {self._pattern_variable()}"

    def _pattern(self) -> str:
        self._expect("(")
        text, depth = "", 0
        while depth or self._word() != ")" or not text:
            word = self._word()
            text += "" if self._is_connected() or not text else " "
            is_mark = word in _PATTERN_MARKS and (depth > 0 or word != ")")
            if is_mark or word.isdigit() or (word == "PERMUTE" and self._word(1) == "("):
                depth += (word == "(") - (word == ")")
                text += word
                self._advance()
            else:
                text += self._pattern_variable()
        self._advance()
        return text


def _is_default(value: exp.Expr) -> bool:
    is_bare_word = isinstance(value, exp.Column) and not value.table and not value.this.args.get("quoted")
    return is_bare_word and value.name.upper() == "DEFAULT"


def _unnamed(argument: exp.Expr) -> exp.Expr:
    value: exp.Expr = argument.expression if isinstance(argument, exp.Kwarg) else argument
    return value


def _has_many_columns(subquery: exp.Subquery) -> bool:
    query = subquery.unnest()
    return isinstance(query, exp.Query) and (len(query.selects) > 1 or query.is_star)
