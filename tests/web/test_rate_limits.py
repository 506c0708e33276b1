"""A service that says in its body that it is called too often, through `push` and through `http`."""

import pytest

from support.upstream import Answer

TEAMS = b"Webhook message delivery failed with error: Microsoft Teams endpoint returned HTTP error 429 with ContextId"
OVER_RATE = [
    ({"errcode": 45009, "errmsg": "api freq out of limit"}, 60),
    ({"errcode": 45009, "errmsg": "reach max api daily quota limit"}, None),
    ({"errcode": 45033, "errmsg": "api concurrent out of limit"}, None),
    ({"errcode": "130101"}, 600),
    ({"errcode": 410100, "errmsg": "发送速度太快而限流"}, 600),
    ({"errcode": 660026, "errmsg": "sending too many messages per minute"}, 60),
    ({"code": 11232, "data": {}, "msg": "frequency limited psm[lark.oapi.app_platform_runtime]"}, None),
    ({"code": 9499, "msg": "too many request"}, None),
    (Answer({"code": 99991400, "msg": "request trigger frequency limit"}, 400, {"x-ogw-ratelimit-reset": "52"}), 52),
    (Answer({"code": 40001, "message": "[AUTH]超过当天的发送次数限制[5]，请稍后再试"}, 400), None),
    ({"code": 900, "msg": "用户账号使用受限", "data": None}, None),
    (Answer({"ok": False, "error_code": 429, "description": "Too Many", "parameters": {"retry_after": 8}}, 429), 8),
    (Answer({"message": "You are being rate limited.", "retry_after": 1.5}, 429), 1.5),
    (Answer({"errcode": "M_LIMIT_EXCEEDED", "retry_after_ms": 2000}, 429), 2),
    (Answer({"ok": False, "error": "ratelimited"}, headers={"Retry-After": "30"}), 30),
    (Answer({"message": "You have exceeded a secondary rate limit. Please wait."}, 403), None),
    ({"success": False, "error": "rate_limit"}, None),
    ({"success": False, "message": "操作太快，请稍后再试"}, None),
    (Answer(TEAMS), None),
]
NOT_ABOUT_RATE = [
    ({"code": 9499, "msg": "invalid request"}, "error"),
    ({"code": 900, "msg": "credit limit exceeded"}, "error"),
    ({"success": False, "message": "interest rate limit exceeded"}, "error"),
    ({"success": False, "message": "rate_limit must be a number"}, "error"),
    ({"success": False, "message": "Could not update the rate limit."}, "error"),
    ({"success": False, "message": "调用快钱接口失败"}, "error"),
    ({"success": False, "message": "Order saved, but its receipt failed: too many requests"}, "error"),
    ({"success": False, "message": "Sent 3 of 10: rate limit exceeded"}, "error"),
    ({"success": False, "message": "订单已创建，短信发送过于频繁"}, "error"),
    ({"success": False, "message": "Rate limit exceeded", "data": {"sent": [1, 2]}}, "error"),
    (Answer(b"Posted: " + TEAMS), "ok"),
    ({"errcode": 45002, "errmsg": "content size out of limit"}, "error"),
    (Answer({"errcode": 45009, "errmsg": "api freq out of limit"}, 502), "unknown"),
    ({"errcode": 0, "errmsg": "ok", "note": "too many requests"}, "ok"),
]


@pytest.fixture(params=["push", "http"])
def notify(request, open_reach, upstream):
    async def call(answers, **keys):
        upstream.answer("hook", *answers)
        execution = {"channel": "push", "url": f"json://127.0.0.1:{upstream.server_port}/hook"}
        if request.param == "http":
            execution = {"channel": "http", "method": "POST", "endpoint": f"{upstream.url}/hook"}
        schema = {"type": "object", "properties": {"body": {"type": "string"}}, "required": ["body"]}
        tool = {"name": "notify", "gate": "none", "input_schema": schema, "execution": {**execution, **keys}}
        reach = await open_reach(tool)
        actions = [await reach.call("notify", {"body": f"note {number}"}) for number in range(len(answers))]
        assert len(upstream.received) == len(answers)
        return actions

    return call


async def test_a_bot_over_its_rate_is_busy_and_says_for_how_long(notify):
    actions = await notify([answer for answer, _ in OVER_RATE])
    assert [(each.status, each.retry_after) for each in actions] == [("busy", wait) for _, wait in OVER_RATE]


async def test_another_refusal_is_not_taken_for_a_rate_limit(notify):
    actions = await notify([answer for answer, _ in NOT_ABOUT_RATE])
    assert [each.status for each in actions] == [status for _, status in NOT_ABOUT_RATE]


async def test_a_success_rule_with_no_busy_codes_still_knows_them(notify):
    [action] = await notify([OVER_RATE[0][0]], success={"code": "errcode", "ok": [0]})
    assert (action.status, action.retry_after) == ("busy", 60)


async def test_a_success_rule_does_not_make_half_a_batch_busy(notify):
    half = {"code": 7, "message": "Rate limit exceeded", "data": {"sent": [1, 2]}}
    [action] = await notify([half], success={"code": "code", "ok": [0]})
    assert action.status == "error"


async def test_a_write_that_timed_out_is_unknown_whatever_its_code(open_reach, upstream):
    upstream.answer("pay", {"code": 11232, "message": "调用银行接口超时"})
    execution = {"channel": "http", "method": "POST", "endpoint": f"{upstream.url}/pay"}
    reach = await open_reach({"name": "pay", "gate": "none", "execution": execution})
    assert (await reach.call("pay")).status == "unknown"


async def test_an_api_may_use_a_bots_code_for_something_else(open_reach, upstream):
    reach = await open_reach(upstream.tool("look", {"errcode": 45009, "errmsg": "warehouse not found"}))
    assert (await reach.call("look")).status == "error"
