import pytest

from headwater.control.finedb.hiding import hidden
from headwater.lineage.redaction import redacted
from headwater.spec.passwords.sure import blanked
from headwater.sql.dialects import DUCKDB, FLINK, MYSQL, ORACLE, POSTGRES
from headwater.sql.passwords import secrets_in, without_secrets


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
        (POSTGRES, "ALTER ROLE a PASSWORD /* new */ '§'; ALTER ROLE b PASSWORD -- new\n '§'"),
        (POSTGRES, "ALTER ROLE a PASSWORD /* new /* since May */ one */ '§'"),
        (None, "ALTER ROLE a PASSWORD /* new /* since May */ one */ '§'"),
        (POSTGRES, f"ALTER ROLE a PASSWORD /* {'long ' * 50} */ -- and more\n '§'"),
        (None, "/* a */ ALTER LOGIN x WITH PASSWORD = /* b */ N'§'"),
        (POSTGRES, "/* a */ ALTER ROLE a PASSWORD /* b */ E'§'"),
        (POSTGRES, "/* a */ ALTER ROLE a PASSWORD /* b */ '§' VALID UNTIL /* c */ 'infinity'"),
        (POSTGRES, "SELECT 1 /* PASSWORD E'§', PASSWORD\n  '§', password('§') */"),
        (MYSQL, "CREATE USER a IDENTIFIED WITH 'sha256_password' BY '§', b IDENTIFIED BY N'§'"),
        (MYSQL, """CREATE USER a IDENTIFIED BY `§` -- IDENTIFIED WITH x BY "§" """),
        (FLINK, "SET 'fs.azure.sas.token.orders.thecompanysshop.blob.core.windows.net' = '§'"),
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


@pytest.mark.long
def test_a_dollar_string_is_read_once_however_many_secrets_it_has():
    sql = "SELECT f($$" + "pwd=§ " * 50_000 + "$$)"

    assert without_secrets(sql.replace("§", "hunter2"), POSTGRES) == sql.replace("§", "***")


@pytest.mark.parametrize(
    ("options", "secrets"),
    [
        ("'fs.azure.account.oauth2.client.secret.shop.dfs.core.windows.net' = 'it''s'", ["it's"]),
        ("'password' = 'simple', 'token.cached' = 'true'", ["simple"]),
        ("'url' = 'mongodb://etl:a/b@h/shop'", ["a/b"]),
        ("""'url' = 'mongodb://etl:a"b@h/shop'""", ['a"b']),
        ("'url' = 'jdbc:mysql://h/shop?password=two words&user=etl'", ["two words"]),
        ("'aws.credentials.provider' = 'AUTO', 'url' = 'http://h:80/a@b'", []),
    ],
)
def test_the_secrets_among_a_connectors_options_are_found(options, secrets):
    assert secrets_in(f"CREATE TABLE t (a INT) WITH ({options})") == secrets
