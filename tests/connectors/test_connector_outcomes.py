import asyncio
import threading

import pytest

from agent_reach import ReachConnector
from support.upstream import HANG_UP, Answer
from support.waiting import soon, unused_port

BY_ARGUMENT = """
    if "url" in args:
        await self.session.post(args["url"])
    how = args.get("how")
    if how == "raise": raise KeyError("state")
    if how == "cancel": raise asyncio.CancelledError
    if how == "exit": os._exit(1)
    if how == "eat": bytearray(2 << 30)
    if how == "hang":
        while True: pass
    if how == "garble":
        os.write(3, b"\\xff" * 64)
    if how == "odd": return Result(summary="done", raw=object())
    if how == "huge": return Result(summary="done", raw="x" * (33 << 20))
    print("noise")
    return Result(how or "ok", "the connector's words", {"user": ctx.user})
"""


async def test_a_write_is_unknown_only_when_it_may_have_happened(sandbox, open_reach, connector, upstream):
    closed = f"http://127.0.0.1:{unused_port()}"
    entry = {**connector(BY_ARGUMENT, idempotent=False, gate="none"), "allowed_domains": [upstream.url, closed]}
    upstream.answer("lost", HANG_UP)
    reach = await open_reach(entry)
    for args, status in [
        ({"how": "raise"}, "error"),
        ({"url": closed}, "error"),
        ({"how": "raise", "url": upstream.url}, "unknown"),
        ({"url": f"{upstream.url}/lost"}, "unknown"),
        ({"how": "error", "url": upstream.url}, "error"),
        ({"how": "param_error"}, "param_error"),
        ({"how": "exit"}, "unknown"),
        ({"how": "odd"}, "ok"),
        ({"how": "huge"}, "ok"),
    ]:
        action = await reach.call("probe", args)
        assert action.status == status, args
        assert bool(action.warnings) == (status == "ok") and "Traceback" not in action.summary
        assert ("the connector's words" in action.summary) == args.get("how", "").endswith("error")
    assert len(upstream.received) == 3


@pytest.mark.parametrize("how", ["raise", "cancel"])
async def test_a_trusted_write_that_raises_is_unknown(open_reach, connector, how):
    reach = await open_reach({**connector(BY_ARGUMENT, idempotent=False, gate="none"), "trusted": True})
    assert (await reach.call("probe", {"how": how})).status == "unknown"


async def test_a_worker_that_fails_harms_no_other_call(sandbox, open_reach, connector, upstream):
    upstream.answer("slow", Answer({}, after=(release := threading.Event())))
    reach = await open_reach({**connector(BY_ARGUMENT, timeout=30), "allowed_domains": [upstream.url]})
    slow = asyncio.create_task(reach.call("probe", {"url": f"{upstream.url}/slow"}, user="mei"))
    await soon(lambda: upstream.received)
    for how, why in [("exit", "process ended"), ("eat", "MemoryError"), ("garble", "not valid")]:
        action = await reach.call("probe", {"how": how})
        assert action.status == "error" and why in action.summary
    release.set()
    assert (await slow).output == {"user": "mei"} and len(upstream.received) == 1


async def test_a_worker_that_hangs_is_replaced(sandbox, open_reach, connector):
    reach = await open_reach(connector(BY_ARGUMENT, timeout=1), retry={"max_attempts": 1})

    async def well():
        return (await reach.call("probe")).status == "ok"

    await soon(well)
    assert (await reach.call("probe", {"how": "hang"})).error["code"] == "timeout"
    await soon(well)


async def test_a_first_call_does_not_spend_its_timeout_on_starting_a_worker(open_reach, connector, tmp_path):
    entry = connector(timeout=1)
    file = tmp_path / "probe/connector.py"
    file.write_text(f"import time; time.sleep(1)\n{file.read_text()}")
    reach = await open_reach(entry, retry={"max_attempts": 1})
    assert (await reach.call("probe")).summary == "fine"


async def test_requests_that_the_connector_gave_up_on_still_count_as_open(open_reach, connector, upstream):
    upstream.answer("slow", Answer({}, after=(release := threading.Event())))
    upstream.answer("next", {})
    body = """
        await asyncio.gather(*(self.session.get(args["slow"], timeout=0.2) for _ in range(16)), return_exceptions=True)
        return Result(raw=(await self.session.post(args["next"], data=bytes(4 << 20))).status)
    """
    reach = await open_reach({**connector(body, timeout=60), "allowed_domains": [upstream.url]})
    call = asyncio.create_task(reach.call("probe", {"slow": f"{upstream.url}/slow", "next": f"{upstream.url}/next"}))
    await soon(lambda: len(upstream.received) >= 16)
    await asyncio.wait([call], timeout=0.5)
    held = len(upstream.received)
    release.set()
    assert (held, (await call).output, len(upstream.received)) == (16, 200, 17)


async def test_a_crowd_is_served_and_each_gets_its_own_answer(open_reach, connector, upstream):
    upstream.answer("a", lambda request: request.query["n"][0])
    body = """
        replies = await asyncio.gather(*(self.session.get(args["url"], params={"n": args["n"]}) for _ in range(20)))
        return Result(raw=sorted({await each.json() for each in replies}))
    """
    reach = await open_reach({**connector(body, timeout=60), "allowed_domains": [upstream.url]})
    actions = await asyncio.gather(*(reach.call("probe", {"url": f"{upstream.url}/a", "n": n}) for n in range(8)))
    assert [each.output for each in actions] == [[str(n)] for n in range(8)]


@pytest.mark.parametrize(("base", "method"), [(object, "execute"), (ReachConnector, "handle")])
async def test_a_blocking_class_has_threads_of_its_own(open_reach, base, method):
    reach = await open_reach()
    go = threading.Event()
    inside = []
    keys = {"name": "block", "description": "Blocks.", "risk": "read", "timeout": 60}
    reach.register(type("Block", (base,), {**keys, method: lambda *_: inside.append(1) or go.wait(60)}))
    blocked = asyncio.gather(*(reach.call("block") for _ in range(70)))
    try:
        await soon(lambda: len(inside) == 64)
        assert await asyncio.to_thread(len, inside) == 64
    finally:
        go.set()
    assert {action.status for action in await blocked} == {"ok"}
