"""Text that is not Flink SQL gives an error that says where, and nothing worse."""

from contextlib import suppress

import pytest
import sqlglot
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlglot.errors import ErrorLevel, ParseError, TokenError

from headwater.sql.flink import Flink
from tests.sql.test_flink_round_trips import CANONICAL, RESPELLED

STATEMENTS = [
    [sql[token.start : token.end + 1] for token in Flink().tokenize(sql)]
    for sql in (*CANONICAL, *(read for read, _ in RESPELLED))
]
WORDS = sorted({word for words in STATEMENTS for word in words} | {"'", "`", "/*"})


@pytest.mark.parametrize(
    ("sql", "message", "line", "column"),
    [
        ("CREATE TABLE t (\n  a INT\n  b INT\n)", 'Expected ")", found "b"', 3, 3),
        ("CREATE TABLE t (a MAP<INT>)", 'Expected ",", found ">"', 1, 26),
        ("CREATE TABLE t (a INT)\nWITH ('k' 'v')", 'Expected "=", found ")"', 2, 14),
        ("CREATE VIEW v AS", "Expected a query, found the end", 1, 16),
        ("SELECT a,\nFROM t", 'Expected an expression, found "FROM"', 2, 4),
        ("SELECT CAST(a AS INT FROM t", 'Expected ")", found "FROM"', 1, 25),
        ("SELECT MAP['a', 1, 'b']", 'Expected a value for the map\'s last key, found "]"', 1, 23),
        ("SELECT INTERVAL '1' FORTNIGHT", 'Expected a unit of time, found "FORTNIGHT"', 1, 29),
        ("SELECT /*+ LOOKUP('a' =\n) */ 1", 'Expected a string, found ")"', 2, 1),
        ("SELECT * FROM t\nLEFT u", 'Expected JOIN, found "u"', 2, 6),
        ("SELECT * FROM t MATCH_RECOGNIZE (\nPATTERN ())", 'Expected a name, found ")"', 2, 10),
        ("BEGIN STATEMENT SET;\nSELECT 1;\nEND", 'Expected INSERT or END, found "SELECT"', 2, 6),
    ],
)
def test_an_error_says_what_was_expected_and_where(sql, message, line, column):
    with pytest.raises(ParseError) as caught:
        sqlglot.parse(sql, Flink)

    error = caught.value.errors[0]
    assert (error["description"], error["line"], error["col"]) == (message, line, column)


def test_a_backslash_does_not_escape_a_quote():
    with pytest.raises(TokenError):
        sqlglot.parse(r"SELECT 'it\'s'", Flink)


@pytest.mark.parametrize(
    "opening", ["(", "f(", "CASE WHEN ", "(SELECT * FROM ", "CAST(a AS ARRAY<", "(VALUES "]
)
@pytest.mark.parametrize("depth", [30, 2000])
def test_deep_nesting_fails_quickly(opening, depth):
    with pytest.raises(ParseError):
        sqlglot.parse("SELECT * FROM t WHERE " + opening * depth, Flink)


def test_many_joins_without_conditions_are_read_quickly():
    assert len(sqlglot.parse_one("SELECT * FROM t" + " JOIN u" * 200, Flink).args["joins"]) == 200


@st.composite
def damaged_statements(draw):
    words = list(draw(st.sampled_from(STATEMENTS)))
    for _ in range(draw(st.integers(1, 3))):
        here, there = (draw(st.integers(0, max(0, len(words) - 1))) for _ in range(2))
        match draw(st.sampled_from(["delete", "swap", "truncate", "insert"])) if words else "insert":
            case "delete":
                del words[here]
            case "swap":
                words[here], words[there] = words[there], words[here]
            case "truncate":
                del words[here:]
            case _:
                words.insert(here, draw(st.sampled_from(WORDS)))
    return " ".join(words)


@settings(max_examples=1000)
@given(damaged_statements(), st.sampled_from([ErrorLevel.IMMEDIATE, ErrorLevel.RAISE]))
def test_damaged_text_gives_a_tree_or_a_syntax_error(sql, level):
    with suppress(ParseError, TokenError):
        for tree in filter(None, sqlglot.parse(sql, Flink, error_level=level)):
            tree.sql(Flink, unsupported_level=ErrorLevel.IGNORE)
