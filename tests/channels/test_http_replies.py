import gzip
import socket
import threading

import pytest

from support.upstream import HANG_UP, Answer, Upstream

CODES = {
    "success": {"code": "errcode", "ok": [0], "message": "errmsg", "unknown": [-1], "busy": [45009]},
    "errors": {"40001": "Out of stock", "404": "No such order"},
}


@pytest.fixture
def both(open_reach, upstream):
    """The outcomes of a read and of a write that get the same answer."""

    async def call(answer, **keys):
        reach = await open_reach(
            upstream.tool("read", answer, **keys), upstream.write("write", answer, gate="none", **keys)
        )
        return await reach.call("read", {}), await reach.call("write", {})

    return call


@pytest.mark.parametrize(
    ("answer", "statuses", "reads"),
    [
        (Answer({}, 400), ("error", "error"), 1),
        (Answer({}, 429), ("busy", "busy"), 1),
        (Answer({}, 500), ("error", "unknown"), 3),
        (Answer({}, 503), ("error", "error"), 3),
        (Answer(b"", 204), ("ok", "ok"), 1),
        (HANG_UP, ("error", "unknown"), 3),
        (Answer(b'{"a"', headers={"Content-Length": 99, "Connection": "close"}), ("error", "ok"), 3),
        (Answer(b"x", headers={"Content-Length": 33 << 20}), ("error", "ok"), 1),
        (Answer(gzip.compress(bytes(33 << 20), 1), headers={"Content-Encoding": "gzip"}), ("error", "ok"), 1),
    ],
)
async def test_what_an_answer_proves(both, upstream, answer, statuses, reads):
    read, write = await both(answer, execution={"not_applied": [503]})
    assert (read.status, write.status) == statuses
    assert (len(upstream.got("read")), len(upstream.got("write"))) == (reads, 1)
    assert bool(write.warnings) == (statuses == ("error", "ok"))


@pytest.mark.parametrize(
    ("answer", "statuses", "words"),
    [
        ({"errcode": "0"}, ("ok", "ok"), ["errcode"]),
        ({"errcode": 40001, "errmsg": "库存不足"}, ("error", "error"), ["Out of stock", "库存不足"]),
        ({"errcode": 45009}, ("busy", "busy"), ["45009"]),
        ({"errcode": -1}, ("error", "unknown"), ["-1"]),
        ({"other": 1}, ("error", "unknown"), ["errcode"]),
        (Answer({"errmsg": "gone"}, 404), ("error", "error"), ["No such order", "gone"]),
    ],
)
async def test_business_codes_and_the_error_table(both, answer, statuses, words):
    read, write = await both(answer, execution=CODES)
    assert (read.status, write.status) == statuses
    assert all(word in read.summary and word in write.summary for word in words)


async def test_a_write_that_could_not_connect_is_an_error(open_reach, upstream):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{deaf.getsockname()[1]}/"
        reach = await open_reach(upstream.write("save", gate="none", execution={"endpoint": endpoint}))
        action = await reach.call("save", {})
    assert (action.status, action.error["code"]) == ("error", "unreachable")
    assert "Nothing was sent" in action.summary


@pytest.mark.parametrize("method", ["PUT", "DELETE"])
async def test_a_dropped_connection_does_not_repeat_a_write(open_reach, upstream, method):
    reach = await open_reach(upstream.tool("warm"), upstream.write("save", HANG_UP, method=method, gate="none"))
    await reach.call("warm", {})
    assert ((await reach.call("save", {})).status, len(upstream.got("save"))) == ("unknown", 1)


async def test_only_a_read_follows_a_redirect(both, upstream):
    upstream.answer("moved", {"here": True})
    read, write = await both(Answer({}, 307, {"Location": "/moved"}))
    assert (read.output, write.status, len(upstream.got("moved"))) == ({"here": True}, "unknown", 1)


async def test_a_redirect_to_another_origin_is_not_followed(both):
    other = Upstream()
    read, _ = await both(Answer({}, 302, {"Location": f"{other.url}/x"}))
    other.close()
    assert (read.status, other.received) == ("error", [])


async def test_a_circle_of_redirects_ends(both):
    read, _ = await both(Answer({}, 302, {"Location": "/read"}))
    assert (read.status, read.error["code"]) == ("error", "302")


async def test_see_other_is_ok_even_when_the_result_never_comes(open_reach, upstream):
    never = threading.Event()
    upstream.answer("made", {"id": 7}, Answer({}, after=never))
    reach = await open_reach(upstream.write("save", Answer({}, 303, {"Location": "/made"}), gate="none", timeout=2))
    first = await reach.call("save", {})
    second = await reach.call("save", {})
    never.set()
    assert (first.output, second.status, len(second.warnings)) == ({"id": 7}, "ok", 1)


@pytest.mark.parametrize(
    ("body", "media_type", "output"),
    [
        ('{"名": "朱镕基"}'.encode("gbk"), "application/json; charset=GB2312", {"名": "朱镕基"}),
        (b'\xef\xbb\xbf{"n": 123456789012345678901234567890}', "text/html", {"n": 123456789012345678901234567890}),
        (b'{"n": 1}', "application/json; charset=", {"n": 1}),
        (b"007", "text/plain", "007"),
        (b"[not json", None, "[not json"),
    ],
)
async def test_text_is_read_as_it_is_labelled(both, body, media_type, output):
    read, _ = await both(Answer(body, headers={"Content-Type": media_type}))
    assert (read.output, read.warnings) == (output, [])


@pytest.mark.parametrize("body", [b'{"a": ', b"\xff\xfe{", b"[" * 5000 + b"]" * 5000], ids=["cut", "bytes", "deep"])
async def test_an_accepted_write_is_ok_whatever_its_reply(both, body):
    _, write = await both(Answer(body))
    assert write.status == "ok"
    assert "could not be read" in write.summary


async def test_a_reply_of_any_depth_gets_an_envelope(open_api, upstream):
    depths = [200, 201, 500, 940, 990]
    api = await open_api(upstream.write("save", *[Answer(b"[" * n + b"]" * n) for n in depths], gate="none"))
    client = api.client("mei")
    for depth in depths:
        reply = await client.post("/v1/calls", json={"tool": "save", "args": {}})
        stored = (await client.get(f"/v1/calls/{reply.json()['action_id']}")).json()
        assert (stored["status"], bool(stored["warnings"])) == ("ok", depth > 200)


async def test_a_binary_reply_is_an_artifact(open_reach, upstream):
    content = bytes(range(256))
    headers = {
        "Content-Type": "application/pdf",
        "Content-Disposition": "attachment; filename*=UTF-8''..%2F%E5%8D%95.pdf",
    }
    reach = await open_reach(upstream.tool("bill", Answer(content, headers=headers)))
    action = await reach.call("bill", {})
    [file] = action.artifacts
    assert (file["name"], file["media_type"], file["size"], action.output) == ("单.pdf", "application/pdf", 256, None)
    assert file["url"] in action.summary
    assert await reach.artifact(action.action_id) == content
