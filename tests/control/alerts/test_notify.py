"""The `notify` step, and the commands for its deliveries."""

import json

import pytest

from headwater import DefinitionError
from headwater.control.access import users
from headwater.control.alerts import notifying
from headwater.control.lifecycle import browsing, drafts, releases
from headwater.control.runs import history
from headwater.control.settings import load_settings

ROWS = "source: {connection: db, query: SELECT * FROM late ORDER BY id}"


@pytest.fixture
def late(notes):
    notes.database.execute(
        "CREATE TABLE late (id INTEGER, who TEXT, total REAL);"
        "INSERT INTO late VALUES (1, '=HYPERLINK(\"x\")', -2.5), (2, '<b>李</b>', NULL), (3, 'cy', 1)"
    )


def log_of(office, run):
    return [(line.level, line.message) for line in office.ask(history.run_log, run.run_id).items]


def test_a_result_goes_to_mail_a_webhook_and_a_chat(office, notes, late, mailbox, hook, new_service):
    office.channel("mail", mailbox)
    office.channel("hook", hook)
    office.channel("chat", chat := new_service("feishu"))
    office.ask(users.create_user, "ada", email="ada@example.org")

    run = notes.run(
        f"""
        parameters: {{region: {{default: north}}, owners: {{many: true, default: [ada, ghost]}}}}
        steps:
          - name: tell
            type: notify
            channels: [mail, hook, chat]
            users: ["${{owners}}"]
            title: Late in ${{region}}
            text: From ${{task_name}}, $${{kept}}
            {ROWS}
            max_rows: 2
        """
    )

    assert run.status == "SUCCESS"
    [mail], link = mailbox.mails, f"https://hw.example.org/etl/operations/runs/{run.run_id}"
    assert (mail.to, mail.subject) == (["ada@example.org"], "Late in north")
    assert mail.body() == (
        'Late in north\n\nFrom task, ${kept}\n\nid | who | total\n1 | =HYPERLINK("x") | -2.5\n2 | <b>李</b> | \n'
        f"The first 2 of more than 2 rows.\n\n{link}\n"
    )
    assert "<td>&lt;b&gt;李&lt;/b&gt;</td>" in mail.body("html")
    [attachment] = mail.message.iter_attachments()
    assert (
        attachment.get_content() == '\ufeffid,who,total\r\n1,"\'=HYPERLINK(""x"")",-2.5\r\n2,<b>李</b>,\r\n'
    )
    assert hook.taken[0]["result"] == {
        "columns": ["id", "who", "total"],
        "rows": [
            {"id": 1, "who": '=HYPERLINK("x")', "total": "-2.5"},
            {"id": 2, "who": "<b>李</b>", "total": None},
        ],
        "has_more": True,
    }
    assert chat.taken[0].replace("\u200b", "") == mail.body().rstrip()
    assert [message.split(" ", 2)[2] for level, message in log_of(office, run) if level == "WARNING"] == [
        'to mail misses someone: there is no user "ghost"'
    ]
    assert {d.title for d in office.deliveries(run=run.run_id)} == {"Late in ${region}"}


def step(fields="", channel="hook"):
    return f"steps: [{{name: tell, type: notify, channels: [{channel}], title: Late, {fields}}}]"


@pytest.mark.parametrize(("if_empty", "sent"), [("send", ["Late\n\n0 rows."]), ("skip", [])])
def test_with_no_rows_it_says_so_or_nothing(office, notes, new_service, if_empty, sent):
    office.channel("hook", chat := new_service("wecom"))

    run = notes.run(step(f"source: {{connection: db, table: notes}}, if_empty: {if_empty}"))

    assert (run.status, [text.rpartition("\n\n")[0] for text in chat.taken]) == ("SUCCESS", sent)


def test_a_result_is_bounded_by_its_size_too(office, notes, late, hook, monkeypatch):
    office.channel("hook", hook)

    monkeypatch.setattr(notifying, "MOST_RESULT_BYTES", 40)
    notes.run(step(ROWS))
    monkeypatch.setattr(notifying, "MOST_RESULT_BYTES", 4)

    assert "its first row is larger than" in notes.run(step(ROWS)).error
    assert [(len(body["result"]["rows"]), body["result"]["has_more"]) for body in hook.taken] == [(1, True)]


def test_a_refusal_fails_the_step_and_a_delay_only_warns(office, notes, hook):
    office.channel("hook", hook)
    hook.answers += [(403, ""), (503, "")]

    refused, delayed = notes.run(step()), notes.run(step())

    first, second = (delivery.id[:8] for delivery in office.deliveries())
    assert refused.status == "ERROR"
    assert refused.error.endswith(
        f"step tell: delivery {first} to hook failed: the webhook answered HTTP 403"
    )
    assert delayed.status == "SUCCESS"
    warning = f"delivery {second} to hook waits in the outbox: the webhook answered HTTP 503"
    assert ("WARNING", warning) in log_of(office, delayed)
    office.wait(minutes=5)
    assert (office.drain("hook"), hook.taken[0]["run_id"]) == (1, delayed.run_id)


def test_messages_in_a_loop_wait_their_turn(office, notes, new_service):
    office.channel("chat", chat := new_service("slack"))

    notes.run(
        "steps: [{name: each, type: loop, for_each: [a, b], parallel: 2, "
        "steps: [{name: tell, type: notify, channels: [chat], title: '${item}'}]}]"
    )

    assert (sorted(text[0] for text in chat.taken), len(chat.requests)) == (["a", "b"], 2)


def test_a_parameter_that_names_nobody_sends_to_nobody(office, notes, mailbox):
    office.channel("mail", mailbox, to=["everyone@example.org"])

    run = notes.run("parameters: {owner: {required: false}}\n" + step("users: ['${owner}']", "mail"))

    assert run.error.endswith("there is nobody to send it to: no users or roles are named")
    assert mailbox.mails == []


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (step(channel="hok"), r'notes.yaml:3: step tell: no channel "hok". Did you mean "hook"\?'),
        (
            step("users: [ada]"),
            "step tell: users and roles are reached by mail, so name a channel of type mail",
        ),
        (step("users: [adda]", "mail"), r'step tell: no user "adda". Did you mean "ada"\?'),
        (step("if_empty: skip"), "step tell: if_empty: skip needs a source"),
        (step() + "\ncontrol: {alerts: [{channels: [mail], roles: [ops]}]}", 'notes.yaml:4: no role "ops"'),
    ],
)
def test_publishing_checks_whom_it_is_for(office, notes, mailbox, hook, fields, message):
    office.channel("mail", mailbox)
    office.channel("hook", hook)
    office.ask(users.create_user, "ada")

    with pytest.raises(DefinitionError, match=message):
        notes.apply(f"kind: workflow\nname: task\n{fields}")


def test_a_change_of_control_is_checked_too_and_a_rename_reaches_it(office, notes, hook):
    office.channel("hook", hook)
    notes.apply(f"kind: workflow\nname: task\n{step()}")

    with pytest.raises(DefinitionError, match='no channel "other"'):
        office.ask(releases.set_control, "task", {"alerts": [{"channels": ["other"]}]})
    office.ask(releases.set_control, "task", {"alerts": [{"channels": ["hook"]}]})
    office.ask(drafts.rename, "hook", "other")

    document = office.ask(browsing.show_resource, "task", "deployed").document
    assert document["steps"][0]["channels"] == document["control"]["alerts"][0]["channels"] == ["other"]


def test_a_public_url_must_be_an_address(monkeypatch):
    monkeypatch.setenv("HEADWATER_PUBLIC_URL", "hw.example.org")

    with pytest.raises(DefinitionError, match="HEADWATER_PUBLIC_URL must be an address such as https://"):
        load_settings()


@pytest.mark.long
def test_the_commands_test_list_show_and_send_again(command, file, hook):
    channel = file(
        "hook.yaml", "kind: channel\nname: hook\ntype: webhook\nurl: ${env:URL}\nsecret: ${env:KEY}\n"
    )
    command("apply", channel, URL=hook.url, KEY=hook.fields["secret"])
    hook.answers.append((410, ""))

    tested = command("alerts", "test", "hook")
    [delivery] = json.loads(command("alerts", "--status", "failed", "--json").stdout)["deliveries"]
    again = command("alerts", "resend", short := delivery["id"][:8])

    assert (tested.returncode, tested.stdout) == (1, "failed: the webhook answered HTTP 410\n")
    assert (again.returncode, again.stdout) == (0, f"delivery {short} to hook: SENT\n")
    assert 'is testing the channel "hook"' in command("alerts", "show", short).stdout
    assert "SENT           2  A test from Headwater" in command("alerts").stdout
