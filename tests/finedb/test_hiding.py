"""Credentials as people really paste them into definitions."""

import pytest

from headwater.control.finedb.hiding import hidden, value_of


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Authorization: Token s3cret\nAccept: a", "Authorization: ***\nAccept: a"),
        ("curl -H 'Cookie: a=s3cret; b=s3cret' h", "curl -H 'Cookie: ***' h"),
        ('{"Cookie": "s3cret"}', '{"Cookie": ***}'),
        ('H="Bearer s3cret-s3cret"', 'H="Bearer ***"'),
        ("curl -u bo:s3cret h", "curl -u bo:*** h"),
        ("mysqldump -h db -ubo -ps3cret shop", "mysqldump -h db -ubo -p*** shop"),
        ("sshpass -p 's3 cret' scp a h:", "sshpass -p *** scp a h:"),
        ("sqlplus -s bo/s3cret@db", "sqlplus -s bo/***@db"),
        ("push --day 1 --db-password s3cret --all", "push --day 1 --db-password *** --all"),
        ("DB_PASS=s3cret; appKey = 's3cret'", "DB_PASS=***; appKey = ***"),
        ("账号：bo 密码：s3cret", "账号：bo 密码：***"),
        ("https://h/cgi-bin/webhook/send?key=s3cret&n=1", "https://h/cgi-bin/webhook/***?key=***&n=1"),
        ("open-apis/bot/v2/hook/s3cret", "open-apis/bot/v2/hook/***"),
        ("https://hooks.slack.com/services/T1/B1/s3cret", "https://hooks.slack.com/services/***"),
        (
            "-----BEGIN RSA PRIVATE KEY-----\ns3cret\n-----END RSA PRIVATE KEY-----",
            "-----BEGIN RSA PRIVATE KEY-----***\n\n-----END RSA PRIVATE KEY-----",
        ),
        (["-u", "bo:s3cret", "--app-code", "s3cret"], ["-u", "***", "--app-code", "***"]),
        (
            {
                "headers": {"X-Tenant-Key": "s3cret", "Accept": "text/csv"},
                "query": {"key": "s3cret", "n": "1"},
            },
            {"headers": {"X-Tenant-Key": "***", "Accept": "text/csv"}, "query": {"key": "***", "n": "1"}},
        ),
    ],
)
def test_a_credential_is_hidden_and_what_is_around_it_stays(written, shown):
    assert hidden(written) == shown


@pytest.mark.parametrize(
    "written",
    [
        "mkdir -p /opt/hook/in && ssh -p 22 h && python -u job.py",
        "mysql -P3306 -p shop",
        "push --no-password --all",
        "SELECT pass_count, author FROM t WHERE code = 'a' AND pass_rate = 1",
        {"key": ["id"], "must_pass": True, "query": "SELECT 1"},
    ],
)
def test_what_is_no_credential_stays(written):
    assert hidden(written) == written


def test_parameters_go_by_their_names():
    names = ("数据库密码", "db_pass", "app_code", "webhook_url", "passenger", "region")

    assert [value_of(name, "v") for name in names] == ["***"] * 4 + ["v"] * 2
