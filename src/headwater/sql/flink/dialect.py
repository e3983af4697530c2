"""Where Flink's semantics differ from sqlglot's defaults."""

from sqlglot.dialects.dialect import Dialect, NormalizationStrategy

from headwater.sql.flink.reading.statements import FlinkParser
from headwater.sql.flink.tokenizer import FlinkTokenizer
from headwater.sql.flink.writing.statements import FlinkGenerator


class Flink(Dialect):
    """Flink SQL, as a dialect for sqlglot."""

    NORMALIZATION_STRATEGY = NormalizationStrategy.CASE_SENSITIVE
    NORMALIZE_FUNCTIONS = False
    INDEX_OFFSET = 1
    STRICT_STRING_CONCAT = True
    TYPED_DIVISION = True
    LEAST_GREATEST_IGNORES_NULLS = False
    CONCAT_WS_COALESCE = True
    GROUP_BY_POSITIONS = False
    SUPPORTS_USER_DEFINED_TYPES = False
    SUPPORTS_LIMIT_ALL = True
    TABLESAMPLE_SIZE_IS_PERCENT = True
    # || binds as tightly as *, so the parser has it among the factors.
    DPIPE_IS_STRING_CONCAT = False

    Tokenizer = FlinkTokenizer
    Parser = FlinkParser
    Generator = FlinkGenerator
