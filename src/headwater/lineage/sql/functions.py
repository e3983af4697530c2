"""What a function's name tells: that it aggregates, makes a value out of nothing, or takes a unit of time."""

import re
from collections.abc import Sequence

from sqlglot import exp


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_AGGREGATES = _words(
    """
    any any_value approx_count_distinct approx_distinct approx_quantile approx_quantiles approx_set
    approximate_count_distinct arbitrary arg_max arg_max_null arg_min arg_min_null argmax argmin arrayagg
    average avg bit_and bit_or bit_xor bitmap_union bitmap_union_count bool_and bool_or collect collect_list
    collect_set corr count count_big count_if count_star countif covar_pop covar_samp entropy every favg
    first first_value fsum geomean geometric_mean group_concat grouping grouping_id histogram
    histogram_exact histogram_numeric hll hll_union json_arrayagg json_group_array json_group_object
    json_objectagg jsonb_group_array jsonb_group_object kahan_sum kurtosis kurtosis_pop lag last last_value
    lead list listagg logical_and logical_or mad map_union max max_by mean median min min_by mode ndv
    nth_value percentile percentile_approx percentile_cont percentile_disc product quantile quantile_cont
    quantile_disc ratio_to_report reservoir_quantile sem skew skewness some std stddev stddev_pop
    stddev_samp stdev stdevp sum sum0 sumkahan total try_avg try_sum var var_pop var_samp variance
    variance_pop variance_samp varp wavg weighted_avg wm_concat xmlagg
    """
)
_AGGREGATE_FAMILIES = re.compile(r"\w+_agg|regr_\w+|approx_(percentile|top)\w*|arg_m(ax|in)_\w+")
RANKS = _words("cume_dist dense_rank ntile percent_rank rank row_number")
_GENERATORS = RANKS | _words(
    """
    clock_timestamp current_date current_datetime current_time current_timestamp currval curtime localtime
    localtimestamp nextval now rand rand_integer randn random randomblob sysdate uniform utc_time
    utc_timestamp
    """
)
_CONSTANTS = _words("array array_construct e json_array json_object map named_struct object_construct pi row")
_GENERATOR_NODES = (
    exp.CurrentDate,
    exp.CurrentDatetime,
    exp.CurrentTime,
    exp.CurrentTimestamp,
    exp.Localtime,
    exp.Localtimestamp,
    exp.NextValueFor,
    exp.Rand,
    *(exp.CumeDist, exp.DenseRank, exp.Ntile, exp.PercentRank, exp.Rank),
)
_CONSTANT_NODES = (exp.AggFunc, exp.Array, exp.Map, exp.Struct, exp.JSONArray, exp.JSONObject, exp.Pi)
_TAKES_LAMBDA = re.compile(
    r"aggregate|exists|forall|(\w+_|array_?)?(apply|filter|map|match|reduce|sort|transform|zip_with)(_\w+)?"
)
_READS_CLOCK = _words("date datetime time julianday unixepoch strftime")

COALESCING = _words("coalesce ifnull nvl")
BRANCHING = _words("choose elt if iff iif nvl2")
TAKING_ROWS = _words("array_agg hstore json_agg jsonb_agg row_to_json to_json to_json_string to_jsonb")
ORDERED_LISTS = _words("array_agg arrayagg collect_list group_concat list listagg string_agg")

_UNITS = _words(
    """
    century d day dayofweek dayofyear days dd decade dow doy dw dy epoch epoch_millisecond epoch_second h hh
    hour hours hr iso_week isodow isoweek isoyear m mcs mi microsecond microseconds millennium millisecond
    milliseconds min mins minute minutes mm mon month months ms n nanosecond nanoseconds ns q qq qtr quarter
    quarters s sec second seconds secs ss tzoffset us w week weekday weekiso weeks wk ww y year years yr yy
    yyyy
    """
)
# The fewest arguments with which the first may be a bare unit, as in DATEADD(day, 1, d).
_UNIT_FIRST = {
    **dict.fromkeys(_words("date_part date_trunc datename datepart datetrunc extract"), 2),
    **dict.fromkeys(_words("date_add date_bucket date_diff date_sub dateadd datediff datediff_big"), 3),
    **dict.fromkeys(_words("timeadd timediff timestamp_add timestamp_diff timestampadd timestampdiff"), 3),
}
# Likewise the last, as in DATE_DIFF(a, b, DAY).
_UNIT_LAST = {
    **dict.fromkeys(_words("date_trunc datetime_trunc last_day time_trunc timestamp_trunc"), 2),
    **dict.fromkeys(_words("date_diff datetime_diff time_diff timestamp_diff"), 3),
}


def name_of(call: exp.Expr) -> str:
    return call.name.lower() if isinstance(call, exp.Anonymous | exp.AnonymousAggFunc) else call.key


def generates(node: exp.Expr) -> bool:
    """Whether a call gives a value that its arguments do not determine: a time, a rank, an id."""
    if not isinstance(node, exp.Anonymous):
        bare = isinstance(node, exp.Func) and next(node.iter_expressions(), None) is None
        return isinstance(node, _GENERATOR_NODES) or (bare and not isinstance(node, _CONSTANT_NODES))
    name = name_of(node)
    if name in _READS_CLOCK and any(a.is_string and a.name.lower() == "now" for a in node.expressions):
        return True
    return name in _GENERATORS or not (node.expressions or name in _CONSTANTS or aggregates(node))


def aggregates(node: exp.Expr) -> bool:
    if not isinstance(node, exp.Anonymous | exp.Max | exp.Min):
        return isinstance(node, exp.AggFunc)
    # Only an aggregate can take these clauses, whatever it is called.
    if node.arg_key == "this" and isinstance(node.parent, exp.Window | exp.Filter | exp.WithinGroup):
        return True
    name = name_of(node)
    if name in ("max", "min") and (more := node.expressions[isinstance(node, exp.Anonymous) :]):
        # SQLite's max(a, b) compares within a row; DuckDB's max(a, 3) is the three greatest.
        return isinstance(more[0], exp.Literal) and more[0].is_int
    return name in _AGGREGATES or _AGGREGATE_FAMILIES.fullmatch(name) is not None


def has_aggregate(node: exp.Expr) -> bool:
    """Whether an expression aggregates the rows of its own query."""
    parts = node.walk(prune=lambda part: isinstance(part, exp.Query))
    return any(isinstance(part, exp.Window) or aggregates(part) for part in parts)


def takes_lambda(node: exp.Expr | None) -> bool:
    return node is not None and _TAKES_LAMBDA.fullmatch(name_of(node)) is not None


def without_unit(name: str, arguments: Sequence[exp.Expr], *, last_first: bool) -> Sequence[exp.Expr]:
    """A call's arguments, less the one that looks like a column and names a unit of time."""
    count = len(arguments)
    first = count >= _UNIT_FIRST.get(name, count + 1)
    # BigQuery's TIMESTAMP_TRUNC takes a time zone after the unit.
    at = _UNIT_LAST.get(name, count + 1) - 1
    last = at < count and _is_unit(arguments[at])
    if first and not (last and last_first):
        if _is_unit(arguments[0]):
            return arguments[1:]
        if arguments[0].is_string and arguments[0].name.lower() in _UNITS:
            return arguments
    return [*arguments[:at], *arguments[at + 1 :]] if last else arguments


def _is_unit(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous):
        return name_of(node) == "week" and [a.name[-3:].lower() for a in node.expressions] == ["day"]
    return (
        isinstance(node, exp.Column)
        and not node.table
        and node.name.lower().removeprefix("sql_tsi_") in _UNITS
    )
