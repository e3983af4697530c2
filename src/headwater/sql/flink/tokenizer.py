"""Flink's tokens."""

from sqlglot.tokenizer_core import TokenType
from sqlglot.tokens import Tokenizer

# Only words that shape a query are keywords. The rest, types included, are matched by their text
# where the grammar expects them, which leaves them free to name columns.
_KEYWORDS = """
    ALL AND ANY APPLY AS ASC BETWEEN CASE CROSS CUBE CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP DELETE DESC
    DISTINCT ELSE END ESCAPE EXCEPT EXISTS FALSE FETCH FILTER FIRST FOR FROM FULL HAVING IN INNER INSERT
    INTERSECT INTO IS JOIN LATERAL LEFT LIKE LIMIT LOCALTIME LOCALTIMESTAMP MERGE NATURAL NEXT NOT NULL OFFSET
    ON OR ORDINALITY OUTER OVER OVERLAPS PIVOT QUALIFY RANGE RECURSIVE RIGHT ROLLUP ROW ROWS SELECT SET SOME
    TABLE TABLESAMPLE THEN TRUE UNION UNNEST UNPIVOT UPDATE USING VALUES WHEN WHERE WINDOW WITH
    || >= <= <> != == => <=>
"""
_PHRASES = ("GROUP BY", "GROUPING SETS", "ORDER BY", "PARTITION BY", "SIMILAR TO")


class FlinkTokenizer(Tokenizer):
    IDENTIFIERS = ["`"]
    QUOTES = ["'", '"']
    STRING_ESCAPES = ["'", '"']
    HEX_STRINGS = [("x'", "'"), ("X'", "'")]
    UNICODE_STRINGS = [("U&'", "'"), ("u&'", "'")]
    COMMENTS = ["--", "//", ("/*", "*/")]
    NESTED_COMMENTS = False
    COMMANDS = set()
    # A hint is tokens, not a comment: a path among its options may hold "*/".
    HINT_START = ""

    KEYWORDS = {
        **{word: Tokenizer.KEYWORDS[word] for word in (*_KEYWORDS.split(), *_PHRASES)},
        "MATCH_RECOGNIZE": TokenType.MATCH_RECOGNIZE,
        "/*+": TokenType.HINT,
        "*/": TokenType.BLOCK_END,
        # Or the URL in an unquoted SET would open a comment.
        "://": TokenType.COLON,
    }
