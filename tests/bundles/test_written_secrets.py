"""Secrets that people write where nothing encrypts them."""

import pytest

from headwater.control.bundles.exporting import preview_export
from headwater.control.lifecycle import drafts, organising
from headwater.errors import DefinitionError
from headwater.spec.passwords.sure import blanked
from tests.bundles.samples import planned, server, several, states, task

TABLE = """\
  CREATE TABLE {name} ({columns}) WITH (
    'url' = 'jdbc:mysql://{host}/shop', 'table-name' = '${{prefix}}t',
    'username' = 'etl', 'password' = '{password}'
  );
"""
CARRIERS = """\
{kind: parameter, name: api_token, value: SITE-1}
---
{kind: parameter, name: dsn, value: "postgresql://etl:SITE-2@db.invalid/shop"}
---
{kind: parameter, name: db_password, source: {connection: db, table: t}, preview_value: SITE-3}
---
{kind: connection, name: crm, url: "https://crm.invalid", headers: {X-Api-Key: SITE-4}, max_runs: RUNS}
---
{kind: schedule, name: nightly, tasks: [load], parameters: {ftp_password: SITE-5}, cron: '@daily'}
---
kind: workflow
name: load
description: Round RUNS, see https://etl:SITE-6@wiki.invalid
parameters:
  ftp_password: {default: SITE-7}
steps:
  - name: dump
    type: shell
    script: |
      PGPASSWORD=SITE-8 pg_dump -h db.invalid shop
    arguments: [--verbose, --token, SITE-9]
    environment: {DB_PASS: SITE-10, DATABASE_URL: "mysql://etl:SITE-11@db.invalid/shop"}
  - name: pull
    type: copy
    source:
      connection: crm
      path: rows
      http: {method: POST, query: {access_token: [SITE-12]}, body: '{"client_secret": "SITE-13"}'}
    target: {connection: db, table: t, table_options: {properties: {s3.secret_key: SITE-14}}}
"""


def stream(*tables):
    return "kind: stream\nname: flow\nsql: |\n" + "".join(tables) + "  INSERT INTO a SELECT 1\n"


def table(name, password, host="one.invalid", columns="n INT"):
    return TABLE.format(name=name, password=password, host=host, columns=columns)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("sql", "WITH ('properties.sasl.jaas.config' = '§', 's3.secret-key'='§', 'format' = 'json')"),
        ("sql", "CREATE USER a IDENTIFIED BY '§'; ALTER ROLE b PASSWORD '§'"),
        ("sql", "CREATE LOGIN a WITH PASSWORD = N'§'"),
        ("sql", "SELECT * FROM dblink('host=h user=u password=§', 'SELECT 1')"),
        ("sql", 'CREATE CATALOG c PROPERTIES ("user" = "u", "password" = "§")'),
        ("sql", "SELECT 1 -- password: §\n/* 密码：§ */"),
        ("text", "jdbc:mysql://h:3306/d?user=u&password=§&ssl=true"),
        ("text", "jdbc:sqlserver://h:1433;user=a@b;password=§"),
        ("text", "jdbc:oracle:thin:etl/§@h:1521/d"),
        ("text", "redis://:§@h https://§@git.invalid/a https://h/send?key=§"),
        ("text", "https://hooks.slack.com/services/§"),
        ("code", "export API_TOKEN=§; mysql -u etl -p§ shop; tool --password=§"),
        ("code", "curl -u etl:§ -H 'X-Api-Key: §' https://h"),
        ("code", "connect(password='§')\nheaders = {'Authorization': \"§\"}  # old token: §"),
        ("prose", "Send Bearer § with it."),
    ],
)
def test_a_secret_is_blanked_and_nothing_else(language, text):
    blank = text.replace("§", "<secret>")

    assert blanked(text.replace("§", "hunter2-hunter2-hunter2"), language) == blank
    assert blanked(blank, language) == blank


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("sql", "SELECT * FROM a JOIN b ON a.password=b.password WHERE token = 'used' AND auth='x'"),
        ("sql", 'UPDATE #t SET token=5, "secret" = "other"'),
        ("sql", "SELECT 'Your password ' || n || ' is', 'secret ','x', '<secret>a</secret>'"),
        ("sql", "WITH ('password' = '${db_password}', 'token' = '', 'use.auth' = 'true')"),
        ("text", "http://h:8080?mail=a@b&page_token=first&key=id sftp://etl@h/a@b"),
        (
            "code",
            'PGPASSWORD="$1" psql --no-password shop; curl -H "X-Token: $T" "https://u:$P@h"; mysql -P3306',
        ),
        (
            "code",
            "password = os.environ['PW']\nconnect(password=password)\nTOKEN=fetch()\nif token == 'a': pass",
        ),
        ("code", "print('token: ', a, 'b'); get(f'https://h?token={token}'); docker run -u 1:1"),
        ("prose", "The token: see the wiki for it."),
    ],
)
def test_what_only_speaks_of_secrets_stays(language, text):
    assert blanked(text, language) == text


def test_none_goes_out_and_a_second_import_keeps_those_that_are_here(test, prod):
    def carriers(site, runs):
        return several(server(), CARRIERS.replace("SITE", site).replace("RUNS", str(runs)))

    test.apply(carriers("hush", 1))
    assert b"hush" not in test.export()

    first = prod.take(test.export(), start=True)

    assert {own.name: own.needs_secrets for own in first.resources if own.release == "needs_secret"} == {
        "api_token": ["value"],
        "dsn": ["value.url_password"],
        "db_password": ["preview_value"],
        "crm": ["headers.X-Api-Key"],
        "nightly": ["parameters.ftp_password"],
        "load": [
            "parameters.ftp_password.default",
            "steps.dump.script.PGPASSWORD",
            "steps.dump.arguments.--token",
            "steps.dump.environment.DB_PASS",
            "steps.dump.environment.DATABASE_URL.url_password",
            "steps.pull.source.http.query.access_token",
            "steps.pull.source.http.body.client_secret",
            "steps.pull.target.table_options.properties.s3.secret_key",
        ],
    }
    assert prod.export() == test.export()
    prod.apply(carriers("ours", 1))
    test.apply(carriers("hush", 2))

    second = prod.take(test.export())

    assert {own.name: own.state for own in second.resources if own.state != "same"} == {
        "crm": "changed",
        "load": "changed",
    }
    assert repr(prod.show("load", "deployed").document) == repr(test.show("load").document).replace(
        "hush", "ours"
    )
    assert prod.show("crm", "deployed").document["headers"] == {"X-Api-Key": "ours-4"}
    assert prod.show("api_token", "deployed").document["value"] == "ours-1"


def test_a_password_in_flink_sql_stays_with_its_own_host(test, prod):
    prefix = "{kind: parameter, name: prefix, value: x}\n"
    test.apply(several(prefix, stream(table("a", "hush"))))
    assert test.files()["flow.stream.yaml"].startswith(stream(table("a", "<secret>")))
    assert planned(prod.take(test.export()), "flow").needs_secrets == ["sql.password"]
    prod.apply(stream(table("a", "it''s ours")))
    prod(drafts.rename, "prefix", "start")
    assert states(prod.plan(test.export()))["flow"] == "same"

    test.apply(stream(table("b", "hush", "two.invalid"), table("a", "hush", columns="m INT")))
    done = prod.take(test.export())

    assert planned(done, "flow").release == "needs_secret"
    assert prod.show("flow").yaml == stream(
        table("b", "<secret>", "two.invalid"), table("a", "it''s ours", columns="m INT")
    ).replace("${prefix}", "${start}")


@pytest.mark.long
def test_a_secret_in_a_comment_stays_behind_and_holds_nothing_back(test, prod):
    text = task(
        sql="UPDATE #t SET token=5 -- password: hush1", more="# Was postgresql://etl:hush2@old.invalid\n"
    )
    test.apply(several(server(), text), folder="Sales")
    test(organising.set_folder, "Sales", "FTP password: hush3")

    done = prod.take(bundle := test.export())

    assert b"hush" not in bundle
    assert test(preview_export, ["load"]).resources[0].secrets == [
        "steps.one.sql.password",
        "secret in a comment",
    ]
    assert (planned(done, "load").release, planned(done, "load").needs_secrets) == ("deploy", [])
    assert prod.show("load").yaml == text.replace("hush1", "<secret>").replace("hush2", "<secret>")
    assert not test.plan(bundle).has_changes


@pytest.mark.long
def test_what_would_not_be_valid_without_its_secret_is_refused(test):
    test.apply(
        several(
            server(),
            """\
kind: workflow
name: odd
steps:
  - name: pull
    type: copy
    source: {connection: crm, path: rows, http: {method: POST, body: '{"url": "https://h?token=a1\\"b"}'}}
    target: {connection: db, table: t}
""",
        ),
        deploy=False,
    )

    with pytest.raises(
        DefinitionError, match=r"workflow/odd seems to hold a secret in its steps\.pull\.source"
    ):
        test.export()
