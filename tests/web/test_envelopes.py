"""With no `success` rule, a good reply that says that it failed is not `ok`."""

import pytest

from agent_reach.web.envelopes import failure_in
from support.upstream import Answer

REFUSED = "refused"
IN_DOUBT = "in doubt"
DATA = None
CASES = [
    # The reply, then the verdict for a write and for a read.
    ({"success": False, "message": "balance too low"}, REFUSED, REFUSED),
    ({"ok": False, "error": "channel_not_found"}, REFUSED, REFUSED),
    ({"Success": "false", "Msg": "余额不足"}, REFUSED, REFUSED),
    ({"success": 0}, REFUSED, REFUSED),
    ({"success": False, "order_id": "SO1", "message": "no such order"}, REFUSED, REFUSED),
    ({"errcode": 40013, "errmsg": "invalid appid"}, REFUSED, REFUSED),
    ({"errCode": "93000"}, REFUSED, REFUSED),
    ({"error_code": 17, "error_msg": "daily limit", "log_id": 5}, REFUSED, REFUSED),
    ({"code": 404, "message": "no such order", "data": {}, "request_id": "r1"}, REFUSED, REFUSED),
    ({"code": "INSUFFICIENT_FUNDS", "message": "top up first"}, REFUSED, REFUSED),
    ({"code": 1, "msg": "库存不足", "data": []}, REFUSED, REFUSED),
    ({"status": "error", "message": "bad sign"}, REFUSED, REFUSED),
    ({"error": {"code": 7, "message": "denied"}}, REFUSED, REFUSED),
    ({"errors": [{"message": "unknown field"}], "data": None}, REFUSED, REFUSED),
    ({"RefundResult": {"success": False}}, REFUSED, REFUSED),
    ("<xml><return_code><![CDATA[FAIL]]></return_code><return_msg>签名失败</return_msg></xml>", REFUSED, REFUSED),
    ({"code": 500, "message": "balance too low", "data": None}, IN_DOUBT, IN_DOUBT),
    ({"errcode": -1, "errmsg": "系统繁忙"}, IN_DOUBT, IN_DOUBT),
    ({"success": False, "message": "upstream timed out"}, IN_DOUBT, IN_DOUBT),
    ({"code": 7, "message": "see the manual"}, IN_DOUBT, IN_DOUBT),
    ({"id": "T1", "success": False, "error": "assertion"}, REFUSED, DATA),
    ({"name": "nightly", "ok": False}, REFUSED, DATA),
    ({"status": "failed", "error": "disk full"}, REFUSED, DATA),
    ({"id": "JOB1", "status": "failed", "error": "disk full"}, DATA, DATA),
    ({"sid": "SM1", "to": "+1", "error_code": 30003}, DATA, DATA),
    ([{"id": 1, "success": False}], DATA, DATA),
    ({"data": {"success": False}}, REFUSED, DATA),
    ({"errcode": 0, "errmsg": "ok"}, DATA, DATA),
    ({"code": 200, "message": "success"}, DATA, DATA),
    ({"code": "000000", "msg": "请稍候"}, DATA, DATA),
    ({"code": 1, "msg": "操作成功"}, DATA, DATA),
    ({"code": 1000, "msg": "已处理", "success": True}, DATA, DATA),
    ({"code": 7, "message": "queued", "data": {"id": 1}}, DATA, DATA),
    ({"code": "SUMMER", "message": "ten percent off"}, IN_DOUBT, DATA),
    ({"code": "NO_STOCK", "message": "sold out", "data": None}, IN_DOUBT, IN_DOUBT),
    ({"code": 4001, "msg": "只有支付成功的订单才能退款"}, REFUSED, REFUSED),
    ({"code": 400, "message": "amount is None", "data": None, "serverTime": 5, "total": 0}, REFUSED, REFUSED),
    ({"code": 2010, "message": "insufficient balance"}, REFUSED, REFUSED),
    ({"errcode": 20000, "errmsg": "already created"}, REFUSED, REFUSED),
    ({"refund_response": {"code": "40004", "msg": "Business Failed"}, "sign": "a"}, REFUSED, REFUSED),
    ({"refund_response": {"code": "10000", "msg": "Success"}, "sign": "a"}, DATA, DATA),
    ({"return_code": "SUCCESS", "result_code": "FAIL", "appid": "a", "err_code_des": "余额不足"}, REFUSED, REFUSED),
    ({"result": '{"success": false}'}, REFUSED, REFUSED),
    ('<response success="false"/>', REFUSED, REFUSED),
    ("<order><id>7</id><sms><success>false</success></sms></order>", DATA, DATA),
    ({"id": "I1", "error_code": "E17", "message": "paper jam"}, DATA, DATA),
    ({"build": 17, "success": False, "duration": 31, "branch": "main"}, REFUSED, DATA),
    ({"error": None, "result": "fine"}, DATA, DATA),
    ({"error": False, "message": "saved"}, DATA, DATA),
    ({"success": 0, "failed": 0, "skipped": 3}, DATA, DATA),
    ({"errors": 3}, DATA, DATA),
    ("failed", DATA, DATA),
]


@pytest.mark.parametrize(("data", "of_a_write", "of_a_read"), CASES, ids=lambda case: str(case)[:50])
def test_the_guess(data, of_a_write, of_a_read):
    found = [failure_in(data, writes=writes) for writes in (True, False)]
    assert [each and (REFUSED if each.is_refusal else IN_DOUBT) for each in found] == [of_a_write, of_a_read]


@pytest.mark.parametrize(
    ("answer", "status", "advice"),
    [
        ({"success": False, "message": "too low"}, "error", "It did not take effect."),
        ({"success": False, "message": "too low", "refunded": ["A"]}, "error", "may have been done"),
        ({"code": 500, "message": "too low"}, "unknown", "It may have happened."),
        (Answer('{"success": false, "why": "too low", "message": "余额"}'.encode("gbk")), "error", "calling it again"),
    ],
)
async def test_a_refused_refund_is_not_told_as_refunded(open_reach, upstream, answer, status, advice):
    reach = await open_reach(upstream.write("refund", answer, gate="none", result={"summary": "Refunded"}))
    action = await reach.call("refund")
    assert (action.status, len(upstream.received)) == (status, 1)
    assert "too low" in action.summary and advice in action.summary and "Refunded" not in action.summary


def test_a_201_or_a_202_fails_only_if_it_says_so_outright():
    assert failure_in({"code": 7, "message": "in line"}, writes=True, status=202) is None
    assert failure_in({"success": False}, writes=True, status=201)


async def test_the_tools_own_words_for_the_code_are_used(open_reach, upstream):
    execution = {"errors": {"40013": "ask for a new app id"}}
    action = await (await open_reach(upstream.tool("look", {"errcode": 40013}, execution=execution))).call("look")
    assert action.error["code"] == "40013" and "ask for a new app id" in action.summary


async def test_a_declared_rule_wins(open_reach, upstream):
    execution = {"success": {"code": "errcode", "ok": [1001]}}
    reach = await open_reach(upstream.tool("look", {"errcode": 1001, "success": False}, execution=execution))
    assert (await reach.call("look")).status == "ok"


async def test_the_reply_of_a_failed_call_can_still_be_fetched(open_reach, upstream):
    reach = await open_reach(upstream.tool("look", {"ok": False, "error": "no"}))
    fetched = await reach.call("reach_raw", {"action_id": (await reach.call("look")).action_id})
    assert (fetched.status, fetched.output) == ("ok", {"ok": False, "error": "no"})


async def test_a_function_that_passes_a_refusal_on_is_not_ok(open_reach):
    reach = await open_reach()

    @reach.tool(gate="none")
    def refund() -> dict:
        """Refunds."""
        return {"success": False, "message": "too low"}

    assert (await reach.call("refund")).status == "error"
