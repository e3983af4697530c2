"""Each type of channel, against a real SMTP server or a mock of its service."""

import logging
import socket
import time
from datetime import UTC, datetime

import pytest

from headwater.connectors import reaching
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.channels import sending
from headwater.connectors.channels.model import Message, Receipt, Rows
from headwater.connectors.reaching import Refused, Unavailable
from headwater.errors import Cancelled, DefinitionError
from headwater.spec.definitions import define
from tests.chat_services import CHATS, SECRET, TOKEN
from tests.mailbox import MAIL_PASSWORD, certify

TIME = datetime(2026, 3, 1, 2, 30, tzinfo=UTC)
LINK = "https://hw.example.org/operations/runs/r1"
MAIL = {"type": "mail", "host": "127.0.0.1", "sender": "hw@example.org"}


def send(fields, title="nightly failed", cancellation=None, now=None, **parts):
    channel = define({"kind": "channel", "name": "c", **fields}).resource
    message = Message("d1", TIME, "failure", title, **{"to": ["ada@example.org"], **parts})
    return sending.send(channel, message, now or datetime.now(UTC), cancellation or Cancellation())


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"type": "slak"}, 'unknown channel type "slak". Did you mean "slack"'),
        ({"type": "slack", "url": f"hooks.example.org/{TOKEN}"}, "url must be a whole address"),
        ({"type": "slack", "url": f"https://example.org:{TOKEN}"}, "url must be a whole address"),
        ({"type": "wecom", "secret": TOKEN}, 'unknown field "secret"'),
        (MAIL | {"to": ["a@example.org\nBcc: b@example.org"]}, "is not a mail address"),
        (MAIL | {"host": "smtp.example.org:25"}, "no scheme and no port"),
        (MAIL | {"password": TOKEN}, "a password needs a user"),
        (MAIL | {"tls": "off", "tls_ca": "ca.pem"}, "checks no certificate"),
    ],
)
def test_a_wrong_definition_is_explained_without_its_secret(fields, message):
    with pytest.raises(DefinitionError, match=message) as caught:
        define({"kind": "channel", "name": "c", **fields})

    assert TOKEN not in str(caught.value)


@pytest.mark.parametrize("kind", CHATS)
def test_a_chat_gets_the_title_the_text_the_rows_and_the_link(new_service, kind):
    chat = new_service(kind)

    send(
        chat.fields,
        text="订单 are late",
        link=LINK,
        result=Rows(["id", "note"], [[1, "a\nb"], [2, None]], False),
    )

    assert chat.taken == [f"nightly failed\n\n订单 are late\n\nid | note\n1 | a b\n2 | \n2 rows.\n\n{LINK}"]


@pytest.mark.parametrize(("kind", "limit"), [*zip(CHATS, [2048, 20_000, 20_000, 4000], strict=True)])
def test_a_long_text_is_cut_to_the_limit_and_says_so(new_service, kind, limit):
    chat = new_service(kind)

    send(chat.fields, text="数据😀" * 9000, link=LINK)

    assert chat.taken[0].endswith(f"… (cut to fit)\n\n{LINK}")
    assert limit - 170 < len(chat.taken[0].encode()) <= limit


@pytest.mark.parametrize("kind", CHATS)
def test_what_escaping_adds_counts_against_the_limit(new_service, kind):
    chat = new_service(kind)

    send(chat.fields, "&" * 999, text='"<a\n' * 9000)

    assert chat.taken[0].endswith("… (cut to fit)")


def test_rows_give_way_before_the_text_does(new_service):
    chat = new_service("wecom")

    send(chat.fields, text="see below", result=Rows(["n"], [["数" * 100]] * 50, False))

    assert chat.taken == [
        "nightly failed\n\nsee below\n\nn\n" + ("数" * 100 + "\n") * 6 + "The first 6 of 50 rows."
    ]


@pytest.mark.parametrize("kind", CHATS)
def test_users_text_mentions_nobody(new_service, kind):
    chat = new_service(kind)
    marks = ["@all", "@所有人", "<!channel>", "<@U1>", '<at user_id="all">', "[a](b)", "@here"]

    send(chat.fields, " ".join(marks), text=" ".join(marks), result=Rows(marks, [marks], False))

    assert [mark for mark in marks if mark in chat.taken[0]] == []
    shown = chat.taken[0].replace("\u200b", "").replace("&lt;", "<").replace("&gt;", ">")
    assert [shown.count(mark) for mark in marks] == [4] * len(marks)


@pytest.mark.parametrize(
    ("kind", "wrong", "message"),
    [
        ("wecom", "url", "WeCom answered with error 93000: invalid webhook url"),
        ("dingtalk", "url", "DingTalk answered with error 300001: token is not exist"),
        ("dingtalk", "secret", "DingTalk answered with error 310000: sign not match"),
        ("feishu", "secret", "Feishu answered with error 19021: sign match fail"),
        ("slack", "url", "Slack answered HTTP 404: no_service"),
        ("webhook", "url", "the webhook answered HTTP 404$"),
        ("webhook", "secret", "the webhook answered HTTP 401$"),
    ],
)
def test_a_wrong_address_or_secret_is_refused_for_good(new_service, kind, wrong, message):
    service = new_service(kind)

    with pytest.raises(Refused, match=message):
        send(service.fields | {wrong: service.fields[wrong] + "x"})


@pytest.mark.parametrize(
    ("kind", "answer", "wait"),
    [
        ("wecom", (200, {"errcode": 45009, "errmsg": "api freq out of limit"}), 60),
        ("wecom", (200, {"errcode": -1, "errmsg": "system busy"}), 0),
        ("dingtalk", (200, {"errcode": 130101, "errmsg": "send too fast"}), 600),
        ("dingtalk", (200, {"errcode": 660026, "errmsg": "sending too many messages per minute"}), 60),
        ("dingtalk", (502, "<html>"), 0),
        ("feishu", (200, {"code": 11232, "msg": "frequency limited"}), 60),
        ("feishu", (200, {"code": 9499, "msg": "too many request"}), 60),
        ("slack", (429, "rate_limited", {"Retry-After": 7}), 7),
        ("webhook", (503, "", {"Retry-After": "Sun, 01 Mar 2026 02:32:00 GMT"}), 120),
        ("webhook", (503, "", {"Retry-After": "Sun Mar  1 02:32:00 2026"}), 120),
        ("webhook", (429, "", {"Retry-After": "2.5"}), 2.5),
        ("webhook", (429, "", {"X-Rate-Limit-Remaining": 0, "X-Rate-Limit-Reset": 1772332245}), 45),
        ("webhook", (429, "", {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 1772332245000}), 45),
        ("webhook", (429, "", {"RateLimit-Remaining": 0, "RateLimit-Reset": 9}), 9),
        ("webhook", (503, "", {"RateLimit-Remaining": 4, "RateLimit-Reset": 9}), 0),
        ("webhook", (429, "", {"Retry-After": "soon"}), 60),
        ("webhook", lambda out: None, 0),
    ],
)
def test_a_busy_service_is_left_alone_for_as_long_as_it_asks(new_service, kind, answer, wait):
    service = new_service(kind)
    service.answers.append(answer)

    with pytest.raises(Unavailable) as caught:
        send(service.fields, now=TIME)

    assert caught.value.wait == wait


@pytest.mark.parametrize("kind", CHATS)
def test_a_page_of_some_other_server_is_no_success(new_service, kind):
    chat = new_service(kind)
    chat.answers.append((200, "<html>Welcome</html>"))

    with pytest.raises(Refused, match="check the url"):
        send(chat.fields)


def test_feishu_may_say_in_its_older_words_that_it_has_the_message(new_service):
    chat = new_service("feishu")
    chat.answers.append((200, {"Extra": None, "StatusCode": 0, "StatusMessage": "success"}))

    assert send(chat.fields) == Receipt()


@pytest.mark.parametrize(
    ("name", "greeting"), [("3f2a9c", "[127.0.0.1]"), ("数据.lan", "[127.0.0.1]"), ("hw.example.org",) * 2]
)
def test_a_mail_server_is_greeted_by_a_full_name_or_an_address(mailbox, monkeypatch, name, greeting):
    monkeypatch.setattr(socket, "gethostname", lambda: name)

    send(mailbox.fields)

    assert mailbox.mails[0].greeting == greeting


def test_no_redirect_is_followed(hook, new_service):
    other = new_service("webhook")
    hook.answers.append((307, "", {"Location": other.url}))

    with pytest.raises(Refused, match="HTTP 307, and no redirect is followed"):
        send(hook.fields)

    assert other.requests == []


def without_end(start, piece, pause):
    def write(out):
        out.write(start)
        while True:
            out.write(piece)
            time.sleep(pause)

    return write


def test_a_reply_that_drips_is_broken_off(hook, monkeypatch):
    monkeypatch.setattr(reaching, "EXCHANGE_SECONDS", 0.2)
    hook.answers.append(without_end(b"HTTP/1.1 200 OK\r\nX: ", b"x", 0.02))

    with pytest.raises(Unavailable, match=r"did not answer within 0\.2 seconds"):
        send(hook.fields)


def test_of_a_reply_without_end_only_the_start_is_read(hook):
    hook.answers.append(without_end(b"HTTP/1.1 200 OK\r\n\r\n", b"x" * 10_000, 0))

    assert send(hook.fields) == Receipt()


def test_a_send_can_be_cancelled(hook):
    cancellation = Cancellation()
    hook.answers.append(
        lambda out: (cancellation.cancel(), without_end(b"HTTP/1.1 200 OK\r\nX: ", b"x", 0.02)(out))
    )

    with pytest.raises(Cancelled):
        send(hook.fields, cancellation=cancellation)


def test_no_log_and_no_error_has_a_secret_even_if_the_service_repeats_it(new_service, caplog):
    chat = new_service("dingtalk")
    chat.answers.append((200, {"errcode": 1, "errmsg": f"bad {chat.url}, {TOKEN} or {SECRET}"}))

    with caplog.at_level(logging.DEBUG), pytest.raises(Refused) as caught:
        send(chat.fields)

    assert str(caught.value) == "DingTalk answered with error 1: bad ***, *** or ***"
    assert caplog.text == ""


def test_a_webhook_gets_signed_json(hook):
    send(
        hook.fields, text="<b>", run_id="r1", link=LINK, facts={"tries": 2}, result=Rows(["n"], [[1]], False)
    )

    assert hook.taken == [
        {
            "version": 1,
            "id": "d1",
            "time": "2026-03-01T02:30:00+00:00",
            "occasion": "failure",
            "title": "nightly failed",
            "text": "<b>",
            "run_id": "r1",
            "link": LINK,
            "facts": {"tries": 2},
            "result": {"columns": ["n"], "rows": [{"n": 1}], "has_more": False},
        }
    ]
    assert hook.requests[0]["Headwater-Delivery"] == "d1"


def test_a_webhook_gets_the_rows_that_fit_and_hears_of_the_rest(hook):
    send(hook.fields, result=Rows(["n"], [["x" * 100_000]] * 20, False))

    assert (len(hook.taken[0]["result"]["rows"]), hook.taken[0]["result"]["has_more"]) == (9, True)


def test_the_certificate_of_a_webhook_is_checked(new_service, tmp_path):
    ca, context = certify(tmp_path)
    hook = new_service("webhook", tls=context)

    with pytest.raises(Refused, match=r"certificate verify failed.*Give as tls_ca"):
        send(hook.fields)
    send(hook.fields | {"tls_ca": str(ca)})

    assert len(hook.taken) == 1


@pytest.mark.parametrize("tls", ["starttls", "implicit"])
def test_mail_signs_in_over_tls_and_checks_the_certificate(new_mailbox, tls):
    box = new_mailbox(tls, MAIL_PASSWORD)
    impostor = new_mailbox(tls, MAIL_PASSWORD, certified="127.0.0.2")

    send(box.fields, text="see the log", link=LINK)

    [mail] = box.mails
    assert (mail.to, mail.subject, mail.is_encrypted) == (["ada@example.org"], "nightly failed", True)
    assert mail.body() == f"nightly failed\n\nsee the log\n\n{LINK}\n"
    assert (mail.message["From"], mail.message["Message-ID"]) == (
        "Headwater <hw@example.org>",
        "<d1@example.org>",
    )
    with pytest.raises(Refused, match=r"answered 535 .*Check the user and the password"):
        send(box.fields | {"password": "another one"})
    with pytest.raises(Refused, match=r"certificate verify failed.*Give as tls_ca"):
        send(box.fields | {"tls_ca": None})
    with pytest.raises(Refused, match="a name that its certificate has"):
        send(impostor.fields)


def test_a_server_that_is_down_or_silent_is_tried_again(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        port = own.getsockname()[1]
        mail, hook = (
            MAIL | {"port": port, "tls": "off"},
            {"type": "slack", "url": f"http://127.0.0.1:{port}/{TOKEN}"},
        )

        with pytest.raises(
            Unavailable, match=f"the mail server 127.0.0.1:{port}: Connection refused. Nothing"
        ):
            send(mail)
        with pytest.raises(Unavailable, match=r"^cannot connect to Slack: Connection refused\. Nothing"):
            send(hook)
        own.listen()
        monkeypatch.setattr(reaching, "EXCHANGE_SECONDS", 0.1)
        for tls in ("off", "implicit"):
            with pytest.raises(Unavailable, match="did not answer within"):
                send(mail | {"tls": tls})


def test_mail_signs_in_where_there_is_only_login(new_mailbox):
    box = new_mailbox("starttls", "plain password", auth_exclude_mechanism=["PLAIN"])

    send(box.fields)

    assert len(box.mails) == 1


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"tls": "starttls"}, "does not offer STARTTLS"),
        ({"tls": "implicit"}, "does not speak TLS"),
        ({"user": "mailer", "password": MAIL_PASSWORD}, "no way to sign in .* may want TLS"),
        ({"user": "mailer"}, 'channel "c" has no password'),
        ({"tls": "starttls", "tls_ca": "missing.pem"}, "cannot read tls_ca"),
    ],
)
def test_mail_never_falls_back_to_less_than_was_asked(mailbox, fields, message):
    with pytest.raises(Refused, match=message):
        send(mailbox.fields | fields)

    assert mailbox.mails == []


@pytest.mark.parametrize(
    "title", ["a\r\nBcc: x@example.org", "=?utf-8?q?a=0D=0ABcc:_x@example.org?=", "订单" * 90]
)
def test_a_title_is_only_ever_the_subject(mailbox, title):
    send(mailbox.fields | {"sender_name": "数据\nBcc: y"}, title)

    [mail] = mailbox.mails
    assert (mail.subject, mail.message["Bcc"]) == (title.replace("\r\n", " "), None)
    assert b"\n" not in mail.raw.replace(b"\r\n", b"")


def test_a_mail_server_may_refuse_for_good_or_for_now(new_mailbox):
    box = new_mailbox(data_size_limit=5000)
    box.refusals = {"gone@example.org": "550 no such user", "full@example.org": "452 mailbox full"}

    receipt = send(box.fields, to=["ada@example.org", *box.refusals])

    assert receipt == Receipt(
        {"gone@example.org": "550 no such user"}, {"full@example.org": "452 mailbox full"}
    )
    with pytest.raises(Refused, match=r"took no address: gone@example\.org: 550"):
        send(box.fields, to=["gone@example.org"])
    with pytest.raises(Unavailable, match="452 mailbox full"):
        send(box.fields, to=["full@example.org"])
    with pytest.raises(Refused, match="answered 552"):
        send(box.fields, text="x" * 9000)
