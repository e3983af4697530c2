"""Flink's functions that have a node of their own in sqlglot, for reading and for writing.

Any other call is read as `exp.Anonymous`, and so is one of these whose arguments do not fit: a job may
register its own function under a built-in's name.
"""

from dataclasses import dataclass

from sqlglot import exp


@dataclass(frozen=True)
class Signature:
    node: type[exp.Func]
    keys: tuple[str, ...]
    """The node's arguments in Flink's order. `expressions` takes all that remain."""

    def build(self, arguments: list[exp.Expr]) -> exp.Func | None:
        if any(isinstance(argument, exp.Kwarg) for argument in arguments):
            return None
        values: dict[str, object] = dict(zip(self.keys, arguments, strict=False))
        if "expressions" in self.keys:
            values["expressions"] = arguments[self.keys.index("expressions") :]
        elif len(arguments) > len(self.keys):
            return None
        node = self.node(**values, **_FLAGS.get(self.node, {}))
        return None if node.error_messages() else node

    def arguments(self, node: exp.Expr) -> list[exp.Expr]:
        found: list[exp.Expr] = []
        for key in self.keys:
            if (value := node.args.get(key)) is not None:
                found.extend(value if isinstance(value, list) else [value])
        return found


_FLAGS: dict[type[exp.Func], dict[str, bool]] = {
    exp.Count: {"big_int": True},
    exp.Greatest: {"ignore_nulls": False},
    exp.Least: {"ignore_nulls": False},
    exp.ConcatWs: {"coalesce": True},
}

# Of several names for one node, the first is written for a tree that came from another dialect.
_BY_KEYS: dict[str, dict[str, type[exp.Func]]] = {
    "": {
        "ROW_NUMBER": exp.RowNumber, "RANK": exp.Rank, "DENSE_RANK": exp.DenseRank, "CUME_DIST": exp.CumeDist,
        "PERCENT_RANK": exp.PercentRank, "PI": exp.Pi, "UUID": exp.Uuid, "CURRENT_DATE": exp.CurrentDate,
    },
    "this": {
        "SUM": exp.Sum, "AVG": exp.Avg, "MIN": exp.Min, "MAX": exp.Max, "ARRAY_AGG": exp.ArrayAgg,
        "STDDEV": exp.Stddev, "STDDEV_POP": exp.StddevPop, "STDDEV_SAMP": exp.StddevSamp,
        "VAR_SAMP": exp.Variance, "VARIANCE": exp.Variance, "VAR_POP": exp.VariancePop,
        "FIRST_VALUE": exp.FirstValue, "LAST_VALUE": exp.LastValue, "NTILE": exp.Ntile,
        "APPROX_COUNT_DISTINCT": exp.ApproxDistinct,
        "ABS": exp.Abs, "EXP": exp.Exp, "LN": exp.Ln, "SQRT": exp.Sqrt, "SIGN": exp.Sign, "RAND": exp.Rand,
        "UPPER": exp.Upper, "LOWER": exp.Lower, "CHAR_LENGTH": exp.Length, "CHARACTER_LENGTH": exp.Length,
        "REVERSE": exp.Reverse, "MD5": exp.MD5, "SHA1": exp.SHA, "ASCII": exp.Ascii,
        "CARDINALITY": exp.ArraySize, "ARRAY_DISTINCT": exp.ArrayDistinct,
        "YEAR": exp.Year, "QUARTER": exp.Quarter, "MONTH": exp.Month, "DAYOFMONTH": exp.DayOfMonth,
        "DAYOFYEAR": exp.DayOfYear, "HOUR": exp.Hour, "MINUTE": exp.Minute, "SECOND": exp.Second,
        "CURRENT_TIME": exp.CurrentTime, "CURRENT_TIMESTAMP": exp.CurrentTimestamp,
        "LOCALTIME": exp.Localtime, "LOCALTIMESTAMP": exp.Localtimestamp,
    },
    "this expression": {
        "NULLIF": exp.Nullif, "POWER": exp.Pow, "ARRAY_CONTAINS": exp.ArrayContains, "REGEXP": exp.RegexpLike,
        "STARTSWITH": exp.StartsWith, "ENDSWITH": exp.EndsWith, "SPLIT": exp.Split,
        "LEFT": exp.Left, "RIGHT": exp.Right,
    },
    "this expressions": {
        "COUNT": exp.Count, "COALESCE": exp.Coalesce, "IFNULL": exp.Coalesce, "NVL": exp.Coalesce,
        "GREATEST": exp.Greatest, "LEAST": exp.Least,
    },
    "expressions": {
        "CONCAT": exp.Concat, "CONCAT_WS": exp.ConcatWs, "GROUPING": exp.Grouping, "ROW": exp.Struct,
    },
    "this true false": {"IF": exp.If},
    "this offset default": {"LAG": exp.Lag, "LEAD": exp.Lead},
    "this separator": {"LISTAGG": exp.GroupConcat},
    "this decimals": {"ROUND": exp.Round},
    "this times": {"REPEAT": exp.Repeat},
    "this start length": {"SUBSTRING": exp.Substring, "SUBSTR": exp.Substring},
    "this expression replacement": {"REPLACE": exp.Replace},
    "substr this position": {"LOCATE": exp.StrPosition},
}  # fmt: skip

SIGNATURES = {
    name: Signature(node, tuple(keys.split()))
    for keys, nodes in _BY_KEYS.items()
    for name, node in nodes.items()
}
USUAL_NAMES = {signature.node: name for name, signature in reversed(SIGNATURES.items())}

OTHER_AGGREGATES = frozenset(
    {"COLLECT", "PERCENTILE", "SUM0", "SINGLE_VALUE", "FIRST_VALUE", "LAST_VALUE", "APPROX_COUNT_DISTINCT"}
)
"""Read as `exp.AnonymousAggFunc`, where no signature fits."""

WINDOW_FUNCTIONS = frozenset({"TUMBLE", "HOP", "CUMULATE", "SESSION"})
