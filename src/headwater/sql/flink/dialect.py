"""Where Flink's semantics differ from sqlglot's defaults."""

# ruff: noqa: RUF012

from sqlglot.dialects.dialect import Dialect, NormalizationStrategy

from headwater.sql.flink.reading.statements import FlinkParser
from headwater.sql.flink.tokenizer import FlinkTokenizer
from headwater.sql.flink.writing.statements import FlinkGenerator


class Flink(Dialect):
    NORMALIZATION_STRATEGY = NormalizationStrategy.CASE_SENSITIVE
    NORMALIZE_FUNCTIONS = False
    INDEX_OFFSET = 1
    TYPED_DIVISION = True
    LEAST_GREATEST_IGNORES_NULLS = False
    CONCAT_WS_COALESCE = True
    GROUP_BY_POSITIONS = False
    SUPPORTS_USER_DEFINED_TYPES = False
    SUPPORTS_VALUES_DEFAULT = False
    # || binds as tightly as *, so the parser has it among the factors.
    DPIPE_IS_STRING_CONCAT = False

    TIME_MAPPING = {
        "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%-m", "dd": "%d", "d": "%-d",
        "DDD": "%j", "EEEE": "%A", "EEE": "%a", "HH": "%H", "H": "%-H", "hh": "%I", "h": "%-I", "mm": "%M",
        "ss": "%S", "SSSSSS": "%f", "a": "%p", "Z": "%z",
    }  # fmt: skip

    Tokenizer = FlinkTokenizer
    Parser = FlinkParser
    Generator = FlinkGenerator
