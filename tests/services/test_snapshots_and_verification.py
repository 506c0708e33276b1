from support.people import FOR_MEI
from support.upstream import HANG_UP, Answer, schema

VERIFY = {"tool": "find", "applied": "output.count"}


async def test_snapshots_are_taken_under_the_lock_and_shown_only_to_who_could_read_them(upstream, open_reach):
    lock = {"key": "books"}
    balance = upstream.tool("balance", {"yuan": 1}, {"yuan": 2}, lock=lock, permission={"required_roles": "admin"})
    reach = await open_reach(balance, upstream.write("pay", HANG_UP, snapshot="balance", lock=lock))
    action = await reach.decide((await reach.call("pay", **FOR_MEI)).action_id, approve=True, user="mei")
    assert (action.status, action.snapshots) == ("unknown", None)
    assert (await reach.get(action.action_id, user="ada")).snapshots == {"before": {"yuan": 1}, "after": {"yuan": 2}}


async def test_a_snapshot_that_fails_does_not_stop_the_write(upstream, open_reach):
    order = upstream.tool("order", lambda request: request.query, args=schema(id="string"))
    reach = await open_reach(order, upstream.write("create", {"id": "A"}, gate="none", snapshot="order"))
    assert (await reach.call("create")).snapshots == {"before": None, "after": {"id": ["A"]}}


async def test_verify_is_tried_again_later(upstream, open_reach):
    find = upstream.tool("find", {"count": 0}, Answer({}, 404), {"count": 1})
    reach = await open_reach(find, upstream.write("pay", HANG_UP, gate="none", verify=VERIFY))
    action = await reach.call("pay", **FOR_MEI)
    assert action.status == "unknown"
    verified = await reach.get(action.action_id, wait=30)
    assert (verified.status, verified.output, verified.error, verified.resolution["by"]) == (
        "ok",
        {"count": 1},
        None,
        "verify",
    )
    assert len(upstream.got("pay")) == 1


async def test_verify_is_tried_after_a_restart(upstream, open_reach):
    action = await (await open_reach(upstream.write("pay", HANG_UP, gate="none"))).call("pay")
    later = await open_reach(upstream.tool("find", {"count": 1}), upstream.write("pay", gate="none", verify=VERIFY))
    assert (await later.get(action.action_id, wait=30)).status == "ok"


async def test_what_verify_read_grounds_nothing_for_a_caller_who_cannot_read_it(upstream, open_reach):
    reach = await open_reach(
        upstream.tool("find", {"count": 1, "account": "AC-77"}, permission={"required_roles": "admin"}),
        upstream.write("pay", HANG_UP, gate="none", verify=VERIFY),
        upstream.tool("balance", args=schema(account="string"), grounded="account"),
    )
    for user, status in (("mei", "param_error"), ("ada", "ok")):
        assert (await reach.call("pay", user=user)).status == "ok"
        assert (await reach.call("balance", {"account": "AC-77"}, user=user)).status == status
