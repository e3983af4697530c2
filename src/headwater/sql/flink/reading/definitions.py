"""CREATE, ALTER and DROP."""

from collections.abc import Callable

from sqlglot import exp

from headwater.sql.flink import nodes
from headwater.sql.flink.reading.relations import RelationParser

_KINDS = ("TABLE", "VIEW", "FUNCTION", "CATALOG", "DATABASE", "MODEL", "MATERIALIZED TABLE")
_LIKE_STRATEGIES = ("INCLUDING", "EXCLUDING", "OVERWRITING")
_LIKE_FEATURES = (
    "ALL", "CONSTRAINTS", "DISTRIBUTION", "GENERATED", "METADATA", "OPTIONS", "PARTITIONS", "WATERMARKS",
)  # fmt: skip
_MODIFIERS: dict[str, type[exp.Property]] = {
    "TEMPORARY": exp.TemporaryProperty,
    "SYSTEM": nodes.SystemProperty,
    "MATERIALIZED": exp.MaterializedProperty,
}

_CLAUSES: dict[str, Callable[["DefinitionParser"], list[exp.Expr]]] = {
    "COMMENT": lambda self: [exp.SchemaCommentProperty(this=self._text())],
    "WITH": lambda self: [*self._options()],
    "PARTITIONED BY": lambda self: [
        exp.PartitionedByProperty(this=exp.Schema(expressions=self._enclosed(self._column_or_name)))
    ],
    "DISTRIBUTED": lambda self: [self._distribution()],
    "LIKE": lambda self: [self._like()],
    "FRESHNESS =": lambda self: [nodes.FreshnessProperty(this=self._interval())],
    "REFRESH_MODE =": lambda self: [
        nodes.RefreshModeProperty(this=exp.var(self._expect_any(("FULL", "CONTINUOUS"))))
    ],
    "INPUT": lambda self: [exp.InputModelProperty(this=exp.Schema(expressions=self._enclosed(self._column)))],
    "OUTPUT": lambda self: [
        exp.OutputModelProperty(this=exp.Schema(expressions=self._enclosed(self._column)))
    ],
    "LANGUAGE": lambda self: [exp.LanguageProperty(this=exp.var(self._name().name.upper()))],
    "USING": lambda self: self._list(self._resource),
}

_ACTIONS: dict[str, Callable[["DefinitionParser"], list[exp.Expr]]] = {
    "RENAME TO": lambda self: [exp.AlterRename(this=self._object_name())],
    "RENAME": lambda self: [self._rename_column()],
    "SET": lambda self: [exp.AlterSet(expressions=self._options())],
    "RESET": lambda self: [nodes.AlterReset(expressions=self._enclosed(self._text))],
    "ADD": lambda self: self._add(),
    "MODIFY": lambda self: self._modify(),
    "DROP": lambda self: self._remove(),
    "AS": lambda self: [self._query()],
    "COMMENT": lambda self: [exp.SchemaCommentProperty(this=self._text())],
    "COMPACT": lambda self: [nodes.Directive(this="COMPACT")],
    "SUSPEND": lambda self: [nodes.Directive(this="SUSPEND")],
    "RESUME": lambda self: [nodes.Directive(this="RESUME", expressions=self._with_options())],
    "REFRESH": lambda self: [nodes.Directive(this="REFRESH", expressions=self._partitions())],
}


class DefinitionParser(RelationParser):
    def _create(self) -> exp.Expr:
        return self._definition_of(replace=self._accept("OR REPLACE"), refresh=self._accept("OR ALTER"))

    def _replace(self) -> exp.Expr:
        create = self._definition_of(replace=True, refresh=False)
        create.meta[nodes.SPELLING] = "REPLACE"
        return create

    def _definition_of(self, *, replace: bool, refresh: bool) -> exp.Expr:
        properties: list[exp.Expr] = [node() for word, node in _MODIFIERS.items() if self._accept(word)]
        kind = self._expect_any(_KINDS[:-1])
        exists = self._accept("IF NOT EXISTS")
        this: exp.Expr = self._object_name()
        body = None
        if kind == "FUNCTION":
            self._expect("AS")
            this, body = exp.UserDefinedFunction(this=this), self._text()
        elif self._word() == "(":
            members = [member for member in self._enclosed(self._schema_member) if member]
            properties += [member for member in members if isinstance(member, exp.LikeProperty)]
            members = [member for member in members if not isinstance(member, exp.LikeProperty)]
            this = exp.Schema(this=this, expressions=members) if members else this
        while clause := self._accept_any(_CLAUSES):
            properties += _CLAUSES[clause](self)
        if kind == "VIEW" or (kind in ("TABLE", "MODEL") and self._word() == "AS"):
            self._expect("AS")
            body = self._query()
        return exp.Create(
            this=this,
            kind=kind,
            expression=body,
            exists=exists,
            replace=replace,
            refresh=refresh,
            properties=exp.Properties(expressions=properties) if properties else None,
        )

    def _schema_member(self) -> exp.Expr | None:
        # A vendor's mark on a lookup table, which Flink does without.
        if self._accept("PERIOD FOR SYSTEM_TIME"):
            return None
        if self._word() == "LIKE" and self._word(2) in (")", "."):
            self._advance()
            return self._like()
        return self._constraint() or self._column_or_name()

    def _column_or_name(self) -> exp.Expr:
        return self._name() if self._word(1) in (",", ")") else self._column()

    def _column(self) -> exp.ColumnDef:
        column = exp.ColumnDef(this=self._dotted_name())
        constraints: list[exp.Expr] = []
        if self._accept("AS"):
            constraints.append(exp.ColumnConstraint(kind=exp.ComputedColumnConstraint(this=self._scalar())))
        else:
            kind = self._type()
            column.set("kind", kind)
            if kind.args.pop("nullable", None) is False:
                constraints.append(exp.ColumnConstraint(kind=exp.NotNullColumnConstraint()))
        while True:
            name = self._name() if self._accept("CONSTRAINT") else None
            constraint = self._column_constraint()
            if constraint is None and name is None:
                break
            constraints.append(exp.ColumnConstraint(this=name, kind=self._need(constraint, "PRIMARY KEY")))
        column.set("constraints", constraints)
        return self.expression(column)

    def _column_constraint(self) -> exp.Expr | None:
        match self._accept_any(("METADATA", "COMMENT", "PRIMARY KEY", "UNIQUE", "NOT NULL")):
            case "METADATA":
                key = self._text() if self._accept("FROM") else None
                return nodes.MetadataColumnConstraint(this=key, virtual=self._accept("VIRTUAL"))
            case "COMMENT":
                return exp.CommentColumnConstraint(this=self._text())
            case "PRIMARY KEY":
                return exp.PrimaryKeyColumnConstraint(options=self._enforcement())
            case "UNIQUE":
                return exp.UniqueColumnConstraint(options=self._enforcement())
            case "NOT NULL":
                return exp.NotNullColumnConstraint()
        return None

    def _enforcement(self) -> list[str]:
        return [found] if (found := self._accept_any(("NOT ENFORCED", "ENFORCED"))) else []

    def _constraint(self) -> exp.Expr | None:
        if self._word() == "WATERMARK" and "FOR" in (self._word(1), self._word(2)):
            self._advance()
            # Some vendors' watermarks have a name, which nothing refers to.
            if self._word() != "FOR":
                self._name()
            self._expect("FOR")
            column = self._need(self._parse_column(), "a column")
            self._expect("AS")
            return exp.WatermarkColumnConstraint(this=column, expression=self._scalar())
        if self._word() == "CONSTRAINT" and self._word(2) in ("PRIMARY", "UNIQUE") and self._word(4) != "NOT":
            self._advance()
            return exp.Constraint(this=self._name(), expressions=[self._need(self._key(), "PRIMARY KEY")])
        return self._key()

    def _key(self) -> exp.Expr | None:
        if self._accept("PRIMARY KEY"):
            columns = self._enclosed(self._name)
            return self.expression(exp.PrimaryKey(expressions=columns, options=self._enforcement()))
        if self._word() == "UNIQUE" and self._word(1) == "(":
            self._advance()
            schema = exp.Schema(expressions=self._enclosed(self._name))
            return exp.UniqueColumnConstraint(this=schema, options=self._enforcement())
        return None

    def _distribution(self) -> exp.Expr:
        kind, columns = None, []
        if self._accept("BY"):
            kind = self._accept_any(("HASH", "RANGE"))
            columns = self._enclosed(self._name)
        buckets = None
        if not columns or self._word() == "INTO":
            self._expect("INTO")
            buckets = self._integer()
            self._expect("BUCKETS")
        return exp.DistributedByProperty(expressions=columns, kind=kind or "", buckets=buckets)

    def _like(self) -> exp.Expr:
        like = exp.LikeProperty(this=self._object_name(), expressions=[])
        if self._accept("("):
            while not self._accept(")"):
                strategy, feature = self._expect_any(_LIKE_STRATEGIES), self._expect_any(_LIKE_FEATURES)
                like.append("expressions", exp.Property(this=exp.var(strategy), value=exp.var(feature)))
                self._accept(",")
        return like

    def _resource(self) -> exp.Expr:
        return exp.UsingProperty(kind=self._expect_any(("JAR", "ARTIFACT")), this=self._text())

    def _with_options(self) -> list[exp.Expr]:
        return [exp.Properties(expressions=self._options())] if self._accept("WITH") else []

    def _partition(self) -> exp.Partition | None:
        if self._word() != "PARTITION" or self._word(1) != "(":
            return None
        self._advance()
        return self.expression(exp.Partition(expressions=self._enclosed(self._partition_value)))

    def _partition_value(self) -> exp.Expr:
        column = exp.Column(this=self._name())
        return exp.EQ(this=column, expression=self._operand()) if self._accept("=") else column

    def _partitions(self) -> list[exp.Expr]:
        partitions: list[exp.Expr] = []
        while partition := self._partition():
            partitions.append(partition)
            self._accept(",")
        return partitions

    def _drop(self) -> exp.Expr:
        temporary = self._accept("TEMPORARY")
        kind = self._expect_any((*_KINDS, "SYSTEM FUNCTION"))
        drop = exp.Drop(
            kind=kind.split()[-1],
            temporary=temporary,
            materialized=kind == "MATERIALIZED TABLE",
            exists=self._accept("IF EXISTS"),
            tables=[self._object_name()],
            cascade=self._accept("CASCADE"),
            restrict=self._accept("RESTRICT"),
        )
        drop.meta[nodes.SPELLING] = kind
        return drop

    def _alter(self) -> exp.Expr:
        modifiers = [word for word in _MODIFIERS if self._accept(word)]
        kind = self._expect_any(_KINDS[:-1])
        alter = exp.Alter(kind=kind, exists=self._accept("IF EXISTS"), this=self._object_name())
        alter.meta[nodes.SPELLING] = " ".join((*modifiers, kind))
        alter.this.set("partition", self._partition())
        if kind == "FUNCTION":
            self._expect("AS")
            parts = [self._text(), *(_CLAUSES["LANGUAGE"](self) if self._accept("LANGUAGE") else [])]
            alter.set("actions", [nodes.Directive(this="AS", expressions=parts)])
        elif clause := self._accept_any(("SET FRESHNESS =", "SET REFRESH_MODE =")):
            parts = _CLAUSES[clause.removeprefix("SET ")](self)
            alter.set("actions", [nodes.Directive(this="SET", expressions=parts)])
        else:
            alter.set("actions", _ACTIONS[self._expect_any(_ACTIONS)](self))
        return self.expression(alter)

    def _altered_member(self) -> exp.Expr:
        if self._word() == "DISTRIBUTION" and self._word(1) in ("BY", "INTO"):
            self._advance()
            return self._distribution()
        if constraint := self._constraint():
            return constraint
        column = self._column()
        if position := self._accept_any(("FIRST", "AFTER")):
            other = exp.Column(this=self._dotted_name()) if position == "AFTER" else None
            column.set("position", exp.ColumnPosition(this=other, position=position))
        return column

    def _add(self) -> list[exp.Expr]:
        exists = self._accept("IF NOT EXISTS")
        partitions: list[exp.Expr] = []
        while partition := self._partition():
            options = next(iter(self._with_options()), None)
            partitions.append(exp.AddPartition(this=partition, exists=exists, location=options))
        if partitions:
            return partitions
        self._accept_any(("COLUMN", "COLUMNS"))
        return [
            member if isinstance(member, exp.ColumnDef) else exp.AddConstraint(expressions=[member])
            for member in self._one_or_enclosed(self._altered_member)
        ]

    def _modify(self) -> list[exp.Expr]:
        self._accept("COLUMN")
        return [
            (exp.ModifyColumn if isinstance(member, exp.ColumnDef) else nodes.AlterModify)(this=member)
            for member in self._one_or_enclosed(self._altered_member)
        ]

    def _remove(self) -> list[exp.Expr]:
        exists = self._accept("IF EXISTS")
        if partitions := self._partitions():
            return [exp.DropPartition(expressions=partitions, exists=exists)]
        if self._accept("PRIMARY KEY"):
            return [exp.DropPrimaryKey()]
        if kind := self._accept_any(("WATERMARK", "DISTRIBUTION")):
            return [exp.Drop(kind=kind)]
        if self._accept("CONSTRAINT"):
            return [exp.Drop(kind="CONSTRAINT", tables=[exp.Table(this=self._name())])]
        self._accept("COLUMN")
        names = self._one_or_enclosed(self._dotted_name)
        return [exp.Drop(kind="COLUMN", tables=[exp.Column(this=name)]) for name in names]

    def _rename_column(self) -> exp.Expr:
        self._accept("COLUMN")
        old = exp.Column(this=self._dotted_name())
        self._expect("TO")
        return exp.RenameColumn(this=old, to=exp.Column(this=self._dotted_name()))
