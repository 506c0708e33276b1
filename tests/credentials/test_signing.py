import base64
import hmac

import pytest

from agent_reach.core.errors import ConfigError
from support.upstream import Answer, schema

SECRET = "signing-secret"
USES = {"credential": "shop"}
IN_HEADERS = {
    "secret": SECRET,
    "message": "{{ method }}\n{{ path }}\n{{ query }}\n{{ timestamp }}\n{{ nonce }}\n{{ body }}",
    "send": {"headers": {"X-Sign": "{{ signature }}", "X-Time": "{{ timestamp }}", "X-Nonce": "{{ nonce }}"}},
}


@pytest.mark.parametrize(
    ("method", "body_type"), [("GET", "json"), ("POST", "json"), ("POST", "form"), ("POST", "multipart")]
)
async def test_the_signature_covers_the_bytes_that_arrive(upstream, open_reach, method, body_type):
    args = schema(id="string", note="string")
    execution = {**USES, "body_type": body_type}
    tool = upstream.tool("item", [SECRET], method=method, path="/{id}", args=args, execution=execution, gate="none")
    reach = await open_reach(tool, credentials={"shop": {"hmac": IN_HEADERS, "query": {"app": "app one/1"}}})
    assert (await reach.call("item", {"id": "甲 /1", "note": "a+b & {{ nonce }} 好"})).output == ["***"]
    (got,) = upstream.got("item")
    lines = [method, *got.target.split("?"), got.headers["X-Time"], got.headers["X-Nonce"], ""]
    assert got.headers["X-Sign"] == hmac.digest(SECRET.encode(), "\n".join(lines).encode() + got.body, "sha256").hex()


async def test_a_retry_and_a_redirect_are_signed_afresh(upstream, open_reach):
    send = {"query": {"sign": "{{ signature }}", "n": "{{ nonce }}"}}
    signing = {"secret": SECRET, "algorithm": "HMAC-SHA1", "encoding": "base64", "send": send}
    moved = Answer({}, 302, {"Location": "/item/new?a=1&sign=old"})
    tool = upstream.tool("item", Answer({}, 503), moved, {}, execution=USES)
    reach = await open_reach(tool, credentials={"shop": {"hmac": {**signing, "message": "{{path}}{{query}}{{nonce}}"}}})
    assert (await reach.call("item")).status == "ok"
    assert len({got.query["n"][0] for got in upstream.got("item")}) == 3
    for got, signed in zip(upstream.got("item"), ["/item", "/item", "/item/newa=1"], strict=True):
        digest = hmac.digest(SECRET.encode(), (signed + got.query["n"][0]).encode(), "sha1")
        assert got.query["sign"] == [base64.b64encode(digest).decode()]


async def test_an_argument_cannot_add_a_header(upstream, open_reach):
    signing = {**IN_HEADERS, "send": {"headers": {"X-Sign": "{{ args.note }} {{ signature }}"}}}
    tool = upstream.write("pay", args=schema(note="string"), execution=USES, gate="none")
    reach = await open_reach(tool, credentials={"shop": {"hmac": signing}})
    assert ((await reach.call("pay", {"note": "a\r\nX-More: 1"})).status, upstream.received) == ("error", [])


@pytest.mark.parametrize(
    ("keys", "said"), [({"algorithm": "crc32"}, "must be one of"), ({"message": "{{ boddy }}"}, 'did you mean "body"')]
)
async def test_a_mistake_stops_start_up(open_reach, keys, said):
    with pytest.raises(ConfigError, match=f"credentials.shop.hmac.*{said}"):
        await open_reach(credentials={"shop": {"hmac": {**IN_HEADERS, **keys}}})
