import pytest

from headwater.lineage.redaction import redacted, redacted_name


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE TABLE t WITH ('password' = 'hunter2''s', 'any.option' = 'hunter2')",
        """CREATE TABLE t WITH ('properties.sasl.jaas.config' = 'x required password="hunter2";')""",
        "CREATE TABLE t WITH ('url' = 'jdbc:sqlserver://h;user=u;password=hunter2;databaseName=d')",
        "CREATE TABLE t WITH ('url' = 'jdbc:oracle:thin:scott/hunter2@h:1521/x')",
        "CREATE TABLE t WITH ('uri' = 'mongodb://u:p@hunter2/x@h/d')",
        'CREATE TABLE t PROPERTIES ("user" = "u", "password" = "hunter2")',
        "CREATE USER MAPPING FOR u SERVER s OPTIONS (user 'u', password 'hunter2')",
        "CREATE USER u IDENTIFIED BY 'hunter2'; CREATE USER v IDENTIFIED BY hunter2",
        "COPY t FROM 's3://b/k' CREDENTIALS 'aws_access_key_id=a;aws_secret_access_key=hunter2'",
        "COPY INTO t FROM @s CREDENTIALS = (AWS_SECRET_KEY = 'hunter2')",
        "SELECT * FROM dblink('host=h password=hunter2', 'SELECT 1'), mysql('h', 'd', 't', 'u', 'hunter2')",
        "SELECT aes_encrypt(concat(a, b), 'hunter2')",
        "EXEC('CREATE LOGIN u WITH PASSWORD = ''hunter2''')",
        "-- it's old:\n-- 'password' = 'hunter2',\n/* pwd: hunter2\n http://u:hunter2@h */ SELECT 1",
        "SELECT 'unclosed; CREATE TABLE t WITH ('password' = 'hunter2')",
        r"SELECT 'C:\', 'it\'s'; ALTER ROLE u PASSWORD 'hunter2" "\n'",
    ],
)
def test_a_password_goes_and_the_lines_stay(sql):
    assert "hunter2" not in redacted(sql)
    assert redacted(sql).count("\n") == sql.count("\n")


@pytest.mark.parametrize(
    "sql",
    [
        """UPDATE u SET password = n.password, "token" = n."token" FROM n WHERE "status" = 'paid'""",
        "SELECT 'password', 'x', json_value(a, '$.token'), hmac(a, b), 'after' FROM t -- a token of it",
        "CREATE TABLE t WITH ('topic' = 'tokens', 'properties.bootstrap.servers' = 'h:1', 'format' = 'json')",
        "CREATE TABLE t WITH ('url' = 'jdbc:sqlserver://h:1433;databaseName=d')",
    ],
)
def test_the_rest_stays(sql):
    assert redacted(sql) == sql


def test_a_string_that_never_ends_is_read_once():
    sql = "SELECT '" + r"\'a" * 100_000

    assert redacted(sql + " pwd: hunter2") == sql + " pwd: ***"


def test_names():
    names = ["mysql://u:p@h:3306?password=p", "u:p@h:5432", "abfss://c@a.dfs.core.windows.net", "db.tokens"]

    assert list(map(redacted_name, names)) == ["mysql://h:3306", "h:5432", *names[2:]]
