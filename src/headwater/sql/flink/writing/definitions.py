"""CREATE, ALTER and DROP."""

from collections.abc import Sequence
from itertools import groupby

from sqlglot import exp

from headwater.sql.flink import nodes
from headwater.sql.flink.writing.translations import TranslatingGenerator

_MODIFIERS = {
    exp.TemporaryProperty: "TEMPORARY",
    nodes.SystemProperty: "SYSTEM",
    exp.MaterializedProperty: "MATERIALIZED",
}
# In the only order that Flink accepts.
_CLAUSES = (
    exp.InputModelProperty, exp.OutputModelProperty, exp.LanguageProperty, exp.UsingProperty,
    exp.SchemaCommentProperty, exp.DistributedByProperty, exp.PartitionedByProperty, exp.Property,
    nodes.FreshnessProperty, nodes.RefreshModeProperty, exp.LikeProperty,
)  # fmt: skip
_COLUMN_CONSTRAINTS = (
    exp.ComputedColumnConstraint, exp.NotNullColumnConstraint, nodes.MetadataColumnConstraint,
    exp.PrimaryKeyColumnConstraint, exp.UniqueColumnConstraint, exp.CommentColumnConstraint,
)  # fmt: skip
_SCHEMA_MEMBERS = (
    exp.ColumnDef, exp.Identifier, exp.Dot, exp.Column, exp.PrimaryKey, exp.UniqueColumnConstraint,
    exp.WatermarkColumnConstraint,
)  # fmt: skip


class DefinitionGenerator(TranslatingGenerator):
    TRANSFORMS = {
        **TranslatingGenerator.TRANSFORMS,
        exp.AlterRename: lambda self, e: self._phrase("RENAME TO", e.this),
        exp.AlterSet: lambda self, e: f"SET {self._block(e.expressions)}",
        exp.AddPartition: lambda self, e: self._phrase(e.this, e.args.get("location")),
        exp.ComputedColumnConstraint: lambda self, e: self._phrase("AS", e.this),
        exp.DistributedByProperty: lambda self, e: self._distribution(e),
        exp.DropPrimaryKey: lambda *_: "DROP PRIMARY KEY",
        exp.InputModelProperty: lambda self, e: f"INPUT {self._block(e.this.expressions)}",
        exp.OutputModelProperty: lambda self, e: f"OUTPUT {self._block(e.this.expressions)}",
        exp.LanguageProperty: lambda self, e: f"LANGUAGE {e.name.upper()}",
        exp.LikeProperty: lambda self, e: self._like(e),
        exp.PartitionedByProperty: lambda self, e: (
            f"PARTITIONED BY ({self._commas(e.this.expressions or [e.this])})"
        ),
        # Flink does not own the data, and refuses a key that claims to be enforced.
        exp.PrimaryKey: lambda self, e: f"PRIMARY KEY ({self._commas(e.expressions)}) NOT ENFORCED",
        exp.PrimaryKeyColumnConstraint: lambda *_: "PRIMARY KEY NOT ENFORCED",
        exp.Properties: lambda self, e: f"WITH {self._block(e.expressions)}",
        exp.RenameColumn: lambda self, e: self._phrase("RENAME", e.this, "TO", e.args["to"]),
        exp.SchemaCommentProperty: lambda self, e: self._phrase("COMMENT", e.this),
        exp.UniqueColumnConstraint: lambda self, e: self._phrase(
            "UNIQUE", e.this and f"({self._commas(e.this.expressions)})", "NOT ENFORCED"
        ),
        exp.UsingProperty: lambda self, e: self._phrase(e.args["kind"], e.this),
        exp.WatermarkColumnConstraint: lambda self, e: self._phrase(
            "WATERMARK FOR", e.this, "AS", e.expression
        ),
        nodes.AlterReset: lambda self, e: f"RESET ({self._commas(e.expressions)})",
        nodes.Directive: lambda self, e: self._phrase(e.this, *e.expressions),
        nodes.FreshnessProperty: lambda self, e: self._phrase("FRESHNESS =", e.this),
        nodes.MetadataColumnConstraint: lambda self, e: self._phrase(
            "METADATA", e.this and "FROM", e.this, e.args.get("virtual") and "VIRTUAL"
        ),
        nodes.RefreshModeProperty: lambda self, e: self._phrase("REFRESH_MODE =", e.this),
    }

    def _block(self, members: Sequence[exp.Expr]) -> str:
        """In parentheses, and one to a line when pretty."""
        return f"({self.sep('')}{self.expressions(sqls=members)}{self.seg(')', sep='')}"

    def create_sql(self, expression: exp.Create) -> str:
        args = expression.args
        properties = args["properties"].expressions if args.get("properties") else []
        kind = "DATABASE" if expression.kind == "SCHEMA" else expression.kind
        verb = (
            "CREATE OR REPLACE"
            if args.get("replace")
            else "CREATE OR ALTER"
            if args.get("refresh")
            else "CREATE"
        )
        modifiers = [
            word for node, word in _MODIFIERS.items() if any(isinstance(p, node) for p in properties)
        ]
        if kind == "VIEW" and "MATERIALIZED" in modifiers:
            kind = "TABLE"
        if kind not in ("TABLE", "VIEW", "FUNCTION", "CATALOG", "DATABASE", "MODEL"):
            self.unsupported(f"Flink has no CREATE {kind}")
        this = (
            expression.this.this if isinstance(expression.this, exp.UserDefinedFunction) else expression.this
        )
        body = expression.expression
        head = self._phrase(
            expression.meta.get(nodes.SPELLING, verb),
            *modifiers,
            kind,
            args.get("exists") and "IF NOT EXISTS",
            this,
        )
        if kind == "FUNCTION":
            return self._phrase(head, "AS", body, *self._clauses(properties))
        text = self.sep().join((head, *self._clauses(properties)))
        return f"{text} AS{self.seg(self.sql(body))}" if body else text

    def _clauses(self, properties: list[exp.Expr]) -> list[str]:
        for other in properties:
            if type(other) not in (*_CLAUSES, *_MODIFIERS):
                self.unsupported(f"Flink has no {other.key.removesuffix('property')} property")
        clauses = []
        for node in _CLAUSES:
            found = [each for each in properties if type(each) is node]
            if found and node is exp.Property:
                clauses.append(f"WITH {self._block(found)}")
            elif found and node is exp.UsingProperty:
                clauses.append(f"USING {self._commas(found)}")
            else:
                clauses += map(self.sql, found)
        return clauses

    def schema_sql(self, expression: exp.Schema) -> str:
        members = []
        for member in expression.expressions:
            inner = member.expressions[0] if isinstance(member, exp.Constraint) else member
            if isinstance(inner, _SCHEMA_MEMBERS):
                members.append(member)
            else:
                self.unsupported(f"Flink has no {inner.key.removesuffix('columnconstraint')} constraint")
        return self._phrase(expression.this, self._block(members) if members else "")

    def columndef_sql(self, expression: exp.ColumnDef, sep: str = " ") -> str:
        kept: list[tuple[int, exp.Expr]] = []
        for constraint in expression.args.get("constraints") or []:
            kind = constraint.args.get("kind", constraint)
            if type(kind) not in _COLUMN_CONSTRAINTS:
                self.unsupported(f"Flink has no {kind.key.removesuffix('columnconstraint')} constraint")
            elif isinstance(expression.parent, exp.DataType) and isinstance(
                kind, exp.CommentColumnConstraint
            ):
                kept.append((len(_COLUMN_CONSTRAINTS), kind.this))
            elif not kind.args.get("allow_null"):
                kept.append((_COLUMN_CONSTRAINTS.index(type(kind)), constraint))
        kept.sort(key=lambda pair: pair[0])
        is_computed = bool(kept) and kept[0][0] == 0
        return self._phrase(
            expression.this,
            None if is_computed else expression.kind,
            *(constraint for _, constraint in kept),
            expression.args.get("position"),
        )

    def _distribution(self, clause: exp.DistributedByProperty) -> str:
        buckets = clause.args.get("buckets")
        return self._phrase(
            "DISTRIBUTION" if clause.find_ancestor(exp.Alter) else "DISTRIBUTED",
            (clause.expressions and f"BY {clause.text('kind')}({self._commas(clause.expressions)})") or "",
            buckets and f"INTO {self.sql(buckets)} BUCKETS",
        )

    def _like(self, like: exp.LikeProperty) -> str:
        options = " ".join(self._phrase(option.this, option.args["value"]) for option in like.expressions)
        return self._phrase("LIKE", like.this, options and f"({options})")

    def drop_sql(self, expression: exp.Drop) -> str:
        args = expression.args
        kind = "MATERIALIZED TABLE" if args.get("materialized") else expression.kind
        tables = args.get("tables") or []
        if len(tables) > 1:
            self.unsupported("Flink drops one object at a time")
        is_database = kind in ("DATABASE", "SCHEMA")
        return self._phrase(
            "DROP",
            args.get("temporary") and "TEMPORARY",
            "DATABASE" if is_database else expression.meta.get(nodes.SPELLING, kind),
            args.get("exists") and "IF EXISTS",
            self._commas(tables),
            *(word for word in ("CASCADE", "RESTRICT") if is_database and args.get(word.lower())),
        )

    def alter_sql(self, expression: exp.Alter) -> str:
        groups = [self._actions(verb, list(actions)) for verb, actions in groupby(expression.actions, _verb)]
        if len(groups) > 1:
            self.unsupported("Flink makes one kind of change in each ALTER")
        kind = expression.meta.get(nodes.SPELLING, expression.kind)
        exists = expression.args.get("exists") and "IF EXISTS"
        return self._phrase("ALTER", kind, exists, expression.this, ", ".join(groups))

    def _actions(self, verb: str, actions: list[exp.Expr]) -> str:
        first = actions[0]
        if isinstance(first, exp.AddPartition):
            return self._phrase("ADD", first.args.get("exists") and "IF NOT EXISTS", *actions)
        if isinstance(first, exp.Query | exp.Values):
            return f"AS{self.seg(self.sql(first))}"
        if not verb:
            return self._commas(actions)
        members: list[exp.Expr] = []
        for action in actions:
            if isinstance(action, exp.ColumnDef):
                members.append(action)
            else:
                members += action.args.get("tables") or action.expressions or [action.this]
        return self._phrase(verb, members[0] if len(members) == 1 else self._block(members))


def _verb(action: exp.Expr) -> str:
    """The word that Flink writes once, before a list of such actions."""
    if isinstance(action, exp.ColumnDef | exp.AddConstraint | exp.Schema):
        return "ADD"
    if isinstance(action, exp.ModifyColumn | nodes.AlterModify):
        return "MODIFY"
    return "DROP" if isinstance(action, exp.Drop) and action.kind == "COLUMN" else ""
