"""Splitting scripts, and placing parameters in them."""

from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headwater import BuildError
from headwater.sql.dialects import DUCKDB, MYSQL, POSTGRES, SQLITE
from headwater.sql.lexer import tokens
from headwater.sql.statements import split_statements
from headwater.sql.substitution import substitute
from headwater.sql.tables import find_name, split_table_name

AWKWARD = st.text("'\"`\\$;{}x-/*#\n[]E", max_size=20)


@pytest.mark.parametrize(
    ("dialect", "statements"),
    [
        (
            POSTGRES,
            [
                "SELECT ';', \"a;\", $t$ $$; $t$, E'\\';', '\\'",
                "SELECT 1 /* a /* ; */ ; */ + 1",
                'SELECT $${"a":";"}$$',
            ],
        ),
        (
            POSTGRES,
            [
                "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; END",
                "BEGIN",
                "END",
            ],
        ),
        (
            POSTGRES,
            [
                "CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2)",
                "CREATE TABLE event (begin int)",
                "SELECT 1",
            ],
        ),
        (
            MYSQL,
            [
                "SELECT 'a\\';', `b;` # ;\n, 1--1",
                "/*!40101 SET x = 1 */",
                "/*M! SET y = 1 */",
                "BEGIN NOT ATOMIC SELECT 1; END",
            ],
        ),
        (
            MYSQL,
            [
                "CREATE PROCEDURE p() BEGIN CASE WHEN 1 THEN SELECT IF(1, 2, 3); END CASE; l: LOOP LEAVE l; END LOOP; END",
                "CALL p()",
            ],
        ),
        (
            SQLITE,
            [
                "SELECT [a;b]",
                "CREATE TRIGGER g AFTER INSERT ON t BEGIN UPDATE t SET a = new.end; END",
                "SELECT 1",
            ],
        ),
    ],
)
def test_a_script_splits_only_between_statements(dialect, statements):
    found = split_statements("-- first;\n" + ";;\n".join(statements) + "; -- last", dialect)

    assert [statement.sql for statement in found] == statements
    assert found[0].line == 2


@given(AWKWARD, st.sampled_from([POSTGRES, MYSQL, SQLITE, DUCKDB]))
def test_the_tokens_of_any_text_make_up_that_text(text, dialect):
    assert "".join(token.text for token in tokens(text, dialect)) == text


@given(AWKWARD)
def test_a_text_arrives_as_itself(value):
    sql = substitute("SELECT ${v}, 'a${v}', E'\\n${v}', $q$ ${v}$q$ -- ${v}", {"v": value}, DUCKDB)

    assert duckdb.execute(sql).fetchall() == [(value, f"a{value}", f"\n{value}", f" {value}")]


@pytest.mark.parametrize(
    ("sql", "value", "dialect", "result"),
    [
        ("5-${v}", -3, POSTGRES, "5-(-3)"),
        ("${v}", Decimal("1e-7"), POSTGRES, "0.0000001"),
        ("IN (${v})", [1, "a"], POSTGRES, "IN (1, 'a')"),
        ("${v}", None, POSTGRES, "NULL"),
        ("${v}", date(2026, 1, 31), MYSQL, "DATE '2026-01-31'"),
        ("${v}", date(2026, 1, 31), SQLITE, "'2026-01-31'"),
        ("${v}", datetime(2026, 1, 31, tzinfo=UTC), POSTGRES, "TIMESTAMPTZ '2026-01-31 00:00:00+00:00'"),
        ('${v}.t_${v}, "a ${v}"', "x", POSTGRES, 'x.t_x, "a x"'),
        ('"${v}"', 'a"\\', MYSQL, '"a""\\\\"'),
        ("'$${v}', ${v}", "${v}", POSTGRES, "'${v}', '${v}'"),
    ],
)
def test_a_value_takes_the_form_that_its_place_needs(sql, value, dialect, result):
    assert substitute(sql, {"v": value}, dialect) == result


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("t_${v}", "1; DROP"),
        ("x not in ( ${v})", []),
        ('"${v}"', 'a"'),
        ("DO $$ ${v} $$", "$$"),
        ("$$ ${v}$$", "$"),
        ("E'\\${v}'", "'"),
        ("${v}", "\0"),
    ],
)
def test_a_value_that_could_leave_its_place_is_refused(sql, value):
    with pytest.raises(BuildError):
        substitute(sql, {"v": value}, POSTGRES)


def test_names():
    assert [split_table_name(name) for name in ("a", "a.b c", '"a.b"."c""d"', "`a`.b")] == [
        ("a",),
        ("a", "b c"),
        ("a.b", 'c"d'),
        ("a", "b"),
    ]
    assert [find_name(name, ["sku", "SKU", "Id"]) for name in ("SKU", "id", "x")] == ["SKU", "Id", None]
    with pytest.raises(BuildError, match='could be "sku" or "SKU"'):
        find_name("Sku", ["sku", "SKU"])
