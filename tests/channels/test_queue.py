"""The `message_queue` channel, against each broker."""

import asyncio
import logging
import socket
from base64 import b64encode
from contextlib import closing
from decimal import Decimal
from hashlib import sha512

import pytest

from agent_reach.core.errors import ConfigError
from support.brokers import DEFAULTS, OwnBroker, place
from support.faults import Networked, Relay
from support.mail import certify

PASSWORD = "broker-pass-4417"


def tool(execution, name="publish", **keys):
    return {"name": name, "gate": "none", "execution": {"channel": "message_queue", **execution}, **keys}


@pytest.fixture(params=DEFAULTS)
def there(request):
    with place(request.param) as made:
        yield made


async def test_the_arguments_arrive_as_json_under_the_action_id(open_reach, there):
    reach = await open_reach(tool(there.execution()))
    message = {"sku": "货\r\nPUB x 0", "id": 2**70, "tags": [None, 1.5]}
    action = await reach.call("publish", message)
    assert (action.status, action.output["message_id"]) == ("ok", action.action_id)
    assert there.read(1) == [(action.action_id, message)]


async def test_a_decimal_keeps_every_digit_and_no_argument_is_logged(open_reach, there, caplog):
    amount = Decimal("1234567890.123456789012")
    reach = await open_reach(tool(there.execution()))
    with caplog.at_level(logging.DEBUG):
        await reach.call("publish", {"amount": amount})
    assert str(amount) not in caplog.text
    assert [message for _, message in there.read(1)] == [{"amount": amount}]


async def test_many_calls_share_a_few_connections_and_outlive_them(open_reach, there):
    with closing(Relay(Networked(there.url.port, None), None)) as relay:
        reach = await open_reach(tool(there.execution(relay.port), timeout=60))
        actions = await asyncio.gather(*(reach.call("publish", {"n": n}) for n in range(40)))
        assert len(relay._sockets) <= 2 * 8
        for each in relay._sockets[::2]:
            each.shutdown(socket.SHUT_RDWR)
        actions.append(await reach.call("publish", {"n": 40}))
    assert {action.status for action in actions} == {"ok"}
    assert sorted(message["n"] for _, message in there.read(41)) == list(range(41))


@pytest.mark.parametrize("kind", ["amqp", "nats"])
async def test_a_message_that_nothing_takes_is_an_error(open_reach, kind):
    with place(kind) as there:
        reach = await open_reach(tool(there.execution(target=f"{there.target}-x"), "lost"), tool(there.execution()))
        action = await reach.call("lost", {})
        assert action.status == "error" and "no queue or stream" in action.summary
        assert (await reach.call("publish", {})).status == "ok"


async def test_mqtt_with_no_subscriber_is_ok_and_says_so(open_reach):
    with place("mqtt") as there:
        reach = await open_reach(tool(there.execution(target=f"{there.target}-x"), "lost"), tool(there.execution()))
        unheard = await reach.call("lost", {})
        heard = await reach.call("publish", {})
    assert (unheard.status, heard.status, heard.warnings) == ("ok", "ok", [])
    assert "Nobody is subscribed" in unheard.summary


async def test_an_exchange_routes_by_the_target(open_reach):
    with place("amqp") as there:
        routed = there.execution(exchange="amq.direct", target=f"{there.target}.key")
        reach = await open_reach(tool(routed), tool(there.execution(exchange=there.target), "lost"))
        action = await reach.call("lost", {})
        assert action.status == "error" and "no exchange" in action.summary
        assert (await reach.call("publish", {"n": 1})).status == "ok"
        assert [message for _, message in there.read()] == [{"n": 1}]


@pytest.mark.parametrize(
    ("kind", "limits"),
    [("amqp", {"x-max-length": 1, "x-overflow": "reject-publish"}), ("nats", {"max_msgs": 1, "discard": "new"})],
)
async def test_a_full_queue_is_an_error(open_reach, kind, limits):
    with place(kind, **limits) as there:
        reach = await open_reach(tool(there.execution()))
        assert [(await reach.call("publish", {"n": n})).status for n in range(2)] == ["ok", "error"]


@pytest.mark.parametrize("scheme", DEFAULTS)
async def test_a_broker_that_never_greets_was_sent_nothing(open_reach, scheme):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        reach = await open_reach(
            tool({"url": f"{scheme}://127.0.0.1:{silent.getsockname()[1]}", "target": "t"}, timeout=2)
        )
        assert (await reach.call("publish", {})).status == "error"
        with silent.accept()[0] as left:
            left.settimeout(20)
            while await asyncio.to_thread(left.recv, 4096):  # until the channel hangs up
                pass


async def test_an_older_mqtt_broker_is_spoken_to_in_its_version(open_reach):
    published = []

    async def old_broker(reader, writer):
        async def packet():
            return await reader.readexactly((await reader.readexactly(2))[1])

        with closing(writer):
            understood = (await packet())[6] == 4
            writer.write(b"\x20\x02\x00" + bytes([not understood]))
            if understood:
                published.append(await packet())
                writer.write(b"\x40\x02" + published[0][3:5])

    async with await asyncio.start_server(old_broker, "127.0.0.1", 0) as server:
        reach = await open_reach(tool({"url": f"mqtt://127.0.0.1:{server.sockets[0].getsockname()[1]}", "target": "t"}))
        assert (await reach.call("publish", {"n": 1})).status == "ok"
    assert published[0].endswith(b'{"n":1}')


def guarded(kind, folder):
    """A broker with TLS on which the user `shop` may publish only to `open`."""
    pem = folder / "server.pem"
    config = folder / "broker.conf"

    def redis(port):
        config.write_text(
            f"bind 127.0.0.1\nport 0\ntls-port {port}\ntls-cert-file {pem}\ntls-key-file {pem}\ntls-auth-clients no\n"
            f"dir {folder}\nuser default off\nuser shop on >{PASSWORD} ~open +xadd\n"
        )
        return [config]

    def nats(port):
        config.write_text(
            f'listen: "127.0.0.1:{port}"\ntls {{cert_file: "{pem}", key_file: "{pem}"}}\n'
            f'authorization {{users: [{{user: shop, password: "{PASSWORD}", permissions: {{publish: open}}}}]}}\n'
        )
        return ["-c", config]

    def mqtt(port):
        (folder / "users").write_text(f"shop:{mosquitto_hash(PASSWORD)}\n")
        (folder / "rights").write_text("user shop\ntopic write open\n")
        config.write_text(
            f"user root\nlistener {port} 127.0.0.1\ncertfile {pem}\nkeyfile {pem}\n"
            f"password_file {folder}/users\nacl_file {folder}/rights\n"
        )
        return ["-c", config]

    return OwnBroker(
        *{"rediss": ("redis-server", redis), "tls": ("nats-server", nats), "mqtts": ("mosquitto", mqtt)}[kind]
    )


def mosquitto_hash(password, salt=b"twelve-bytes"):
    return f"$6${b64encode(salt).decode()}${b64encode(sha512(password.encode() + salt).digest()).decode()}"


@pytest.mark.parametrize("scheme", ["rediss", "tls", "mqtts"])
async def test_tls_logins_rights_and_a_restart(open_reach, tmp_path, scheme):
    certify(tmp_path)
    broker = guarded(scheme, tmp_path)
    good = {"url": f"{scheme}://shop:{PASSWORD}@127.0.0.1:{broker.port}", "target": "open", "tls": {"ca": "ca.pem"}}
    reach = await open_reach(
        tool(good),
        tool({**good, "target": "shut"}, "barred"),
        tool({**good, "tls": None}, "doubting"),
        tool({**good, "url": good["url"].replace(PASSWORD, "wrong")}, "stranger"),
    )
    heard = "no queue or stream" if scheme == "tls" else "accepted"
    with broker:
        for name, why in [("barred", "refused the message"), ("doubting", "TLS"), ("stranger", "login")]:
            action = await reach.call(name, {})
            assert action.status == "error" and why in action.summary, action.summary
        assert heard in (await reach.call("publish", {"n": 1})).summary
    with broker:
        assert heard in (await reach.call("publish", {"n": 2})).summary
    assert "could not connect" in (await reach.call("publish", {"n": 3})).summary


async def test_rabbitmq_refuses_a_wrong_login(open_reach):
    with place("amqp") as there:
        reach = await open_reach(tool(there.execution(url=str(there.url.with_password("wrong")))))
        action = await reach.call("publish", {})
    assert action.status == "error" and "login" in action.summary


@pytest.mark.parametrize(
    ("keys", "hint"),
    [
        ({"url": "kafka://127.0.0.1:1"}, "url: must name a host"),
        ({"url": "redis://127.0.0.1:1/0?retry_on_timeout=1"}, "url: takes no query"),
        ({"url": "redis://127.0.0.1:1/orders"}, "number of a database"),
        ({"url": "nats://127.0.0.1:1", "target": "orders.*"}, "no wildcard"),
        ({"url": "mqtt://127.0.0.1:1", "target": "devices/#"}, "target: must be a topic"),
        ({"url": "mqtt://127.0.0.1:1", "exchange": "x"}, "exchange: only"),
        ({"url": "amqp://127.0.0.1:1", "exchange": "订单"}, "exchange: is not a name"),
        ({"url": "amqp://127.0.0.1:1", "tls": {"ca": "ca.pem"}}, "tls: needs a url"),
    ],
)
async def test_a_mistake_stops_start_up(open_reach, keys, hint):
    with pytest.raises(ConfigError, match=hint):
        await open_reach(tool({"target": "orders", **keys}))
