"""Tree nodes for what Flink has and sqlglot's own nodes cannot hold."""

from sqlglot import exp

SPELLING = "flink_spelling"
"""A key of `meta`: which of several spellings of one node was read, so that the same is written."""

EXECUTE = "flink_execute"
"""A key of `meta`: the statement was read with EXECUTE before it."""


class MetadataColumnConstraint(exp.Expression, exp.ColumnConstraintKind):
    """`METADATA [FROM 'key'] [VIRTUAL]`"""

    arg_types = {"this": False, "virtual": False}


class TableArgument(exp.Expression):
    """`TABLE orders PARTITION BY (a, b) ORDER BY c`, or a subquery in the table's place."""

    arg_types = {"this": True, "partition_by": False, "order": False}


class ModelArgument(exp.Expression):
    """`MODEL m`"""

    arg_types = {"this": True}


class Descriptor(exp.Expression, exp.Func):
    """`DESCRIPTOR(a, b)`: names of columns of a table argument."""

    arg_types = {"expressions": False}
    is_var_len_args = True


class Multiset(exp.Expression, exp.Func):
    """`MULTISET[a, b]`"""

    arg_types = {"expressions": False}
    is_var_len_args = True


class JsonQuery(exp.Expression, exp.Func):
    """`JSON_QUERY(…)`. Unlike `exp.JSONExtract`, it has a type to return."""

    arg_types = {"this": True, "path": True, "returning": False, "wrapper": False, "on_condition": False}


class CommaList(exp.Expression):
    """A list with no parentheses, such as the `1, 2` of `CASE x WHEN 1, 2 THEN …`."""

    arg_types = {"expressions": True}


class Within(exp.Expression):
    """A MATCH_RECOGNIZE pattern and the interval within which it must match."""

    arg_types = {"this": True, "expression": True}


class StatementSet(exp.Expression):
    """Inserts that run as one job. `kind` is the words that open it."""

    arg_types = {"expressions": False, "kind": False}


class CompilePlan(exp.Expression):
    """`COMPILE [AND EXECUTE] PLAN 'file' [IF NOT EXISTS] FOR expression`"""

    arg_types = {"this": True, "expression": True, "execute": False, "exists": False}


class Directive(exp.Expression):
    """A statement or an ALTER action that holds no query: `ADD JAR 'x'`, `SUSPEND`.

    `this` is its opening words, and `expressions` what follows them, in order.
    """

    arg_types = {"this": True, "expressions": False}


class Call(exp.Expression):
    """`CALL procedure(…)`"""

    arg_types = {"this": True}


class AlterModify(exp.Expression):
    """`MODIFY` of a key, a watermark or a distribution. A column has `exp.ModifyColumn`."""

    arg_types = {"this": True}


class AlterReset(exp.Expression):
    """`RESET ('key', …)`"""

    arg_types = {"expressions": False}


class SystemProperty(exp.Property):
    """The SYSTEM of `CREATE TEMPORARY SYSTEM FUNCTION`."""

    arg_types = {}


class FreshnessProperty(exp.Property):
    """`FRESHNESS = INTERVAL …`"""

    arg_types = {"this": True}


class RefreshModeProperty(exp.Property):
    """`REFRESH_MODE = FULL | CONTINUOUS`"""

    arg_types = {"this": True}
