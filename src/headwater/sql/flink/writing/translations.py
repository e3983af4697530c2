"""What other dialects say and Flink cannot, in Flink's words."""

import re

from sqlglot import exp, transforms
from sqlglot.dialects.dialect import no_ilike_sql
from sqlglot.errors import ErrorLevel

from headwater.sql.flink import nodes
from headwater.sql.flink.writing.queries import QueryGenerator

_SAME_NAME = (
    exp.Acos, exp.Asin, exp.Atan, exp.Cos, exp.Cosh, exp.Cot, exp.Degrees, exp.FromBase64, exp.Hex,
    exp.Initcap, exp.Radians, exp.Sin, exp.Sinh, exp.Tan, exp.Tanh, exp.ToBase64, exp.Week, exp.MapKeys,
)  # fmt: skip
_CALLS: dict[type[exp.Func], str] = {
    **{node: f"{node.sql_name()} this" for node in _SAME_NAME},
    exp.ArrayAppend: "ARRAY_APPEND this expression",
    exp.ArrayToString: "ARRAY_JOIN this expression null",
    exp.Atan2: "ATAN2 this expression",
    exp.Day: "DAYOFMONTH this",
    exp.LogicalAnd: "MIN this",
    exp.LogicalOr: "MAX this",
    exp.RegexpExtract: "REGEXP_EXTRACT this expression group",
    exp.Translate: "TRANSLATE this from_ to",
    exp.Trunc: "TRUNCATE this decimals",
}
_FORMATTED_CALLS: dict[type[exp.Func], str] = {
    exp.StrToDate: "TO_DATE",
    exp.StrToTime: "TO_TIMESTAMP",
    exp.TimeToStr: "DATE_FORMAT",
}
# sqlglot writes these by methods of their own, and so would never say that Flink lacks them.
_MISSING = (
    exp.AnyValue, exp.ArrayContainedBy, exp.ArrayContainsAll, exp.ArrayOverlaps, exp.BitwiseAnd,
    exp.BitwiseLeftShift, exp.BitwiseNot, exp.BitwiseOr, exp.BitwiseRightShift, exp.BitwiseXor, exp.Collate,
    exp.Columns, exp.AtTimeZone, exp.Format, exp.Glob, exp.JSONBContainsTopKey, exp.Lambda, exp.LastDay,
    exp.NthValue, exp.Slice, exp.Xor,
)  # fmt: skip
_JAVA_FIELDS = {
    "%Y": "yyyy", "%y": "yy", "%B": "MMMM", "%b": "MMM", "%m": "MM", "%-m": "M", "%d": "dd", "%-d": "d",
    "%j": "DDD", "%A": "EEEE", "%a": "EEE", "%H": "HH", "%-H": "H", "%I": "hh", "%-I": "h", "%M": "mm",
    "%S": "ss", "%f": "SSSSSS", "%p": "a", "%%": "%", "'": "''",
}  # fmt: skip
_FORMAT_PART = re.compile(r"(%-?.)(?:strict)?|[A-Za-z][A-Za-z']*|'")


def _spell_out_group_keys(select: exp.Expr) -> exp.Expr:
    """Flink groups by expressions alone: not by position, by alias or by ALL."""
    group = select.args.get("group")
    if group is None or nodes.SPELLING in group.meta:
        return select
    outputs = select.expressions
    keys = [output for output in outputs if not output.find(exp.AggFunc, exp.Window)]
    if group.args.get("all") and not group.expressions:
        group.set("all", None)
        group.set("expressions", [key.unalias().copy() for key in keys if key.find(exp.Column)])
        if not group.expressions:
            group.pop()
        return select
    inputs = {column.name for output in outputs for column in output.find_all(exp.Column)}
    aliased = {key.alias: key.this for key in keys if key.alias and key.alias not in inputs}
    for key in list(group.expressions):
        if key.is_int and 0 < int(key.name) <= len(outputs):
            key.replace(outputs[int(key.name) - 1].unalias().copy())
        elif isinstance(key, exp.Column) and not key.table and key.name in aliased:
            key.replace(aliased[key.name].copy())
    return select


def _join_applies(select: exp.Expr) -> exp.Expr:
    """Flink's grammar has APPLY, but its parser is set to refuse it."""
    for join in select.args.get("joins") or []:
        cross = join.this.args.pop("cross_apply", None)
        if cross:
            join.set("kind", "CROSS")
        elif cross is not None:
            join.set("side", "LEFT")
            join.set("on", exp.true())
    return select


def _as_text(value: exp.Expr) -> exp.Expr:
    """Flink concatenates strings only, where others convert."""
    return value if value.is_string else exp.cast(value, exp.DType.TEXT)


class TranslatingGenerator(QueryGenerator):
    DAYOFWEEK_NAME = "DAYOFWEEK"
    SUPPORTS_TO_NUMBER = False

    TRANSFORMS = {
        **QueryGenerator.TRANSFORMS,
        **dict.fromkeys(_MISSING, lambda self, e: self._missing(e)),
        **dict.fromkeys(_CALLS, lambda self, e: self._renamed_call(e)),
        **dict.fromkeys(_FORMATTED_CALLS, lambda self, e: self._formatted_call(e)),
        **dict.fromkeys((exp.Concat, exp.ConcatWs), lambda self, e: self._concatenation(e)),
        **dict.fromkeys((exp.Greatest, exp.Least), lambda self, e: self._extreme(e)),
        **dict.fromkeys((exp.DateTrunc, exp.TimestampTrunc), lambda self, e: self._truncated(e)),
        exp.Select: transforms.preprocess(
            [
                _spell_out_group_keys,
                _join_applies,
                transforms.eliminate_distinct_on,
                transforms.eliminate_semi_and_anti_joins,
            ]
        ),
        exp.CountIf: lambda self, e: f"COUNT(CASE WHEN {self.sql(e, 'this')} THEN 1 END)",
        exp.DateAdd: lambda self, e: self._timestamp_call("TIMESTAMPADD", e),
        exp.DateDiff: lambda self, e: self._boundaries_crossed(e),
        exp.GroupConcat: lambda self, e: self._list_aggregate(e),
        exp.ILike: no_ilike_sql,
        exp.JSONExtract: lambda self, e: self.func("JSON_QUERY", e.this, e.expression),
        exp.JSONExtractScalar: lambda self, e: self.func("JSON_VALUE", e.this, e.expression),
        exp.Log: lambda self, e: self.func("LOG" if e.expression else "LOG10", e.this, e.expression),
        exp.Median: lambda self, e: self.func("PERCENTILE", e.this, "0.5"),
        exp.Pad: lambda self, e: self.func(
            "LPAD" if e.args.get("is_left") else "RPAD",
            e.this,
            e.expression,
            e.args.get("fill_pattern") or "' '",
        ),
        exp.RegexpReplace: lambda self, e: self._regexp_replace(e),
        exp.Struct: lambda self, e: self.func(
            "ROW",
            *(field.expression if isinstance(field, exp.PropertyEQ) else field for field in e.expressions),
        ),
        exp.SplitPart: lambda self, e: self._split_part(e),
    }

    def function_fallback_sql(self, expression: exp.Func) -> str:
        self.unsupported(f"Flink has no function {expression.sql_name()}")
        return super().function_fallback_sql(expression)

    def _missing(self, expression: exp.Expr) -> str:
        self.unsupported(f"Flink has no {type(expression).__name__}")
        return expression.sql(unsupported_level=ErrorLevel.IGNORE)

    def _renamed_call(self, call: exp.Func) -> str:
        name, *keys = _CALLS[type(call)].split()
        return self.func(name, *(call.args.get(key) for key in keys))

    def _formatted_call(self, call: exp.Func) -> str:
        def in_java(part: re.Match[str]) -> str:
            text = part[1] or part[0]
            if part[1] and text not in _JAVA_FIELDS:
                self.unsupported(f"Flink has no format for {text}")
            return _JAVA_FIELDS.get(text) or "'" + text.replace("'", "''") + "'"

        pattern = call.args.get("format")
        if pattern is not None and pattern.is_string:
            pattern = exp.Literal.string(_FORMAT_PART.sub(in_java, pattern.name))
        elif pattern is not None:
            self.unsupported("Only a literal format can be rewritten for Flink")
        return self.func(_FORMATTED_CALLS[type(call)], call.this, pattern)

    def _concatenation(self, call: exp.Func) -> str:
        parts = [_as_text(part) if call.args.get("safe") else part for part in call.expressions]
        if type(call) is exp.Concat and call.args.get("coalesce"):
            return self.func("CONCAT_WS", "''", *parts)
        return self.func(call.sql_name(), *parts)

    def dpipe_sql(self, expression: exp.DPipe) -> str:
        for part in list(expression.walk(prune=lambda node: not isinstance(node, exp.DPipe))):
            if isinstance(part, exp.DPipe) or part.parent is None:
                continue
            # Elsewhere || binds more loosely than arithmetic.
            tighter = (exp.Mul, exp.Div, exp.Mod) if part.arg_key == "expression" else ()
            if part.parent.args.get("safe"):
                part.replace(_as_text(part))
            elif isinstance(part, (exp.Add, exp.Sub, *tighter)):
                part.replace(exp.paren(part))
        return self.binary(expression, "||")

    def _extreme(self, call: exp.Func) -> str:
        """Flink's GREATEST and LEAST are NULL if any argument is."""
        values = [call.this, *call.expressions]
        if not call.args.get("ignore_nulls") or len(values) == 1:
            return self._known_call(call)
        turns = (values[start:] + values[:start] for start in range(len(values)))
        return self.func(call.sql_name(), *(self.func("COALESCE", *turn) for turn in turns))

    def _floor(self, value: exp.Expr, unit: str) -> str:
        if unit == "WEEK":
            # Flink's weeks start on Sunday, and those of PostgreSQL and DuckDB on Monday.
            return f"(FLOOR(({self.sql(value)} - INTERVAL '1' DAY) TO WEEK) + INTERVAL '1' DAY)"
        return f"FLOOR({self.sql(value)} TO {unit})"

    def _truncated(self, call: exp.Func) -> str:
        return self._floor(call.this, self._unit_name(call.text("unit")))

    def _boundaries_crossed(self, call: exp.DateDiff) -> str:
        """TIMESTAMPDIFF counts whole units, which is the same once both ends are rounded down."""
        unit = self._unit_name(call.text("unit") or "DAY")
        ends = (
            end if end.is_type("timestamp", "timestampntz") else exp.cast(end, exp.DType.TIMESTAMP)
            for end in (call.expression, call.this)
        )
        return self.func("TIMESTAMPDIFF", unit, *(self._floor(end, unit) for end in ends))

    def _list_aggregate(self, call: exp.GroupConcat) -> str:
        if isinstance(call.this, exp.Order) and nodes.SPELLING not in call.meta:
            self.unsupported("Flink's LISTAGG has no order")
            call.set("this", call.this.this)
        return self._known_call(call)

    def _regexp_replace(self, call: exp.RegexpReplace) -> str:
        flags = call.text("modifiers")
        if flags not in ("", "g") or (call.args.get("single_replace") and not flags):
            self.unsupported("Flink's REGEXP_REPLACE replaces every match, and takes no flags")
        replacement = call.args.get("replacement") or exp.Literal.string("")
        if re.search(r"\\\d", replacement.name):
            self.unsupported("Flink's REGEXP_REPLACE cannot refer to a group")
        return self.func("REGEXP_REPLACE", call.this, call.expression, replacement)

    def _split_part(self, call: exp.SplitPart) -> str:
        position = call.args["part_index"]
        if not (position.is_int and position.to_py() > 0):
            return self.function_fallback_sql(call)
        return f"COALESCE({self.func('SPLIT', call.this, call.args['delimiter'])}[{position.to_py()}], '')"

    def bytestring_sql(self, expression: exp.ByteString) -> str:
        # PostgreSQL's E'…' has this node too.
        if expression.args.get("is_bytes"):
            return f"x'{expression.name.encode('latin-1', 'replace').hex()}'"
        return self.sql(exp.Literal.string(expression.name))

    def with_sql(self, expression: exp.With) -> str:
        if expression.recursive:
            self.unsupported("Flink has no recursive queries")
        return super().with_sql(expression)

    def star_sql(self, expression: exp.Star) -> str:
        if any(expression.args.values()):
            self.unsupported("Flink cannot leave columns out of * or change them")
        return super().star_sql(expression)
