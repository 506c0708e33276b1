"""The `email` channel, against a real mail server."""

from decimal import Decimal

import pytest
from aiosmtpd.smtp import AuthResult

from agent_reach.core.errors import ConfigError
from support.mail import certify, mail_server

PASSWORD = "mail/pass-9920"
LOGIN = "shop%40example.com:mail%2Fpass-9920@"
LETTER = {"to": "li@example.com", "subject": "Hello", "body": "Hi"}


def tool(port, start="smtp://", host="127.0.0.1", name="mail", **keys):
    execution = {"channel": "email", "url": f"{start}{host}:{port}", "from": "小店 <shop@example.com>", **keys}
    return {"name": name, "gate": "none", "execution": execution}


def authenticator(seen):
    def check(server, session, envelope, mechanism, given):
        seen.append(given.password.decode())
        return AuthResult(success=(given.login, seen[-1]) == (b"shop@example.com", PASSWORD), handled=False)

    return check


@pytest.fixture
def inbox():
    with mail_server() as made:
        yield made


async def test_chinese_arrives_whole_in_seven_bits(open_reach, inbox):
    reach = await open_reach(tool(inbox.port))
    subject = "您的订单已发货，" * 20
    body = "你好\n.\nMAIL FROM:<x@example.com>\n" + "长" * 2000
    to = '李雷 <li@example.com>，"Han, Mei" <han@例子.example>; li2@example.com'
    action = await reach.call("mail", {"to": to, "subject": subject, "body": body})
    assert action.status == "ok"
    mail = inbox.last()
    envelope = inbox.envelopes[0]
    assert envelope.content.isascii()
    assert envelope.rcpt_tos == ["li@example.com", "han@xn--fsqu00a.example", "li2@example.com"]
    assert [each.display_name for each in mail["To"].addresses] == ["李雷", "Han, Mei", ""]
    assert (mail["Subject"], mail.get_content(), mail["From"]) == (subject, body, "小店 <shop@example.com>")
    assert mail["Message-ID"] == f"<{action.action_id}@example.com>"


async def test_a_decimal_keeps_every_digit(open_reach, inbox):
    amount = Decimal("1234567890.123456789012")
    await (await open_reach(tool(inbox.port))).call("mail", {**LETTER, "subject": amount, "body": {"due": amount}})
    assert (inbox.last()["Subject"], inbox.last().get_content()) == (str(amount), f'{{"due":{amount}}}')


async def test_an_encoded_word_in_the_subject_stays_text(open_reach, inbox):
    subject = "=?utf-8?q?x=0D=0ABcc:_other@example.com?="
    await (await open_reach(tool(inbox.port))).call("mail", {**LETTER, "subject": subject})
    assert (inbox.last()["Subject"], inbox.last()["Bcc"]) == (subject, None)


async def test_bad_arguments_are_refused_before_anyone_is_asked(open_reach, inbox):
    reach = await open_reach({**tool(inbox.port), "gate": "confirm"})
    subjects = ["x\r\nBcc: other@example.com", "x\u2028y", "x" * 901]
    addresses = ["", [], None, 7, "li", "a@example.com\r\nRCPT TO:<b@example.com>", "a@example.com b@example.com"]
    addresses += ["a@example.com <b@example.com>", "a%b.example@example.com", [f"a{n}@example.com" for n in range(101)]]
    for change in [*({"subject": each} for each in subjects), *({"to": each} for each in addresses), {"cc": "a@b.c"}]:
        assert (await reach.call("mail", {**LETTER, **change})).status == "param_error", change


async def test_only_allowed_recipients_are_written_to(open_reach, inbox):
    reach = await open_reach(
        tool(inbox.port, allowed_recipients=["*@example.com", "Boss@example.org"]),
        tool(inbox.port, name="mute", allowed_recipients=[]),
    )
    for to in ["a@example.org", "a@sub.example.com", "a@example.com, b@example.net", '"a@example.com" <b@example.net>']:
        action = await reach.call("mail", {**LETTER, "to": to})
        assert action.status == "param_error" and "may not write" in action.summary
    assert (await reach.call("mute", LETTER)).status == "param_error"
    assert (await reach.call("mail", {**LETTER, "to": ["a@EXAMPLE.com", "boss@example.org"]})).status == "ok"
    assert len(inbox.envelopes) == 1


async def test_the_recipient_can_be_bound(open_reach, inbox):
    reach = await open_reach({**tool(inbox.port), "bind": {"to": "desk@example.com"}})
    assert (await reach.call("mail", LETTER)).status == "ok"
    assert inbox.envelopes[0].rcpt_tos == ["desk@example.com"]


async def test_refusals_are_told_and_the_connection_is_kept(open_reach, inbox):
    reach = await open_reach(tool(inbox.port))
    none = await reach.call("mail", {**LETTER, "to": "nobody@example.com"})
    assert none.status == "error" and "no such user" in none.summary and not inbox.envelopes
    some = await reach.call("mail", {**LETTER, "to": "nobody@example.com, li@example.com"})
    assert some.status == "ok" and "not sent to nobody@example.com" in some.summary
    assert (some.output["accepted"], list(some.output["refused"])) == (["li@example.com"], ["nobody@example.com"])
    inbox.verdict = "554 looks like spam"
    spam = await reach.call("mail", LETTER)
    assert spam.status == "error" and "looks like spam" in spam.summary
    assert len(inbox.peers) == 1


async def test_it_reconnects_after_a_restart(open_reach):
    with mail_server() as first:
        reach = await open_reach(tool(first.port))
        assert (await reach.call("mail", LETTER)).status == "ok"
    with mail_server(first.port) as second:
        assert (await reach.call("mail", {**LETTER, "body": "Again"})).status == "ok"
    assert len(second.envelopes) == 1


@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
async def test_tls_and_login(open_reach, tmp_path, scheme):
    context = certify(tmp_path)
    seen = []
    trust = {"tls": {"ca": "ca.pem"}}
    tls = {"tls_context": context} if scheme == "smtp" else {"ssl_context": context, "auth_require_tls": False}
    with mail_server(authenticator=authenticator(seen), **tls) as inbox:
        reach = await open_reach(
            tool(inbox.port, f"{scheme}://{LOGIN}", **trust),
            tool(inbox.port, f"{scheme}://{LOGIN}", name="doubting"),
            tool(inbox.port, f"{scheme}://shop:wrong@", name="stranger", **trust),
        )
        doubting = await reach.call("doubting", LETTER)
        assert doubting.status == "error" and "TLS" in doubting.summary and not seen
        stranger = await reach.call("stranger", LETTER)
        assert stranger.status == "error" and "login" in stranger.summary
        assert (await reach.call("mail", LETTER)).status == "ok"
        inbox.verdict = f"554 {PASSWORD}"
        assert "***" in (await reach.call("mail", {**LETTER, "body": "Again"})).summary


async def test_a_password_goes_in_clear_only_to_loopback(open_reach):
    seen = []
    with mail_server(authenticator=authenticator(seen), auth_require_tls=False) as inbox:
        # The resolver reads 127.1 as loopback, while to the channel it is a name like any other.
        far = tool(inbox.port, f"smtp://{LOGIN}", "127.1", "far")
        reach = await open_reach(tool(inbox.port, f"smtp://{LOGIN}"), far)
        action = await reach.call("far", LETTER)
        assert action.status == "error" and "password was not sent" in action.summary and not seen
        assert (await reach.call("mail", LETTER)).status == "ok"


@pytest.mark.parametrize(
    "keys", [{"from": "shop"}, {"allowed_recipients": ["example.com"]}, {"url": "imap://127.0.0.1"}]
)
async def test_a_mistake_names_its_key(open_reach, keys):
    with pytest.raises(ConfigError, match=f"execution: {next(iter(keys))}.*must"):
        await open_reach(tool(1, **keys))


async def test_a_tool_registered_over_http_names_no_file(open_api, tmp_path):
    certify(tmp_path)
    admin = (await open_api()).client("ada")
    refused = await admin.put("/v1/tools/mail", json=tool(1, tls={"ca": "ca.pem"}))
    assert refused.is_client_error and "gateway's files" in refused.text
    assert (await admin.put("/v1/tools/mail", json=tool(1))).is_success
