"""Which functions aggregate, and which make a value out of nothing."""

import re

from sqlglot import exp

# Aggregates of PostgreSQL, MySQL, SQLite and DuckDB that sqlglot reads as plain functions.
_AGGREGATE_NAMES = frozenset(
    """
    arbitrary arg_max_null arg_max_nulls_last arg_min_null arg_min_nulls_last bitstring_agg count_star
    entropy every favg fsum geomean geometric_mean histogram histogram_exact json_agg json_arrayagg
    json_group_array json_group_object json_object_agg jsonb_agg jsonb_group_array jsonb_group_object
    jsonb_object_agg kahan_sum kurtosis_pop mad mean product range_agg range_intersect_agg
    reservoir_quantile sem std sumkahan total wavg weighted_avg xmlagg
    """.split()  # noqa: SIM905
)
# In `x.sum()` even the best-known aggregates are read as plain functions.
_AGGREGATE_NAMES |= {"array_agg", "avg", "count", "list", "max", "median", "min", "string_agg", "sum"}
_GENERATOR_NAMES = frozenset({"currval", "nextval", "now", "randomblob", "sysdate", "utc_timestamp"})
_GENERATORS = (
    exp.CumeDist,
    exp.CurrentDate,
    exp.CurrentDatetime,
    exp.CurrentTime,
    exp.CurrentTimestamp,
    exp.DenseRank,
    exp.Localtime,
    exp.Localtimestamp,
    exp.NextValueFor,
    exp.Ntile,
    exp.PercentRank,
    exp.Rand,
    exp.Rank,
    exp.RowNumber,
    exp.Uuid,
)
_TAKES_LAMBDA = re.compile(r"(list_|array_?)?(apply|filter|reduce|transform)")
_READS_CLOCK = re.compile(r"date|datetime|time|julianday|unixepoch|strftime|tsordstotimestamp")
_CONSTANTS = (exp.Array, exp.Map, exp.Pi, exp.Struct, exp.JSONArray, exp.JSONObject)


def generates(node: exp.Expr) -> bool:
    """Whether a call gives a value that its arguments do not determine: a time, a rank, an id."""
    if isinstance(node, _GENERATORS):
        return True
    # SQLite's date functions read the clock when they are given 'now'.
    if _READS_CLOCK.fullmatch(_name(node)) and any(
        argument.is_string and argument.name.lower() == "now" for argument in node.iter_expressions()
    ):
        return True
    if isinstance(node, exp.Anonymous):
        return node.name.lower() in _GENERATOR_NAMES or not (node.expressions or aggregates(node))
    if not isinstance(node, exp.Func) or isinstance(node, (exp.AggFunc, *_CONSTANTS)):
        return False
    return next(node.iter_expressions(), None) is None


def aggregates(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous):
        # Only an aggregate can take these clauses, whatever it is called.
        called_as_one = node.arg_key == "this" and isinstance(node.parent, exp.Window | exp.Filter)
        return called_as_one or node.name.lower() in _AGGREGATE_NAMES
    if isinstance(node, exp.Max | exp.Min) and node.expressions:
        # SQLite's max(a, b) compares within a row; DuckDB's max(a, 3) is the three greatest.
        return isinstance(node.expressions[0], exp.Literal) and node.expressions[0].is_int
    return isinstance(node, exp.AggFunc)


def takes_lambda(node: exp.Expr | None) -> bool:
    return node is not None and bool(_TAKES_LAMBDA.fullmatch(_name(node)))


def _name(call: exp.Expr) -> str:
    return call.name.lower() if isinstance(call, exp.Anonymous) else call.key


def has_aggregate(node: exp.Expr) -> bool:
    """Whether an expression aggregates the rows of its own query."""
    parts = node.walk(prune=lambda part: isinstance(part, exp.Query))
    return any(isinstance(part, exp.Window) or aggregates(part) for part in parts)
