import pytest
from typer.testing import CliRunner

import headwater
from headwater.cli.app import app

SQL = "-- totals\nSELECT 'café 订单' AS a, NULL AS b;\nSELECT char(27) AS c\n"


@pytest.fixture
def sql(sqlite, file):
    headwater.apply(file("db.yaml", f"{{kind: connection, name: db, url: '{sqlite.url}'}}"))
    return lambda content: CliRunner().invoke(app, ["sql", "db"], content, catch_exceptions=False).stdout


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
def test_a_script_runs_however_it_was_saved_and_no_cell_steers_the_terminal(sql, encoding, newline):
    assert sql(SQL.replace("\n", newline).encode(encoding)).splitlines() == [
        "a          b",
        "café 订单  NULL",
        "c",
        r"\x1b",
    ]


def test_another_encoding_is_not_guessed(sql):
    with pytest.raises(headwater.DefinitionError, match="line 2 of the SQL is not UTF-8"):
        sql(SQL.encode("gb18030"))
