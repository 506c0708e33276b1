import asyncio
import resource
import socket
import threading
from contextlib import ExitStack
from functools import partial

from support.people import FOR_MEI, token_of, write_config
from support.process import Server
from support.upstream import Answer, schema
from support.waiting import soon, until


def request(line, body=""):
    token = f"Authorization: Bearer {token_of('mei')}"
    return f"{line} HTTP/1.1\r\nHost: x\r\n{token}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


async def test_a_wait_hears_of_another_nodes_change(store, open_reach, upstream):
    tool = upstream.write("pay", args=schema(n="integer"))
    here, there = [await open_reach(tool, store=store) for _ in range(2)]
    ids = [(await here.call("pay", {"n": n}, **FOR_MEI)).action_id for n in range(3)]
    waits = [asyncio.create_task(here.get(each, wait=300)) for each in [ids[0], *ids]]
    await asyncio.sleep(0.3)
    await there.decide(ids[0], approve=True, user="mei")
    await there.decide(ids[1], approve=False, user="mei")
    answers = await asyncio.wait_for(asyncio.gather(*waits[:3]), 30)
    assert [each.status for each in answers] == ["ok", "ok", "rejected"]
    assert not waits[3].done()
    await here.decide(ids[2], approve=False, user="mei")
    assert (await asyncio.wait_for(waits[3], 30)).status == "rejected"


def test_open_waits_are_limited_and_end_when_their_caller_hangs_up(tmp_path, upstream):
    server = Server(write_config(tmp_path, [upstream.write("pay")]))
    server.start(preexec_fn=partial(resource.setrlimit, resource.RLIMIT_NOFILE, (120, 120)))
    try:
        mei = server.client("mei")
        call = f"/v1/calls/{mei.post('/v1/calls', json={'tool': 'pay'}).json()['action_id']}"
        assert mei.get(call).status_code == 200
        with ExitStack() as lines:

            def is_refused_after_more_waits():
                for _ in range(10):
                    line = lines.enter_context(socket.create_connection(("127.0.0.1", server.port)))
                    line.sendall(request(f"GET {call}?wait=300") * 2)
                return mei.get(call).status_code == 429

            assert not is_refused_after_more_waits()
            until(is_refused_after_more_waits)
            assert server.client("tao").get("/v1/calls").status_code == 200
        until(lambda: mei.get(call).status_code == 200)
    finally:
        server.stop()


async def test_an_approved_write_goes_on_when_its_approver_hangs_up(open_api, upstream):
    gate = threading.Event()
    api = await open_api(upstream.write("pay", Answer({}, after=gate)))
    mei = api.client("mei")
    call = f"/v1/calls/{(await mei.post('/v1/calls', json={'tool': 'pay'})).json()['action_id']}"
    with socket.create_connection(("127.0.0.1", mei.base_url.port)) as line:
        line.sendall(request(f"POST {call}/decision", '{"approve": true}'))
        await soon(lambda: upstream.received)
    assert (await mei.get(call, params={"wait": 0.1})).json()["status"] == "running"
    gate.set()
    assert (await mei.get(call, params={"wait": 30})).json()["status"] == "ok"
