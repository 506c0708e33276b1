from support.people import FOR_MEI


async def test_a_new_approver_finds_the_calls_that_were_already_waiting(upstream, open_reach):
    before = await open_reach(upstream.write("pay", gate="approve"))
    waiting = await before.call("pay", **FOR_MEI)
    assert await before.calls("pending", user="fin") == []
    after = await open_reach(upstream.write("pay", gate="approve", permission={"approver_roles": ["finance"]}))
    assert [each.action_id for each in await after.calls("pending", user="fin")] == [waiting.action_id]
