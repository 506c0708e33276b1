"""Unary gRPC, against a real server."""

import asyncio
from contextlib import ExitStack, closing
from decimal import Decimal

import grpc
import pytest
import trustme
from cryptography.hazmat.primitives import serialization
from google.protobuf.duration_pb2 import Duration
from google.rpc import error_details_pb2, status_pb2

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
    port = start_shop().port
    names = [f"place{n}" for n in range(40)]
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
        assert action.status == ("unknown" if code in doubtful else "error"), code
        assert ("did not take effect" in action.summary) == (code not in {*doubtful, "ABORTED", "RESOURCE_EXHAUSTED"})
        assert "库存不足" in action.summary
    assert len(shop.received) == len(codes)


@pytest.mark.parametrize(
    ("details", "keys", "status"),
    [
        ("rate limit exceeded", {}, "busy"),
        ("请求过于频繁", {}, "busy"),
        ("disk quota exceeded", {}, "error"),
        ("could not generate it", {}, "error"),
        ("could not generate it", {"not_applied": [8]}, "busy"),
        ("could not generate it", {"keys": {"risk": "read"}}, "busy"),
        ("trying to send message larger than max (9 vs. 4)", {}, "unknown"),
    ],
)
async def test_a_write_is_busy_only_if_it_was_turned_away(start_shop, open_reach, details, keys, status):
    shop = start_shop()
    shop.details = details
    action = await (await open_reach(tool(shop.port, **keys))).call("place", {"text": "RESOURCE_EXHAUSTED"})
    assert (action.status, "may have been done" in action.summary) == (status, status == "error")


def retry_info(seconds):
    status = status_pb2.Status(code=8)
    status.details.add().Pack(error_details_pb2.RetryInfo(retry_delay=Duration(seconds=seconds)))
    return status.SerializeToString()


@pytest.mark.parametrize(
    ("trailer", "said"),
    [
        (("grpc-retry-pushback-ms", "600000"), "in 600 s"),
        (("grpc-status-details-bin", retry_info(600)), "in 600 s"),
        (("retry-after", "600"), "in 600 s"),
        (("grpc-retry-pushback-ms", "-1"), "later"),
        (("grpc-status-details-bin", b"\xff"), "later"),
    ],
)
async def test_the_pause_that_a_server_asks_for_is_passed_on(start_shop, open_reach, trailer, said):
    shop = start_shop()
    shop.details = "quota"
    shop.trailers = [trailer]
    action = await (await open_reach(tool(shop.port))).call("place", {"text": "RESOURCE_EXHAUSTED"})
    assert (action.status, said in action.summary) == ("busy", True), action.summary


async def test_large_metadata_leaves_no_doubt(start_shop, open_reach):
    shop = start_shop()
    shop.trailers = [("policy", "x" * 500_000)]
    reach = await open_reach(tool(shop.port))
    assert [(await reach.call("place", {"text": each})).status for each in ("a", "NOT_FOUND")] == ["ok", "error"]


async def test_no_number_is_rounded_in_silence(start_shop, open_reach):
    shop = start_shop()
    amount = Decimal("1234567890.123456789012")
    reach = await open_reach(tool(shop.port))
    payment = {"total": 0.1, "weight": 0.1, "cents": Decimal("9007199254740993.0"), "tip": "2.5", "extra": [None, []]}
    action = await reach.call("place", {"text": amount, "payment": payment})
    assert (action.output["text"], action.warnings) == (str(amount), [])
    assert action.output["payment"] == {**payment, "cents": "9007199254740993", "tip": 2.5, "order_ids": []}
    for name in ("total", "weight", "cents", "tip", "extra"):
        action = await reach.call("place", {"payment": {name: amount}})
        assert action.status == "param_error" and f"payment.{name}" in action.summary
    for args in ({"payment": {"total": 2**53 + 1}}, {"payment": {"total": str(amount)}}, {"due": amount}):
        assert (await reach.call("place", args)).status == "param_error"
    assert len(shop.received) == 1
    action = await reach.call("place", {"payment": {"weight": 1234567.89}})
    assert action.status == "ok" and "payment.weight as a 32-bit float" in action.summary


DEFAULTS = {"input_schema": {"type": "object", "properties": {"tags": {"default": []}, "text": {"default": None}}}}
RENAMED = {"params": {"payment": {"order_ids": "{{ args.tags }}"}, "text": "{{ args.text }}", "tags": []}}


@pytest.mark.parametrize(
    ("keys", "args", "status"),
    [
        ({}, {"tags": []}, "param_error"),
        ({}, {"payment": {"orderIds": []}}, "param_error"),
        ({"keys": {"risk": "read"}}, {"tags": []}, "param_error"),
        ({}, {"text": None}, "param_error"),
        ({}, {"payment": {"tip": None}}, "param_error"),
        ({}, {"payment": {"extra": None}}, "ok"),
        ({"keys": {"risk": "read"}}, {"text": None}, "ok"),
        ({}, {"payment": {"order_ids": [], "tip": None}, "update_mask": "orderIds,tip"}, "ok"),
        ({}, {"tags": [], "text": "a", "update_mask": "text"}, "param_error"),
        ({"keys": DEFAULTS}, {}, "ok"),
        ({"keys": DEFAULTS, **RENAMED}, {}, "ok"),
        ({"keys": DEFAULTS, **RENAMED}, {"tags": [1]}, "ok"),
        ({"keys": DEFAULTS, **RENAMED}, {"tags": []}, "param_error"),
    ],
)
async def test_what_would_vanish_on_the_wire_is_refused(start_shop, open_reach, keys, args, status):
    shop = start_shop()
    action = await (await open_reach(tool(shop.port, **keys))).call("place", args)
    assert (action.status, len(shop.received)) == (status, status == "ok"), action.summary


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
    server = authority.issue_cert("127.0.0.1")
    client = authority.issue_cert("gateway.example")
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
