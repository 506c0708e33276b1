import base64
import html
import json
from urllib.parse import quote, quote_plus

import pytest

from agent_reach.results.redaction import mask_personal
from support.upstream import Answer

SECRET = 'Zq7/kX+9 "w&mP2vLr8Tn='
FORMS = [
    SECRET,
    quote(SECRET),
    quote_plus(SECRET),
    quote(quote(SECRET, safe="")),
    html.escape(SECRET),
    json.dumps(SECRET)[1:-1],
    *(
        code(b"u" * n + SECRET.encode()).decode()
        for n in range(3)
        for code in (base64.b64encode, base64.urlsafe_b64encode)
    ),
]
ECHOES = {
    "json": Answer({"forms": FORMS, SECRET: 1}),
    "long": Answer({"forms": FORMS * 500}),
    "error": Answer({"forms": FORMS}, 400),
    "text": Answer("\n".join(FORMS).encode(), headers={"Content-Type": "text/plain"}),
    "file": Answer(b"\xff" + "\n".join(FORMS).encode(), headers={"Content-Type": "application/zip"}),
    "redirect": Answer({}, 302, {"Location": f"mailto:{'a' * 165}{quote(SECRET)}"}),
}


@pytest.mark.parametrize("echo", ECHOES)
async def test_an_echoed_secret_is_in_no_envelope_and_no_file(open_api, upstream, tmp_path, echo):
    tool = upstream.write("save", ECHOES[echo], gate="none", execution={"credential": "shop"})
    client = (await open_api(tool, credentials={"shop": {"bearer": SECRET}})).client("mei")
    reply = await client.post("/v1/calls", json={"tool": "save", "args": {}})
    path = f"/v1/calls/{reply.json()['action_id']}"
    seen = [reply.content, *[(await client.get(path + more)).content for more in ("", "/raw", "/artifacts/0")]]
    everything = b"".join([*seen, *(file.read_bytes() for file in (tmp_path / ".reach").glob("reach.db*"))])
    assert b"***" in everything
    assert [form for form in [*FORMS, "mP2vL"] if form.encode() in everything] == []


async def test_logins_in_a_url_and_single_cookies_are_secrets(open_reach, upstream):
    def at(login):
        return {"endpoint": upstream.url.replace("//", f"//{login}@") + "/echo", "credential": "shop"}

    upstream.answer("echo", lambda got: ["p@ss-word-1", "key-as-a-name", "cookie-value", got.headers["Authorization"]])
    reach = await open_reach(
        upstream.tool("one", execution=at("u:p%40ss-word-1")),
        upstream.tool("two", execution=at("key-as-a-name")),
        credentials={"shop": {"headers": {"Cookie": "lang=zh; sid=cookie-value"}}},
    )
    assert (await reach.call("one", {})).output == ["***", "***", "***", "Basic ***"]


def test_logged_text_loses_personal_details():
    assert mask_personal("mei@shop.example 13812345678 password=abc order 87234") == "*** *** password=*** order 87234"
