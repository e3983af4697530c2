"""What Flink can run of the nodes, as far as that shows without their columns."""

import re
from collections.abc import Iterator

from headwater.errors import FieldPath
from headwater.spec.base import SqlText
from headwater.spec.nodes.base import Node
from headwater.spec.nodes.code import SqlNode
from headwater.spec.parameters import texts_in

OPERATORS = frozenset(
    """
    read write select cast compute map_values fill_nulls split_columns merge_columns filter sort limit
    distinct split_rows unpivot aggregate window pivot join union compare parse_json sql
    """.split()
)
FUNCTIONS = frozenset(
    """
    cast try_cast coalesce ifnull nullif if greatest least
    abs sign round floor ceil ceiling trunc sqrt
    length lower upper trim ltrim rtrim substring substr left right replace concat concat_ws contains
    starts_with ends_with strpos lpad rpad split_part md5
    regexp_matches regexp_full_match regexp_extract regexp_replace
    year quarter month week day dayofweek isodow dayofyear hour minute second extract date_part date_trunc
    date_diff last_day strftime strptime try_strptime now
    count count_if sum avg min max bool_and bool_or
    row_number rank dense_rank lag lead
    """.split()
)
_BEFORE_BRACKETS = frozenset(
    "and or not in is case when then else between like ilike from filter where distinct interval "
    "on by having".split()
)
_NO_CODE = re.compile(
    r"""(?P<comment>--.*|(?s:/\*.*?\*/))|\$\{[^}]*\}|\b[eE]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'"""
    r"""|"(?:[^"]|"")*"|(?s:(?P<tag>\$\w*\$).*?(?P=tag))"""
)
_CALL = re.compile(r"(\bas\s+|::\s*)?\b(\w+)\s*\(")
# What a `sql` node cannot have, beyond what no expression can.
_CLAUSES = re.compile(
    r"^\s*(with|pivot|unpivot)\b|\b(union|intersect|except|limit|qualify|using|natural|lateral|grouping\s+sets)\b"
    r"|\b(semi|anti|asof|positional)\s+join\b|\bdistinct\s+on\b"
)
_SYNTAX = re.compile(
    r"\b(select|similar\s+to|glob|collate|order\s+by|at\s+time\s+zone|ignore\s+nulls|over(?=\s*\()"
    r"|escape(?=\s*0))\b|\*\*|->>?|<<|>>|[\[{~^&@]|(?<!\|)\|(?!\|)"
)


def refusal(what: str) -> str:
    return f"{what} cannot be translated for Flink"


def untranslatable(node: Node) -> Iterator[tuple[FieldPath, str]]:
    """Of the node's expressions: each thing that has no form on Flink, with its place."""
    for name, field in type(node).model_fields.items():
        for path, sql in texts_in(getattr(node, name), (name,)) if SqlText in field.metadata else ():
            code = _NO_CODE.sub(lambda found: " " if found["comment"] else "0", sql).lower()
            clauses = [*_CLAUSES.finditer(code)] if isinstance(node, SqlNode) else []
            if isinstance(node, SqlNode):
                code = re.sub(r"\bselect\b", ",", code, count=1)
            for found in (*clauses, *_SYNTAX.finditer(code)):
                yield path, refusal(f'"{" ".join(found[0].upper().split())}"')
            for is_type, called in _CALL.findall(code):
                if not (is_type or called in FUNCTIONS or called in _BEFORE_BRACKETS):
                    yield path, refusal(f"the function {called}()")
