import pytest

from support.people import FOR_MEI


@pytest.mark.parametrize("name", ["reach_call", "reach-call", "ReachCall", "reach_call@1.0.0"])
async def test_any_spelling_runs_the_tool_that_it_names(upstream, open_reach, name):
    reach = await open_reach(upstream.write("pay", gate="none"))
    action = await reach.call(name, {"tool": "pay", "args": {}}, **FOR_MEI)
    assert (action.tool, action.status, action.flags, len(upstream.received)) == ("pay", "ok", [], 1)


async def test_a_guess_at_the_name_inside_is_still_confirmed(upstream, open_reach):
    reach = await open_reach(upstream.write("pay_bill", gate="none"))
    action = await reach.call("reach-call", {"tool": "PayBill", "args": {}}, **FOR_MEI)
    assert (action.tool, action.status, action.flags) == ("pay_bill", "pending", ["guessed_name"])


@pytest.mark.parametrize(
    ("args", "status"),
    [
        ({}, "param_error"),
        ({"tool": "nothing_like_it"}, "unknown_tool"),
        ({"tool": "ReachCall", "args": {"tool": "pay"}}, "param_error"),
    ],
)
async def test_nobody_is_asked_about_one_that_must_fail(upstream, open_reach, args, status):
    reach = await open_reach(upstream.write("pay", gate="none"))
    assert (await reach.call("reach-call", args, **FOR_MEI)).status == status
    assert not await reach.calls("pending") and not upstream.received
