"""Whole statements: inserts, statement sets, and what a session is told."""

from sqlglot import exp

from headwater.sql.flink import nodes
from headwater.sql.flink.writing.definitions import DefinitionGenerator


class FlinkGenerator(DefinitionGenerator):
    TRANSFORMS = {
        **DefinitionGenerator.TRANSFORMS,
        nodes.Call: lambda self, e: self._phrase("CALL", e.this),
        nodes.CompilePlan: lambda self, e: self._compile_plan(e),
        nodes.StatementSet: lambda self, e: self._statement_set(e),
    }

    def generate(self, expression: exp.Expr, copy: bool = True) -> str:
        prefix = "EXECUTE " if expression.meta.get(nodes.EXECUTE) else ""
        return prefix + super().generate(expression, copy)

    def insert_sql(self, expression: exp.Insert) -> str:
        args = expression.args
        for clause in ("conflict", "returning", "by_name", "ignore", "alternative", "where", "default"):
            if args.get(clause):
                self.unsupported(f"Flink's INSERT has no {clause.replace('_', ' ').upper()} clause")
        target, query = expression.this, expression.expression
        table = target.this if isinstance(target, exp.Schema) else target
        if partition := table.args.get("partition"):
            # Hive lists the dynamic partitions too. Flink takes all that have no value to be dynamic.
            partition.set("expressions", [key for key in partition.expressions if isinstance(key, exp.EQ)])
            table.set("partition", partition if partition.expressions else None)
        head = self._phrase(
            expression.meta.get(nodes.SPELLING, "INSERT"),
            "OVERWRITE" if args.get("overwrite") else "INTO",
            table,
            args.get("partition"),
            "" if table is target else f"({self._commas(target.expressions)})",
        )
        # WITH belongs to the query: Flink does not take it before INSERT.
        return head + self.seg(self.prepend_ctes(expression, self.sql(query)))

    def _statement_set(self, statements: nodes.StatementSet) -> str:
        kind = statements.text("kind") or "EXECUTE STATEMENT SET"
        opening = f"{kind};" if kind.startswith("BEGIN") else f"{kind}{self.seg('BEGIN')}"
        inserts = "".join(self.sep() + self.indent(f"{self.sql(each)};") for each in statements.expressions)
        return f"{opening}{inserts}{self.seg('END')}"

    def _compile_plan(self, plan: nodes.CompilePlan) -> str:
        verb = "COMPILE AND EXECUTE PLAN" if plan.args.get("execute") else "COMPILE PLAN"
        return self._phrase(
            verb, plan.this, plan.args.get("exists") and "IF NOT EXISTS", "FOR", plan.expression
        )

    def describe_sql(self, expression: exp.Describe) -> str:
        subject, args = expression.this, expression.args
        if args.get("kind") == "EXPLAIN" or isinstance(subject, exp.Query | exp.Insert):
            execute = subject.meta.get(nodes.EXECUTE) and "EXECUTE"
            return self._phrase("EXPLAIN", self._commas(expression.expressions), execute, subject)
        kind = None if args.get("kind") == "TABLE" else args.get("kind")
        return self._phrase("DESCRIBE", kind, args.get("style"), subject)

    def set_sql(self, expression: exp.Set) -> str:
        if len(expression.expressions) > 1:
            self.unsupported("Flink sets one option at a time")
        items = [
            exp.Property(this=item.this.this, value=item.this.expression)
            if isinstance(item.this, exp.EQ)
            else item
            for item in expression.expressions
        ]
        return self._phrase("RESET" if expression.args.get("unset") else "SET", self._commas(items))

    def show_sql(self, expression: exp.Show) -> str:
        parts = (expression.args.get(key) for key in ("this", "target", "scope_kind", "scope", "like"))
        return self._phrase("SHOW", *parts)
