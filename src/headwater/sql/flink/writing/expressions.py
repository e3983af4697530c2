"""Operators and calls, as Flink spells them."""

from sqlglot import exp

from headwater.sql.flink import nodes
from headwater.sql.flink.functions import SIGNATURES, USUAL_NAMES
from headwater.sql.flink.keywords import quote_if_needed
from headwater.sql.flink.writing.types import TypeGenerator

_NILADIC = ("CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "LOCALTIME", "LOCALTIMESTAMP")


class ExpressionGenerator(TypeGenerator):
    SUPPORTS_BETWEEN_FLAGS = True
    SUPPORTS_LIKE_QUANTIFIERS = False
    SUPPORTS_DECODE_CASE = False
    EXTRACT_ALLOWS_QUOTES = False
    NVL2_SUPPORTED = False
    TRY_SUPPORTED = False

    TRANSFORMS = {
        **TypeGenerator.TRANSFORMS,
        **dict.fromkeys(USUAL_NAMES, lambda self, e: self._known_call(e)),
        exp.AnonymousAggFunc: lambda self, e: self.anonymous_sql(e),
        exp.Array: lambda self, e: f"ARRAY[{self._commas(e.expressions)}]",
        exp.Ceil: lambda self, e: self._rounding(e, "CEIL"),
        exp.Floor: lambda self, e: self._rounding(e, "FLOOR"),
        exp.JSONArray: lambda self, e: self._json_builder(e, "JSON_ARRAY", e.expressions),
        exp.JSONArrayAgg: lambda self, e: self._json_builder(e, "JSON_ARRAYAGG", [e.this]),
        exp.JSONObject: lambda self, e: self._json_builder(e, "JSON_OBJECT", e.expressions),
        exp.JSONObjectAgg: lambda self, e: self._json_builder(e, "JSON_OBJECTAGG", e.expressions),
        exp.JSONExists: lambda self, e: self._json_reader(e, "JSON_EXISTS"),
        exp.JSONValue: lambda self, e: self._json_reader(e, "JSON_VALUE"),
        exp.JSONKeyValue: lambda self, e: self._phrase("KEY", e.this, "VALUE", e.expression),
        exp.Kwarg: lambda self, e: f"{quote_if_needed(e.name)} => {self.sql(e, 'expression')}",
        exp.Introducer: lambda self, e: self.sql(e, "this") + self.sql(e, "expression"),
        exp.National: lambda self, e: "N" + self.sql(exp.Literal.string(e.name)),
        exp.TimestampAdd: lambda self, e: self._timestamp_call("TIMESTAMPADD", e),
        exp.TimestampDiff: lambda self, e: self._timestamp_call("TIMESTAMPDIFF", e),
        exp.VarMap: lambda self, e: self._map(e),
        exp.Map: lambda self, e: self._map(e),
        nodes.CommaList: lambda self, e: self._commas(e.expressions),
        nodes.Descriptor: lambda self, e: f"DESCRIPTOR({self._commas(e.expressions)})",
        nodes.JsonQuery: lambda self, e: self._json_reader(e, "JSON_QUERY"),
        nodes.Multiset: lambda self, e: f"MULTISET[{self._commas(e.expressions)}]",
    }

    def _known_call(self, call: exp.Func) -> str:
        spelling = call.meta.get(nodes.SPELLING)
        if spelling == "POSITION":
            start = call.args.get("position")
            return f"POSITION({self._phrase(call.args['substr'], 'IN', call.this, start and 'FROM', start)})"
        name = spelling if spelling in SIGNATURES else USUAL_NAMES[type(call)]
        arguments = SIGNATURES[name].arguments(call)
        return name if name in _NILADIC and not arguments else self.func(name, *arguments)

    def anonymous_sql(self, expression: exp.Anonymous) -> str:
        return self.func(self.sql(expression, "this"), *expression.expressions, normalize=False)

    def _rounding(self, call: exp.Func, name: str) -> str:
        name = call.meta.get(nodes.SPELLING, name)
        if unit := call.args.get("to"):
            return f"{name}({self._phrase(call.this, 'TO', unit)})"
        return self.func(name, call.this, call.args.get("decimals"))

    def _timestamp_call(self, name: str, call: exp.Func) -> str:
        return self.func(name, self._unit_name(call.text("unit") or "DAY"), call.expression, call.this)

    def _map(self, call: exp.Func) -> str:
        keys, values = call.args.get("keys"), call.args.get("values")
        if not (isinstance(keys, exp.Array) and isinstance(values, exp.Array)):
            return self.func("MAP_FROM_ARRAYS", keys, values)
        pairs = zip(keys.expressions, values.expressions, strict=False)
        return f"MAP[{self._commas([member for pair in pairs for member in pair])}]"

    def _json_builder(self, call: exp.Func, name: str, members: list[exp.Expr]) -> str:
        order = self.sql(call, "order").strip()
        return f"{name}({self._phrase(self._commas(members), order, call.args.get('null_handling'))})"

    def _json_reader(self, call: exp.Expr, name: str) -> str:
        returning = call.args.get("returning")
        clauses = [returning and "RETURNING", returning, call.args.get("wrapper")]
        if behaviours := call.args.get("on_condition"):
            for event in ("empty", "error"):
                behaviour = behaviours.args.get(event)
                is_default = isinstance(behaviour, exp.Expr)
                clauses += ["DEFAULT", behaviour, "ON", event.upper()] if is_default else [behaviour]
        return f"{name}({self.sql(call, 'this')}, {self._phrase(call.args['path'], *clauses)})"

    def extract_sql(self, expression: exp.Extract) -> str:
        unit = expression.name.upper()
        unit = self.TIME_PART_SINGULARS.get(unit, unit)
        text = f"EXTRACT({unit} FROM {self.sql(expression, 'expression')})"
        # Sunday is 1 in Flink.
        return f"({text} - 1)" if unit == "DOW" and expression.args.get("zero_based_dow") else text

    def trim_sql(self, expression: exp.Trim) -> str:
        side, characters = expression.args.get("position"), expression.expression
        return f"TRIM({self._phrase(side, characters, (side or characters) and 'FROM', expression.this)})"

    def cast_sql(self, expression: exp.Cast, safe_prefix: str | None = None) -> str:
        value, kind = expression.this, expression.to
        if expression.meta.get(nodes.SPELLING) in ("DATE", "TIME", "TIMESTAMP") and value.is_string:
            is_zoned = kind.this == exp.DType.TIMESTAMPLTZ
            return self._phrase("TIMESTAMP WITH LOCAL TIME ZONE" if is_zoned else kind, value)
        if value.is_string and kind.this == exp.DType.INTERVAL:
            return self.sql(exp.Interval(this=value))
        return f"{safe_prefix or ''}CAST({self._phrase(value, 'AS', kind)})"

    def not_sql(self, expression: exp.Not) -> str:
        test = expression.this
        if expression.meta.get(nodes.SPELLING) != "INFIX" and not isinstance(test, exp.Is):
            return super().not_sql(expression)
        if isinstance(test, exp.Is):
            return self._is(test, negated=not test.args.get("negate"))
        subject = test.this.this if isinstance(test, exp.Escape) else test.this
        opening, whole = self.sql(subject), self.sql(test)
        if not whole.startswith(opening):
            return super().not_sql(expression)
        return f"{opening} NOT{whole.removeprefix(opening)}"

    def is_sql(self, expression: exp.Is) -> str:
        return self._is(expression, negated=bool(expression.args.get("negate")))

    def _is(self, test: exp.Is, *, negated: bool) -> str:
        tested = "UNKNOWN" if test.meta.get(nodes.SPELLING) == "UNKNOWN" else test.expression
        return self._phrase(test.this, "IS", negated and "NOT", tested)
