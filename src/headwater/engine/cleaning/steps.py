"""The steps of a cleaning as one expression. Each is a macro, so lineage sees only functions of the value."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import sha256

import pyarrow as pa
import pyarrow.compute as pc
from sqlglot import exp

from headwater.engine.cleaning import kernels
from headwater.engine.dataflow.scope import Function, Scope, call
from headwater.errors import BuildError, quoted
from headwater.spec.quality.cleaning import (
    CLEANING_RULE,
    ChangeCase,
    CleaningStep,
    DefaultText,
    ExtractPattern,
    HalfWidth,
    HashText,
    MapText,
    MaskText,
    NormaliseDate,
    NormaliseNumber,
    ReplacePattern,
    ReplaceText,
    TrimText,
    Unfit,
)
from headwater.sql.dialects import DUCKDB

_text = DUCKDB.string
_BLANK = "[" + "".join(f"\\x{{{ord(blank):x}}}" for blank in kernels.BLANKS) + "]"
_FULL = "\u3000" + "".join(map(chr, range(0xFF01, 0xFF5F)))
_HALF = "".join(map(chr, range(0x20, 0x7F)))
# `trim` and `translate` build their tables anew for each value, so most values are kept from them.
_TRIMS = {
    side: f"CASE WHEN regexp_matches(v, '{ends}') THEN {function}(v, {_text(kernels.BLANKS)}) ELSE v END"
    for side, function, ends in (
        ("both", "trim", f"^{_BLANK}|{_BLANK}$"),
        ("left", "ltrim", f"^{_BLANK}"),
        ("right", "rtrim", f"{_BLANK}$"),
    )
}
_HALF_WIDTH = f"""CASE WHEN regexp_matches(v, '[\u3000！-～]')
  THEN translate(v, {_text(_FULL)}, {_text(_HALF)}) ELSE v END"""
_TITLE = """coalesce(list_aggr(list_transform(regexp_extract_all(v, '[^ -]+|[ -]+'),
  lambda word: upper(word[1]) || lower(word[2:])), 'string_agg', ''), v)"""
_MASK = """CASE WHEN length(v) > head + tail
  THEN left(v, head) || repeat(sign, length(v) - head - tail) || right(v, tail)
  ELSE repeat(sign, length(v)) END"""
_IS_FILLED = f"NOT regexp_full_match(v, '{_BLANK}*')"


@dataclass(frozen=True)
class Place:
    """Where some steps are applied."""

    column: str | None
    """None for values that are of no column."""
    rule: str | None
    is_private: bool
    """The values will be masked or hashed, so no error may quote one."""


def hides(steps: Sequence[CleaningStep]) -> bool:
    return any(isinstance(step, MaskText | HashText) for step in steps)


def cleaned(scope: Scope, text: exp.Expr, step: CleaningStep, place: Place) -> exp.Expr:
    match step:
        case TrimText(characters=None):
            name = "clean_trim" if step.side == "both" else f"clean_trim_{step.side}"
            return _macro(scope, name, _TRIMS[step.side], text)
        case TrimText(characters=str(characters)):
            return call({"both": "trim", "left": "ltrim", "right": "rtrim"}[step.side], text, characters)
        case ChangeCase():
            return _macro(scope, "clean_title", _TITLE, text) if step.to == "title" else call(step.to, text)
        case HalfWidth():
            return _macro(scope, "clean_half_width", _HALF_WIDTH, text)
        case ReplaceText():
            return call("replace", text, step.old, step.new)
        case ReplacePattern():
            _check_pattern(step.pattern, step.new)
            return call("regexp_replace", text, step.pattern, step.new, "g")
        case ExtractPattern():
            _check_pattern(step.pattern, f"\\{step.group}")
            pattern, unfit = _text(step.pattern), _unfit(step.unfit, place, "does not match the pattern")
            found = f"WHEN regexp_matches(v, {pattern}) THEN regexp_extract(v, {pattern}, {step.group})"
            return _own_macro(scope, step, f"CASE {found} WHEN v IS NOT NULL THEN {unfit} END", text)
        case MapText():
            old, new = (pa.array(side, pa.string()) for side in (step.values.keys(), step.values.values()))
            replacement = _kernel(scope, "replacement", step, partial(kernels.replacements, old, new))
            is_other = _kernel(scope, "is_other", step, partial(kernels.are_others, old), "BOOLEAN")
            unfit = _unfit(step.others, place, "is not among the values to map")
            return _own_macro(scope, step, f"CASE WHEN {is_other} THEN {unfit} ELSE {replacement} END", text)
        case DefaultText():
            return scope.macro(
                "clean_default", "(x, given) AS coalesce(nullif(x, ''), given)", text, step.value
            )
        case NormaliseDate():
            doubt = "" if step.date_order else ", or needs a date_order"
            read = _kernel(scope, "read", step, partial(kernels.dates, step))
            return _normalised(scope, step, read, _unfit(step.unfit, place, f"is no date{doubt}"), text)
        case NormaliseNumber():
            read = _kernel(scope, "read", step, partial(kernels.numbers, step))
            return _normalised(scope, step, read, _unfit(step.unfit, place, "is no number"), text)
        case MaskText():
            head, tail = map(exp.Literal.number, (step.keep_first, step.keep_last))
            return _macro(scope, "clean_mask", _MASK, text, head=head, tail=tail, sign=step.sign)
    assert isinstance(step, HashText)
    keys = {
        name: key
        for (kind, name), rule in scope.rules.items()
        if kind == CLEANING_RULE and (key := rule.resource.secrets().get("key"))
    }
    scope.functions["clean_hash"] = Function(partial(kernels.hashes, keys), ("VARCHAR", "VARCHAR"), "VARCHAR")
    return call("clean_hash", text, place.rule or "")


def _macro(scope: Scope, name: str, body: str, text: exp.Expr, **settings: exp.Expr | str) -> exp.Expr:
    """`body` calls the value `v`. Without the lambda, each use of it would compute all earlier steps anew."""
    definition = f"({', '.join(['x', *settings])}) AS list_transform([x], lambda v: {body})[1]"
    return scope.macro(name, definition, text, *settings.values())


def _own_macro(scope: Scope, step: CleaningStep, body: str, text: exp.Expr) -> exp.Expr:
    """For a step whose settings are too long to show. Its name changes with them."""
    return _macro(scope, f"clean_{step.type}_{_digest(body)}", body, text)


def _kernel(
    scope: Scope, role: str, step: CleaningStep, function: Callable[..., pa.Array], gives: str = "VARCHAR"
) -> str:
    """A call of it with `v`."""
    name = f"{step.type}_{role}_{_digest(step.canonical())}"
    scope.functions[name] = Function(function, ("VARCHAR",), gives)
    return f"{name}(v)"


def _normalised(scope: Scope, step: CleaningStep, read: str, unfit: str, text: exp.Expr) -> exp.Expr:
    return _own_macro(scope, step, f"coalesce({read}, CASE WHEN {_IS_FILLED} THEN {unfit} END)", text)


def _unfit(choice: Unfit, place: Place, fault: str) -> str:
    if choice != "fail":
        return "v" if choice == "keep" else "NULL::VARCHAR"
    value = "'a value that '" if place.is_private else """'"' || left(v, 60) || '", which '"""
    holder = "it meets " if place.column is None else f'column "{place.column}" holds '
    return f"error({_text(holder)} || {value} || {_text(fault)})::VARCHAR"


def _check_pattern(pattern: str, replacement: str) -> None:
    """Arrow has RE2 too. DuckDB's says nothing of a group that the pattern lacks."""
    try:
        pc.replace_substring_regex(pa.array([""]), pattern, replacement)
    except pa.ArrowInvalid as error:
        reason = str(error).partition(": ")[2]
        if reason.startswith("Rewrite schema requests"):
            reason = "it has no such group"
        elif reason.startswith("Rewrite schema error"):
            reason = r"in new, \ goes before a digit or another \ alone"
        raise BuildError(f"the pattern {quoted(pattern)}: {reason}") from None


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:8]
