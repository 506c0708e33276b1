from support.people import FOR_MEI


async def test_a_near_name_runs_a_read_and_says_so(open_reach, upstream):
    reach = await open_reach(upstream.tool("query_stock", aliases=["stock"]))
    assert (await reach.call("stock")).flags == []
    action = await reach.call("queryStok")
    assert (action.status, action.tool, action.flags) == ("ok", "query_stock", ["guessed_name"])
    assert "query_stock" in action.summary


async def test_a_guessed_write_waits_whatever_its_gate(open_reach, upstream):
    reach = await open_reach(upstream.write("create_order", gate="none"))
    action = await reach.call("create_ordr", **FOR_MEI)
    assert (action.status, upstream.received) == ("pending", [])
    assert (await reach.decide(action.action_id, approve=True, user="mei")).status == "ok"


async def test_a_name_near_two_tools_gets_suggestions(open_reach, upstream):
    reach = await open_reach(upstream.tool("query_order"), upstream.tool("query_orders"))
    action = await reach.call("query_ordes")
    assert action.status == "unknown_tool"
    assert set(action.summary.split("are: ")[1].split(".")[0].split(", ")) == {"query_order", "query_orders"}


async def test_what_the_caller_may_not_call_is_neither_guessed_nor_suggested(open_reach, upstream):
    reach = await open_reach(upstream.tool("query_salary", permission={"required_roles": ["finance"]}))
    action = await reach.call("query_salery", **FOR_MEI)
    assert action.status == "unknown_tool"
    assert "query_salary" not in action.summary


async def test_a_bare_name_is_the_highest_version_and_no_version_is_guessed(open_reach, upstream):
    reach = await open_reach(*(upstream.tool("stock", version=each) for each in ("1.10.0", "1.9.0")))
    assert [(await reach.call(name)).version for name in ("stock", "stock@1.9.0")] == ["1.10.0", "1.9.0"]
    action = await reach.call("stock@1.9.1")
    assert action.status == "unknown_tool"
    assert "stock@1.9.0" in action.summary


async def test_a_name_that_means_something_else_is_only_suggested(open_reach, upstream):
    reach = await open_reach(upstream.tool("get_paid_invoices"), upstream.tool("get_order_state"))
    for asked, near in [("get_unpaid_invoices", "get_paid_invoices"), ("set_order_state", "get_order_state")]:
        action = await reach.call(asked)
        assert (action.status, near in action.summary, upstream.received) == ("unknown_tool", True, [])


async def test_a_name_is_guessed_beside_its_opposite(open_reach, upstream):
    reach = await open_reach(*map(upstream.tool, ["get_paid_bills", "get_unpaid_bills", "get_paid_bill"]))
    meant = [(await reach.call(name)).tool for name in ("getPaidBills", "get_unpiad_bills")]
    assert meant == ["get_paid_bills", "get_unpaid_bills"]
