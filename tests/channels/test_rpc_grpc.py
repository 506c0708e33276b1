"""Unary gRPC, against a real server."""

import asyncio
from contextlib import ExitStack, closing

import grpc
import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from agent_reach.core.errors import ConfigError
from support.grpc_shop import DESCRIPTOR_SET, Shop, execution
from support.waiting import unused_port


@pytest.fixture
def start_shop():
    with ExitStack() as stack:
        yield lambda **keys: stack.enter_context(closing(Shop(**keys)))


def tool(port, scheme="grpc://", *, keys=None, **more):
    return {"name": "place", "gate": "none", "execution": execution(port, scheme, **more), **(keys or {})}


@pytest.mark.parametrize("scheme", ["grpc://", ""])
async def test_reflection_is_enough_and_the_connection_is_kept(start_shop, open_reach, scheme):
    shop = start_shop()
    reach = await open_reach(tool(shop.port, scheme, credential="k"), credentials={"k": {"bearer": "a-long-token"}})
    order = {"text": "货", "due": "2031-03-04T00:00:00Z"}
    assert (await reach.call("place", order)).output == {**order, "unit_count": 0, "tags": []}
    assert (await reach.call("place", {"unit_count": 2})).output["unit_count"] == 2
    assert len({(each["peer"], each["authorization"]) for each in shop.received}) == 1
    assert shop.received[0]["authorization"] == "Bearer a-long-token"
    assert (await reach.call("place", {"colour": "red"})).status == "param_error"


async def test_many_first_calls_all_find_the_older_reflection(start_shop, open_reach):
    port, names = start_shop().port, [f"place{n}" for n in range(40)]
    reach = await open_reach(
        *(tool(port, keys={"name": name, "risk": "read", "timeout": 60}) for name in names), retry={"max_attempts": 1}
    )
    assert {each.status for each in await asyncio.gather(*map(reach.call, names))} == {"ok"}


async def test_a_descriptor_set_checks_arguments_before_anyone_is_asked(start_shop, open_reach, tmp_path):
    (tmp_path / "shop.pb").write_bytes(DESCRIPTOR_SET)
    port = start_shop(reflects=False).port
    gated = tool(port, descriptor_set="shop.pb", keys={"name": "gated", "gate": "confirm"})
    reach = await open_reach(tool(port, descriptor_set="shop.pb"), gated)
    assert (await reach.call("place", {"tags": ["a"]})).output["tags"] == ["a"]
    assert (await reach.call("gated", {"unit_count": "many"})).status == "param_error"


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"method": "shop.Orders/Plase"}, 'did you mean "Place"'),
        ({"method": "shop.Orders/Watch"}, "only unary"),
        ({"method": "Place"}, "method: must be"),
        ({"endpoint": "grpc://127.0.0.1:1/path"}, "endpoint: must be"),
        ({"descriptor_set": "config.yaml"}, "not a descriptor set"),
    ],
)
async def test_mistakes_stop_start_up(open_reach, tmp_path, keys, said):
    (tmp_path / "shop.pb").write_bytes(DESCRIPTOR_SET)
    with pytest.raises(ConfigError, match=said):
        await open_reach(tool(unused_port(), **{"descriptor_set": "shop.pb", **keys}))


async def test_with_no_reflection_nothing_is_sent(start_shop, open_reach):
    shop = start_shop(reflects=False)
    action = await (await open_reach(tool(shop.port))).call("place")
    assert (action.status, shop.received) == ("error", [])
    assert "descriptor_set" in action.summary


async def test_each_status_says_whether_a_write_may_have_happened(start_shop, open_reach):
    shop = start_shop()
    reach = await open_reach(tool(shop.port), breaker={"failures": 100})
    doubtful = {"CANCELLED", "UNKNOWN", "DEADLINE_EXCEEDED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS"}
    codes = [name for name in grpc.StatusCode.__members__ if name != "OK"]
    for code in codes:
        action = await reach.call("place", {"text": code})
        assert action.status == ("unknown" if code in doubtful else "busy" if "EXHAUSTED" in code else "error"), code
        assert "库存不足" in action.summary
    assert len(shop.received) == len(codes)


async def test_a_reply_that_is_too_large_is_not_a_refusal(start_shop, open_reach):
    action = await (await open_reach(tool(start_shop().port))).call("place", {"text": "huge"})
    assert action.status == "ok"
    assert "32 MiB" in action.summary


async def test_a_server_that_comes_and_goes_is_used_at_once(open_reach):
    port = unused_port()
    reach = await open_reach(tool(port))
    for _ in range(2):
        assert (await reach.call("place")).status == "error"
        with closing(Shop(port=port)):
            assert (await reach.call("place")).status == "ok"
        await asyncio.sleep(0.2)  # for the close to arrive


async def test_one_calls_timeout_does_not_end_another(start_shop, open_reach):
    shop = start_shop()
    reach = await open_reach(tool(shop.port, keys={"timeout": 4}))
    first = asyncio.create_task(reach.call("place", {"text": "hang"}))
    await asyncio.sleep(2)
    second = asyncio.create_task(reach.call("place", {"text": "hang", "unit_count": 2}))
    assert (await first).status == "unknown"
    shop.release.set()
    assert (await second).status == "ok"


async def test_tls_with_a_private_authority_and_a_client_certificate(start_shop, open_reach, tmp_path):
    authority = trustme.CA()
    server, client = authority.issue_cert("127.0.0.1"), authority.issue_cert("gateway.example")
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    client.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    locked = serialization.load_pem_private_key(client.private_key_pem.bytes(), None).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.BestAvailableEncryption(b"sesame")
    )
    (tmp_path / "key.pem").write_bytes(locked)
    pair = server.private_key_pem.bytes(), server.cert_chain_pems[0].bytes()
    shop = start_shop(credentials=grpc.ssl_server_credentials([pair], authority.cert_pem.bytes(), True))
    tls = {"ca": "ca.pem", "cert": "cert.pem", "key": "key.pem", "password": "sesame"}
    stranger = tool(shop.port, "grpcs://", keys={"name": "stranger"})
    reach = await open_reach(tool(shop.port, "grpcs://", credential="k"), stranger, credentials={"k": {"tls": tls}})
    assert (await reach.call("place")).status == "ok"
    assert (await reach.call("stranger")).status == "error"
    assert len(shop.received) == 1


@pytest.mark.parametrize("credential", [{"bearer": "a-token", "hosts": ["shop.example"]}, {"query": {"key": "a-key"}}])
async def test_a_credential_that_cannot_go_sends_nothing(start_shop, open_reach, credential):
    shop = start_shop()
    reach = await open_reach(tool(shop.port, credential="k"), credentials={"k": credential})
    assert ((await reach.call("place")).status, shop.received) == ("error", [])
