"""Calls that are huge, deep or failed still give a page that a person can use."""

from support.upstream import Answer


async def call(api, tool, args=None):
    body = {"tool": tool, "args": args, "trace_id": "odd"}
    return (await api.client("bot", "mei").post("/v1/calls", json=body)).json()["action_id"]


async def test_a_huge_call_is_answered_on_its_own_page_and_crowds_out_no_other(open_api, console, upstream):
    api = await open_api(upstream.write("save", args={"type": "object"}))
    huge = await call(api, "save", {"memo": "m" * 600_000 + "end"})
    small = await call(api, "save", {"memo": "short"})
    mei = await console(api.url, "mei")
    inbox = (await mei.open("/console")).text
    trace = (await mei.open("/console/trace", id="odd")).text
    assert f"decide?id={small}" in inbox and f"decide?id={huge}" not in inbox and f"call?id={huge}" in inbox
    assert ">short<" in inbox and ">short<" in trace and len(inbox + trace) < 100_000
    own = (await mei.open("/console/call", id=huge)).text
    assert "m" * 600_000 + "end" in own and f"decide?id={huge}" in own


async def test_deep_or_crowded_arguments_are_whole_and_do_not_swell(open_api, console, upstream):
    api = await open_api(upstream.write("save", args={"type": "object"}))
    deep = [*[0] * 1000, "last"]
    for _ in range(50):
        deep = {"k": deep}
    crowded = {f"a{row}": [0] * 30 for row in range(199)} | {"z": ["last"]}
    mei = await console(api.url, "mei")
    for args in (deep, crowded):
        page = (await mei.open("/console/call", id=await call(api, "save", args))).text
        request = page.partition('aria-label="Arguments"')[2].partition("<form")[0]
        assert "last" in request and len(request) < 80_000


async def test_a_refusal_has_its_size_and_an_unknown_name_is_no_title(open_api, console, upstream):
    api = await open_api(upstream.tool("stock", Answer({"error": "no"}, 404)))
    mei = await console(api.url, "mei")
    assert "Download · 14 Bytes" in (await mei.open("/console/call", id=await call(api, "stock"))).text
    assert "<title>Call ·" in (await mei.open("/console/call", id=await call(api, "\u202eelse"))).text
