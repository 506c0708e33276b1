"""JSON-RPC 2.0."""

import pytest

from agent_reach.core.errors import ConfigError
from support.upstream import Answer


def answering(status=200, headers=None, **members):
    return lambda request: Answer({"jsonrpc": "2.0", "id": request.json["id"], **members}, status, headers or {})


def tool(upstream, *answers, **keys):
    upstream.answer("rpc", *answers)
    execution = {"channel": "rpc", "protocol": "jsonrpc", "endpoint": f"{upstream.url}/rpc", "method": "a.b", **keys}
    return {"name": "place", "gate": "none", "execution": execution}


async def test_arguments_go_by_name_and_the_result_is_the_output(upstream, open_reach):
    answer = answering(result={"号": 7}, headers={"Content-Type": "application/json-rpc"})
    reach = await open_reach(tool(upstream, answer, credential="k"), credentials={"k": {"bearer": "a-long-token"}})
    action = await reach.call("place", {"sku": "货"})
    (got,) = upstream.received
    assert action.output == {"号": 7}
    assert got.json == {"jsonrpc": "2.0", "id": action.action_id, "method": "a.b", "params": {"sku": "货"}}
    assert got.headers["Authorization"] == "Bearer a-long-token"


async def test_params_go_by_position_and_a_null_result_is_one(upstream, open_reach):
    reach = await open_reach(tool(upstream, answering(result=None, error=None), params=["{{ args.n }}", "latest"]))
    assert (await reach.call("place", {"n": 2})).status == "ok"
    assert upstream.received[0].json["params"] == [2, "latest"]


NO_STOCK = {"code": -32000, "message": "库存不足"}


@pytest.mark.parametrize(
    ("answer", "status", "said"),
    [
        (answering(error=NO_STOCK), "error", "库存不足"),
        (answering(500, error={**NO_STOCK, "data": {"left": 31}}), "error", "31"),
        (answering(429, error=NO_STOCK), "busy", "库存不足"),
        (answering(id=None, error={"code": -32600, "message": "Invalid Request"}), "error", "-32600"),
        (answering(error={"code": -32603, "message": "Internal error"}), "unknown", "-32603"),
        (answering(id="another", result=1), "unknown", "not a JSON-RPC answer"),
        (Answer({"error": "upstream timed out"}, 504), "unknown", "504"),
        (Answer(b"<html>"), "unknown", "could not be read"),
        (Answer(b"no", 403), "error", "403"),
    ],
)
async def test_only_the_servers_own_refusal_is_an_error(upstream, open_reach, answer, status, said):
    action = await (await open_reach(tool(upstream, answer))).call("place")
    assert (action.status, len(upstream.received)) == (status, 1)
    assert said in action.summary


async def test_codes_are_worded_by_the_tool(upstream, open_reach):
    keys = {"errors": {"-32000": "Order fewer"}, "success": {"code": "rc", "ok": [0]}}
    reach = await open_reach(tool(upstream, answering(error=NO_STOCK), answering(result={"rc": 4}), **keys))
    assert "Order fewer" in (await reach.call("place")).summary
    assert (await reach.call("place")).status == "error"


async def test_a_key_of_the_other_protocol_is_named(upstream, open_reach):
    with pytest.raises(ConfigError, match="descriptor_set: is only for"):
        await open_reach(tool(upstream, descriptor_set="a.pb"))
