"""Who may do what with channels and deliveries, and what nobody may see."""

import json

import pytest

import headwater
from tests.chat_services import SECRET, TOKEN
from tests.mailbox import MAIL_PASSWORD

TASK = """
kind: workflow
name: task
steps:
  - {name: plain, type: notify, channels: [hook], title: "Done: ${task_name}"}
  - {name: rows, after: [plain], type: notify, channels: [hook], title: Rows, source: {connection: db, table: t}}
  - {name: read, after: [rows], type: assign, source: {connection: db, table: t}, set: {cell: {}}}
  - {name: value, after: [read], type: notify, channels: [hook], title: "It is ${cell}"}
"""


def channel(peer, name="hook", **fields):
    return json.dumps({"kind": "channel", "name": name, **peer.fields, **fields})


@pytest.fixture
def furnished(admin, sqlite, db, hook):
    sqlite.execute("CREATE TABLE t (a text); INSERT INTO t VALUES ('private cell')")
    admin.apply(channel(hook), folder="Channels")
    admin.apply(db(sqlite) + "---" + TASK, folder="Sales")


def test_a_new_user_does_not_get_the_alerts_of_a_deleted_one(admin):
    mail = "{kind: channel, name: mail, type: mail, host: localhost, sender: etl@example.org}"
    step = "{name: tell, type: notify, channels: [mail], users: [Ada], title: Pay}"
    admin("POST /users", name="ada")
    admin.apply(f"{mail}\n---\n{{kind: workflow, name: pay, steps: [{step}]}}")
    admin("DELETE /users/ada")

    assert "the alerts that workflow/pay sent" in admin.refused("POST /users", name="ADA")
    assert admin.names("GET /users") == ["admin"]
    admin("POST /users", name="ada", inherit_alerts=True)


def test_no_reply_and_no_file_has_a_secret_of_a_channel(admin, hook, new_mailbox, home):
    box = new_mailbox("starttls", "password of the mailer")
    admin.apply(channel(box, "mail", to=["ops@example.org"]))
    text = channel(hook)
    admin("POST /apply", definitions=[{"document": json.loads(text), "text": text}], deploy=True)
    admin.apply(channel(hook, description="edited"), deploy=False)

    replies = [admin("POST /definitions/check", definition={"yaml": text})]
    for name in ("hook", "mail"):
        assert admin(f"POST /channels/{name}/test")["passed"]
        replies += [admin(f"GET /resources/{name}"), admin(f"GET /resources/{name}/diff")]
    replies += [admin(f"GET /deliveries/{d['id']}") for d in admin("GET /deliveries")["items"]]
    replies += [admin("GET /audit")]

    assert admin("GET /resources/hook")["secrets"] == ["secret", "url"]
    everything = json.dumps(replies).encode() + b"".join(p.read_bytes() for p in home.glob("headwater.db*"))
    assert [word for word in (TOKEN, SECRET, "password of the mailer") if word.encode() in everything] == []


@pytest.mark.parametrize("change", ["port", "tls"])
def test_a_password_follows_an_edit_neither_to_another_server_nor_out_of_tls(admin, new_mailbox, change):
    box, other = new_mailbox("starttls", MAIL_PASSWORD), new_mailbox("starttls", MAIL_PASSWORD)
    admin.apply(channel(box, "mail", to=["ops@example.org"]))
    shown = admin("GET /resources/mail")
    edited = shown["document"] | (
        {"port": other.fields["port"]} if change == "port" else {"tls": "off", "tls_ca": None}
    )

    admin(
        "PUT /resources/mail/draft", definition={"document": edited}, revision=shown["resource"]["revision"]
    )

    assert admin("POST /channels/mail/test", draft=True)["message"] == 'channel "mail" has no password'
    assert admin.refused("POST /resources/mail/publish", deploy=True).endswith(
        'channel "mail" has no password'
    )
    assert admin("POST /channels/mail/test")["message"] == "the message was taken for ops@example.org"


def test_making_a_channel_takes_the_permission_connect(admin, hook):
    definition = {"yaml": channel(hook)}

    refusal = admin.user("editor", edit="/").refused("POST /resources", definition=definition)
    made = admin.user("dev", "developer")("POST /resources", definition=definition)

    assert refusal == 'forbidden: making a channel takes the permission "connect"'
    assert (made["type"], made["may"]) == ("webhook", ["view", "edit", "run"])


def test_a_run_takes_the_grant_to_run_its_channels(furnished, admin):
    starter = admin.user("starter", run=["/Sales", "db"], view="/Channels")

    assert starter.refused("POST /runs", ref="task").endswith(
        'step plain: you have no grant to run channel "hook"'
    )
    admin.grant("starter", "/Channels", "run")
    assert starter("POST /runs", ref="task")["status"] == "QUEUING"


def test_deliveries_are_seen_with_their_resource_and_their_data_with_its_connection(
    store, furnished, admin, hook
):
    hook.answers += [(204, ""), (204, ""), (400, "")]
    with pytest.raises(headwater.HeadwaterError, match="HTTP 400"):
        headwater.run("task")
    admin("POST /channels/hook/test")
    runner, reader = (
        admin.user("runner", run=["/Sales", "/Channels"]),
        admin.user("reader", view=["/Sales", "db"]),
    )

    first = reader("GET /deliveries", limit=2)
    listed = first["items"] + reader("GET /deliveries", after=first["next"])["items"]
    value, rows, plain = (f"/deliveries/{delivery['id']}" for delivery in listed)

    assert [delivery["title"] for delivery in listed] == ["It is ${cell}", "Rows", "Done: task"]
    assert reader(f"GET {rows}")["body"]["rows"] == [["private cell"]]
    assert reader(f"GET {value}")["body"]["title"] == "It is private cell"
    assert [runner(f"GET {path}")["body"] is None for path in (value, rows, plain)] == [True, True, False]
    filters = [{}, {"channel": "hook"}, {"run": "latest"}, {"status": "FAILED"}]
    assert [len(runner("GET /deliveries", **given)["items"]) for given in filters] == [4, 4, 3, 1]
    assert admin.user("stranger").refused(f"GET {plain}").startswith("not_found")
    assert 'no grant to run workflow "task"' in reader.refused(f"POST {value}/resend")
    assert "takes a grant on each connection" in runner.refused(f"POST {value}/resend")
    admin.grant("runner", "db", "view")
    assert runner(f"POST {value}/resend")["status"] == "SENT"


def test_users_have_mail_addresses_and_set_their_own(admin, mailbox):
    admin.apply(channel(mailbox, "mail"))
    ada = admin.user("ada", "developer")

    assert 'user "ada" has no mail address' in ada("POST /channels/mail/test")["message"]
    assert 'email: "ada" is not a mail address' in ada.refused("PATCH /profile", email="ada")
    assert "is not a mail address" in admin.refused("POST /users", name="bob", email="a@b, c@d")
    assert ada("PATCH /profile", email=" ada@example.org ")["email"] == "ada@example.org"
    assert ada("POST /channels/mail/test")["message"] == "the message was taken for ada@example.org"
    assert admin("PATCH /users/ada", full_name="Ada")["email"] == "ada@example.org"
    assert admin("PATCH /users/ada", email="")["email"] is None
    assert admin.names("GET /users") == ["ada", "admin"]


def test_forms_get_a_schema_for_each_type_and_a_picker_for_channels(admin):
    schemas = admin("GET /schemas")

    assert list(schemas["channels"]) == ["mail", "webhook", "wecom", "dingtalk", "feishu", "slack"]
    assert schemas["channels"]["slack"]["properties"]["url"]["format"] == "password"
    workflow = schemas["kinds"]["workflow"]
    [notify] = [
        step for step in workflow["properties"]["steps"]["items"]["oneOf"] if step.get("title") == "Notify"
    ]
    assert [part["properties"]["channels"]["format"] for part in (notify, workflow["$defs"]["Alert"])] == [
        "channels"
    ] * 2
