import pytest

from headwater.control.finedb.hiding import hidden
from headwater.lineage.redaction import redacted
from headwater.spec.passwords.sure import blanked
from headwater.sql.dialects import DUCKDB, MYSQL, ORACLE, POSTGRES
from headwater.sql.passwords import without_secrets


def test_a_password_in_a_comment_is_hidden_however_deep_that_lies():
    for depth in (1, 5, 5000):
        sql = "SELECT 1 " + "/* a " * depth + "PASSWORD 'hunter2'\n" + "*/" * depth + ", 2"

        shown = without_secrets(sql, DUCKDB)

        assert "hunter2" not in shown
        assert shown.startswith("SELECT 1 /*")
        assert shown.count("\n") == 1


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        (POSTGRES, "SELECT $$it's$$; ALTER ROLE a PASSWORD E'§'"),
        (POSTGRES, "DO $x$ BEGIN UPDATE u SET pwd=n.pwd; ALTER ROLE a PASSWORD '§'; END $x$"),
        (POSTGRES, "SELECT f($$pwd=§ a=b$$)"),
        (POSTGRES, """SELECT a, token_count "tokens", aes_encrypt(b, '§'), 'after' FROM t"""),
        (MYSQL, """SELECT 1 # it's\n; CREATE SERVER s OPTIONS (USER "u", PASSWORD "§")"""),
        (MYSQL, "SELECT * FROM s3('https://b.invalid/a.csv', '§', '§') /* PASSWORD '§' */"),
        (ORACLE, """CREATE USER a IDENTIFIED BY "§"; CALL p(password => q'[§]')"""),
    ],
)
def test_with_its_dialect_only_the_secret_goes(dialect, sql):
    assert without_secrets(sql.replace("§", "hunter2"), dialect) == sql.replace("§", "***")


@pytest.mark.parametrize(
    "text",
    [
        "SELECT get('https://§@git.invalid/a')",
        "SELECT post('https://hooks.slack.com/services/§')",
        "SELECT post('Bearer §')",
        "SELECT 1 -- 密码：§",
        "SELECT 1 -- curl -u etl:§ h",
    ],
)
def test_what_a_bundle_leaves_behind_is_shown_nowhere(text):
    text = text.replace("§", "hunter2-hunter2-hunter2")

    for shown in (blanked(text, "sql"), without_secrets(text, POSTGRES), redacted(text), hidden(text)):
        assert "hunter2" not in shown
