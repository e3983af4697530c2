from starlette.testclient import TestClient

from headwater.server.openapi import described
from headwater.server.speaking import MESSAGES
from tests.serving import Caller


def speaking(admin, languages):
    return Caller(TestClient(admin.http.app, headers={"Accept-Language": languages}), admin.token)


def test_refusals_and_problems_are_in_the_language_that_is_asked_for(admin):
    for languages, message in {
        "fr, zh;q=0.8, en;q=0.5": "没有工作流“nightly”",
        "zh-HK": "沒有工作流程「nightly」",
        "en-GB, zh-CN": 'no workflow "nightly"',
    }.items():
        assert message in speaking(admin, languages).refused("GET /resources/workflow:nightly")

    chinese = speaking(admin, "zh-CN")
    yaml = "{kind: connection, name: db, type: sftp, user: ada, description: timed out}"
    checked = chinese("POST /definitions/check", definition={"yaml": yaml})
    assert [problem["message"] for problem in checked["problems"]] == ["缺少“host”"]
    chinese.apply(yaml.replace("user", "host: example.org, user"))
    assert chinese("GET /resources/db")["resource"]["description"] == "timed out"


def test_each_field_that_is_translated_is_one_of_a_reply(app):
    schemas = described(app)["components"]["schemas"]
    for name, fields in MESSAGES.items():
        assert schemas[name]["properties"].keys() >= set(fields), name


def test_the_message_of_a_version_stays_its_authors(admin):
    chinese = speaking(admin, "zh-CN")
    chinese(
        "POST /resources", definition={"yaml": "{kind: connection, name: db, type: sftp, host: h, user: ada}"}
    )
    chinese("POST /resources/db/publish", message="timed out, the query is empty.")

    details = [entry["detail"] for entry in chinese("GET /audit")["items"] if entry["action"] == "publish"]

    assert details == ["版本 1: timed out, the query is empty."]
