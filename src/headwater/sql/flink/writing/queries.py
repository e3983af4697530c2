"""Queries and what they read from."""

from sqlglot import exp

from headwater.sql.flink import nodes
from headwater.sql.flink.writing.expressions import ExpressionGenerator


class QueryGenerator(ExpressionGenerator):
    JOIN_HINTS = False
    SELECT_KINDS = ()
    TABLESAMPLE_SIZE_IS_ROWS = False
    TABLESAMPLE_SEED_KEYWORD = "REPEATABLE"
    AFTER_HAVING_MODIFIER_TRANSFORMS = {
        clause: ExpressionGenerator.AFTER_HAVING_MODIFIER_TRANSFORMS[clause]
        for clause in ("windows", "qualify")
    }

    TRANSFORMS = {
        **ExpressionGenerator.TRANSFORMS,
        nodes.ModelArgument: lambda self, e: self._phrase("MODEL", e.this),
        nodes.TableArgument: lambda self, e: self._table_argument(e),
    }

    def hint_sql(self, expression: exp.Hint) -> str:
        return f" /*+ {self._commas(expression.expressions)} */"

    def property_sql(self, expression: exp.Property) -> str:
        key, value = expression.this, expression.args.get("value")
        if type(expression) is not exp.Property or value is None:
            self.unsupported(f"Flink has no {expression.key.removesuffix('property')} property")
            return ""
        if not (isinstance(key, exp.Identifier) and expression.find_ancestor(exp.Hint)):
            key = key if isinstance(key, exp.UnicodeString) else exp.Literal.string(expression.name)
        if not isinstance(value, exp.UnicodeString) and not value.is_string:
            value = exp.Literal.string(value.name or self.sql(value).lower())
        return f"{self.sql(key)} = {self.sql(value)}"

    def _hints(self, table: exp.Table) -> str:
        hints = [
            one
            for hint in table.args.get("hints") or []
            if isinstance(hint, exp.Hint)
            for one in hint.expressions
        ]
        return f"/*+ {self._commas(hints)} */" if hints else ""

    def table_sql(self, expression: exp.Table, sep: str = " AS ") -> str:
        args = expression.args
        alias = self.sql(expression, "alias")
        pivots = self.expressions(expression, key="pivots", sep="", flat=True).strip()
        text = self._phrase(
            self.table_parts(expression),
            self._hints(expression),
            args.get("partition"),
            args.get("version"),
            pivots,
        )
        joins = self.indent(self.expressions(expression, key="joins", sep="", flat=True), skip_first=True)
        return f"{text}{sep + alias if alias else ''}{self.sql(expression, 'sample')}{joins}"

    def version_sql(self, expression: exp.Version) -> str:
        if expression.name != "TIMESTAMP" or expression.text("kind") != "AS OF":
            self.unsupported("Flink can only read a table as of a time")
        return f"FOR SYSTEM_TIME AS OF {self.sql(expression, 'expression')}"

    def values_sql(self, expression: exp.Values, values_as_table: bool = True) -> str:
        text = super().values_sql(expression, values_as_table)
        is_joined = isinstance(expression.parent, exp.Join | exp.Lateral) and not expression.args.get("alias")
        return f"({text})" if is_joined else text

    def _table_argument(self, argument: nodes.TableArgument) -> str:
        if argument.this.args.pop("hints", None):
            self.unsupported("Flink takes no hint on a table argument")
        parts = ["TABLE" if isinstance(argument.this, exp.Table) else "", argument.this]
        order = argument.args.get("order")
        for clause, keys in (
            ("PARTITION BY", argument.args.get("partition_by")),
            ("ORDER BY", order and order.expressions),
        ):
            if keys:
                parts += [clause, keys[0] if len(keys) == 1 else f"({self._commas(keys)})"]
        return self._phrase(*parts)

    def matchrecognize_sql(self, expression: exp.MatchRecognize) -> str:
        args = expression.args
        pattern = args.get("pattern")
        within = f" WITHIN {self.sql(pattern, 'expression')}" if isinstance(pattern, nodes.Within) else ""
        definitions = [self._phrase(each.args["alias"], "AS", each.this) for each in args.get("define") or []]
        clauses = [
            self.partition_by_sql(expression).strip(),
            self.sql(expression, "order").strip(),
            args.get("measures") and f"MEASURES{self.seg(self.expressions(expression, key='measures'))}",
            self.sql(expression, "rows"),
            self.sql(expression, "after"),
            pattern and f"PATTERN ({pattern.name}){within}",
            args.get("subset") and f"SUBSET {self._commas(args['subset'])}",
            definitions and f"DEFINE{self.seg(self.expressions(sqls=definitions))}",
        ]
        body = self.sep().join(clause for clause in clauses if clause)
        alias = self.sql(expression, "alias")
        joins = self.indent(self.expressions(expression, key="joins", sep="", flat=True), skip_first=True)
        source = self.sql(expression, "this")
        return f"{source}{self.seg('MATCH_RECOGNIZE')} {self.wrap(body)}{alias and ' AS ' + alias}{joins}"
