"""From `post` to the receiver: addresses, leases, retries and rates."""

from datetime import timedelta

import pytest

from headwater.connectors.cancellation import Cancellation
from headwater.control.access import users
from headwater.control.alerts import at_once, by_hand, courier, outbox
from headwater.control.lifecycle import drafts, recycling, releases
from headwater.control.workspace import open_workspace
from headwater.errors import Conflict, StoreFailed
from headwater.spec.control import Recipients
from headwater.store import deliveries
from tests.databases import eventually, on


def states(office, **filters):
    return [(d.status, d.error) for d in office.deliveries(**filters)]


def test_an_alert_goes_once_through_each_channel_to_all_who_are_named(store, office, mailbox, hook):
    office.channel("mail", mailbox, to=["ops@example.org"])
    office.channel("hook", hook)
    office.ask(users.create_user, "ada", roles=["developer"], email="ada@example.org")
    office.ask(users.create_user, "bob", roles=["developer"], email="bob@example.org")
    office.ask(users.create_user, "cy", roles=["developer"])
    office.ask(users.create_user, "left", roles=["developer"], email="left@example.org")
    office.ask(users.change_user, "left", disabled=True)

    office.post(
        {"channels": ["mail", "hook"], "users": ["Ada", "ghost", "left"]},
        {"channels": ["mail"], "roles": ["developer", "viewer", "nobody"]},
        "mail",
        text="a\0b\ud800",
        share=float("nan"),
    )

    assert (office.drain("mail"), office.drain("hook")) == (1, 1)
    assert [mail.to for mail in mailbox.mails] == [["ops@example.org", "ada@example.org", "bob@example.org"]]
    assert [(body["text"], body["facts"], body["link"]) for body in hook.taken] == [
        ("a\ufffdb\ufffd", {"share": None}, "https://hw.example.org/etl/operations/runs/r1")
    ]
    assert states(office) == [("SENT", None)] * 2
    assert office.deliveries()[0].missed == [
        'there is no user "ghost"',
        'user "left" is disabled',
        'role "viewer" has no members',
        'there is no role "nobody"',
        'user "cy" has no mail address',
    ]


def test_a_post_is_undone_with_its_transaction(office, hook):
    office.channel("hook", hook)

    with office.workspace.store.writing() as store:
        notice = outbox.Notice("failure", "title", "", None, None)
        outbox.post(store, notice, [Recipients(channels=["hook"])], office.now)
        store.rollback()

    assert office.deliveries() == []


def test_what_cannot_go_out_is_recorded_with_its_cause_and_can_be_sent_again(store, office, mailbox, hook):
    office.now -= timedelta(seconds=1)
    office.channel("mail", mailbox)
    office.channel("off", hook)
    office.ask(releases.take_offline, "off")
    office.ask(users.create_user, "cy")

    office.post("later", "off", {"channels": ["mail"], "users": ["cy"]})

    assert states(office) == [
        ("FAILED", 'there is no channel "later"'),
        ("FAILED", 'channel "off" is offline'),
        ("FAILED", 'there is nobody to send it to: user "cy" has no mail address'),
    ]
    office.channel("later", hook)
    office.ask(releases.deploy, "off")
    office.ask(users.change_user, "cy", email="cy@example.org")
    for delivery in office.deliveries():
        assert (
            office.ask(by_hand.resend_delivery, delivery.id[:8], cancellation=Cancellation()).status == "SENT"
        )
    assert (len(hook.taken), mailbox.mails[0].to) == (2, ["cy@example.org"])
    with pytest.raises(Conflict, match="is SENT; only a failed one"):
        office.ask(by_hand.resend_delivery, delivery.id, cancellation=Cancellation())


def test_a_waiting_delivery_meets_its_channel_as_it_is_then(office, hook):
    for name in ("old", "off", "gone"):
        office.channel(name, hook)
    office.post("old", "off", "gone")
    held = office.claim("gone")

    office.ask(drafts.rename, "old", "new")
    office.ask(releases.take_offline, "off")
    office.ask(recycling.delete_resources, ["gone"])
    office.drain("new"), office.drain("off"), office.finish(held)

    assert [(d.channel, d.error) for d in office.deliveries()] == [
        ("new", None),
        ("off", 'channel "off" is offline'),
        ("gone", 'channel "gone" was deleted'),
    ]
    assert len(hook.taken) == 1


def test_the_deployed_version_is_used_or_else_the_draft(office, mailbox):
    for to, deploy in (("draft", False), ("deployed", True), ("edited", False)):
        office.channel("mail", mailbox, deploy, to=[f"{to}@example.org"])
        office.post("mail")
        office.drain("mail")

    assert [mail.to[0].partition("@")[0] for mail in mailbox.mails] == ["draft", "deployed", "deployed"]


def test_retries_back_off_and_end_after_a_day(store, office, hook):
    office.channel("hook", hook)
    hook.answers += [(500, "")] * 99
    office.post("hook")

    delays = []
    while office.drain("hook") and (due := office.deliveries()[0].next_attempt_at):
        delays.append((due - office.now).total_seconds())
        office.now = due

    assert delays == [30, 30, 60, 120, 240, 480, 960, 1920, *[3600] * 23]
    assert states(office) == [("FAILED", "given up after a day: the webhook answered HTTP 500")]
    assert len({request["Headwater-Delivery"] for request in hook.requests}) == 1


def test_retry_after_holds_for_the_whole_channel(office, new_service):
    office.channel("hook", hook := new_service("webhook", office.clock))
    hook.answers.append((429, "", {"Retry-After": 500}))
    office.post("hook"), office.post("hook")

    assert office.drain("hook") == 1
    office.wait(seconds=499)
    assert office.drain("hook") == 0
    office.wait(seconds=1)
    assert (office.drain("hook"), len(hook.taken)) == (2, 2)


def test_only_the_addresses_that_were_put_off_get_it_later(office, mailbox):
    mailbox.refusals = {"gone@example.org": "550 no such user", "full@example.org": "452 mailbox full"}
    office.channel("mail", mailbox, to=["ada@example.org", *mailbox.refusals])
    office.post("mail")

    office.drain("mail")
    assert states(office) == [("WAITING", "the mail server put off full@example.org: 452 mailbox full")]
    mailbox.refusals.clear()
    office.wait(seconds=30)
    office.drain("mail")

    assert [mail.to for mail in mailbox.mails] == [["ada@example.org"], ["full@example.org"]]
    assert [(d.status, d.missed) for d in office.deliveries()] == [
        ("SENT", ["gone@example.org: 550 no such user"])
    ]


@pytest.mark.parametrize(
    ("kind", "seconds", "bursts"),
    [
        ("wecom", 30, [20, 0, 2]),
        ("dingtalk", 30, [20, 0, 2]),
        ("feishu", 0.5, [5, 0, 2]),
        ("slack", 0.5, [1, 0, 1]),
    ],
)
def test_a_chat_never_gets_more_than_its_service_allows(office, new_service, kind, seconds, bursts):
    office.channel("chat", chat := new_service(kind, office.clock))
    for _ in range(sum(bursts)):
        office.post("chat")

    for burst in bursts:
        assert office.drain("chat") == burst
        office.wait(seconds=seconds)

    assert len(chat.taken) == sum(bursts)


def test_what_a_lost_process_held_goes_out_when_its_lease_ends(store, office, hook):
    office.channel("hook", hook)
    office.post("hook")
    lost = office.claim("hook")

    office.wait(seconds=119)
    assert office.drain("hook") == 0
    office.wait(seconds=1)
    assert office.drain("hook") == 1
    hook.answers.append((400, ""))
    office.finish(lost)

    assert [(d.status, d.attempts) for d in office.deliveries()] == [("SENT", 2)]


def test_two_couriers_send_each_once_in_order_and_share_the_rate(store, office, new_service):
    office.channel("chat", chat := new_service("dingtalk", office.clock))
    office.channel("hook", hook := new_service("webhook", office.clock))
    titles = [f"alert {n}" for n in range(25)]
    for title in titles:
        office.post("chat", "hook", title=title)

    with open_workspace() as other:
        office.courier(), (second := office.courier(other))
        eventually(lambda: len(states(office, status="SENT")) == 45)
        assert [d.attempts for d in office.deliveries(status="WAITING")] == [0] * 5
        office.wait(seconds=60)
        eventually(lambda: len(states(office, status="SENT")) == 50)
        second.stop(), second.join()

    assert (
        [text.partition("\n")[0] for text in chat.taken] == [body["title"] for body in hook.taken] == titles
    )
    assert len(chat.requests) == 25


def test_a_slow_channel_holds_up_neither_the_others_nor_the_store_nor_a_stop(
    store, office, new_service, monkeypatch
):
    monkeypatch.setattr(courier, "GRACE_SECONDS", 0.05)
    office.channel("slow", slow := new_service("webhook"))
    office.channel("quick", new_service("webhook"))
    slow.open.clear()
    office.post("slow")
    running = office.courier()
    eventually(lambda: slow.requests)

    office.post("quick")
    running.wake()
    eventually(lambda: states(office) == [("SENDING", None), ("SENT", None)])
    running.stop(), running.join()

    assert states(office)[0] == ("WAITING", "the attempt was broken off")


def test_a_courier_outlasts_the_store_and_does_not_send_twice(office, hook, monkeypatch, caplog):
    monkeypatch.setattr(courier, "LOOK_SECONDS", 0.01)
    office.channel("hook", hook)
    hook.open.clear()
    office.post("hook")
    office.courier()
    eventually(lambda: hook.requests)
    refused = []

    def away(name):
        refused.append(name)
        raise StoreFailed("the store is away")

    with monkeypatch.context() as patch:
        patch.setattr(office.workspace.store, "reading", lambda: away("reading"))
        patch.setattr(office.workspace.store, "writing", lambda: away("writing"))
        hook.open.set()
        eventually(lambda: refused.count("reading") > 2 and refused.count("writing") > 2)

    eventually(lambda: states(office) == [("SENT", None)])
    assert len(hook.taken) == 1
    assert set(caplog.messages) == {"alerts are held up: the store is away"}


@on("postgresql", fixture="store")
def test_a_courier_goes_on_after_its_connections_are_cut(store, office, hook):
    office.channel("hook", hook)
    running = office.courier()

    store.execute(
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    )
    office.post("hook")
    running.wake()

    assert eventually(lambda: hook.taken)[0]["title"] == "nightly failed"


def test_a_command_with_no_server_tries_each_of_its_deliveries_once(store, office, new_service):
    office.channel("up", new_service("webhook"))
    office.channel("down", down := new_service("webhook"))
    down.answers.append((503, "", {"Retry-After": 600}))
    office.post("up", "down"), office.post("down")

    assert courier.deliver_now(office.workspace, "another run", office.clock) == []
    tried = courier.deliver_now(office.workspace, "r1", office.clock)

    assert [(d.status, d.attempts) for d in tried] == [("SENT", 1), ("WAITING", 1), ("WAITING", 0)]


def test_a_test_is_recorded_and_never_tried_again(office, hook, monkeypatch):
    monkeypatch.setattr(at_once, "TURN_SECONDS", 50)
    office.channel("hook", hook)
    hook.answers += [(204, ""), (429, "")]

    results = [office.ask(by_hand.check_channel, "hook", cancellation=Cancellation()) for _ in range(3)]

    assert [(tested.passed, tested.message) for tested in results] == [
        (True, "the message was taken"),
        (False, "the webhook answered HTTP 429"),
        (False, "the channel is busy, or at its rate limit; try again later"),
    ]
    assert [(d.occasion, d.status) for d in office.deliveries()] == [
        ("test", "SENT"),
        *[("test", "FAILED")] * 2,
    ]


def test_pruning_takes_only_what_ended_before(store, office, hook):
    office.channel("hook", hook)
    office.post("hook", "missing")
    office.drain("hook")
    office.post("hook")
    office.wait(days=2)
    office.post("missing")

    with office.workspace.store.writing() as connection:
        assert deliveries.prune(connection, office.now - timedelta(days=1)) == 2

    assert [d.status for d in office.deliveries()] == ["WAITING", "FAILED"]


def test_an_alert_is_in_the_language_of_its_channel_and_a_step_s_words_are_left_alone(office, hook):
    office.channel("hook", hook, language="zh-CN")
    office.post("hook", title="nightly load failed", text="step one: timed out after 5m")
    with office.workspace.store.writing() as store:
        notice = outbox.Notice("notify", "nightly load failed", "timed out", None, None)
        outbox.post(store, notice, [Recipients(channels=["hook"])], office.now)

    office.drain("hook")

    assert [(body["title"], body["text"]) for body in hook.taken] == [
        ("nightly load 失败", "步骤 one：运行 5m 后超时"),
        ("nightly load failed", "timed out"),
    ]
