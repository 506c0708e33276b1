import base64
from email import message_from_bytes
from urllib.parse import parse_qs

import pytest

from agent_reach.core.errors import ConfigError
from support.people import FOR_MEI
from support.upstream import schema

ANY = {"type": "object"}


async def sent(open_reach, upstream, tool, args, **settings):
    reach = await open_reach({**tool, "gate": "none"}, **settings)
    action = await reach.call(tool["name"], args, **FOR_MEI)
    assert action.status == "ok", action.summary
    return upstream.received[-1]


async def test_an_argument_stays_in_its_path_segment(open_reach, upstream):
    tool = upstream.tool("item", path="/{id}/%7Bother%7D", args=schema(id="string"))
    got = await sent(open_reach, upstream, tool, {"id": "../a?b#c%2F 货{id}"})
    assert got.target == "/item/..%2Fa%3Fb%23c%252F%20%E8%B4%A7%7Bid%7D/%7Bother%7D"


async def test_a_segment_that_would_vanish_is_refused_before_anyone_is_asked(open_reach, upstream):
    reach = await open_reach(upstream.write("item", path="/{id}", args=schema(id="string")))
    for value in ("", ".", ".."):
        assert (await reach.call("item", {"id": value}, **FOR_MEI)).status == "param_error"
    assert not upstream.received


@pytest.mark.parametrize("method", ["GET", "DELETE"])
async def test_other_arguments_go_in_the_query(open_reach, upstream, method):
    tool = upstream.tool("find", method=method, path="?v=1&page={page}", args=schema("", page="integer"), risk="read")
    tool["input_schema"]["additionalProperties"] = True
    got = await sent(open_reach, upstream, tool, {"q": "a&b=c+d", "tags": ["x", "y"], "on": True, "no": None})
    assert (got.query, got.body) == ({"v": ["1"], "q": ["a&b=c+d"], "tags": ["x", "y"], "on": ["true"]}, b"")


async def test_an_argument_cannot_replace_a_parameter_of_the_endpoint(open_reach, upstream):
    reach = await open_reach(upstream.tool("find", path="?tenant=a", args=ANY))
    assert (await reach.call("find", {"tenant": "b"})).status == "param_error"


async def test_templates_are_sent_in_place_of_the_arguments(open_reach, upstream):
    execution = {
        "query": {"by": "{{ user.name }}"},
        "headers": {"X-Count": "{{ args.n }}", "X-Absent": "{{ args.gone }}"},
        "body": {"lines": [{"cents": "{{ mul(args.n, `100`) }}"}], "note": "{{ args.note }}", "x": "{{ args.gone }}"},
    }
    tool = upstream.write("order", args=ANY, execution=execution)
    got = await sent(open_reach, upstream, tool, {"n": 19.99, "note": '{{ user }}"', "unused": 1})
    assert got.json == {"lines": [{"cents": 1999}], "note": '{{ user }}"'}
    assert (got.query, got.headers["X-Count"], got.headers["X-Absent"]) == ({"by": ["mei"]}, "19.99", None)


async def test_a_line_break_cannot_start_another_header(open_reach, upstream):
    reach = await open_reach(upstream.tool("find", args=ANY, execution={"headers": {"X-Note": "{{ args.note }}"}}))
    assert (await reach.call("find", {"note": "a\r\nX-Admin: 1"})).status == "param_error"
    assert not upstream.received


async def test_a_form(open_reach, upstream):
    tool = upstream.write("save", args=ANY, execution={"body_type": "form"})
    got = await sent(open_reach, upstream, tool, {"名": "a&b c", "n": [1, 2]})
    assert got.headers["Content-Type"] == "application/x-www-form-urlencoded"
    assert parse_qs(got.body.decode()) == {"名": ["a&b c"], "n": ["1", "2"]}


async def test_a_multipart_form(open_reach, upstream):
    tool = upstream.write("save", args=ANY, execution={"body_type": "multipart"})
    got = await sent(open_reach, upstream, tool, {"text": "一\r\n--二", 'a"b': {"n": 1}})
    parts = message_from_bytes(f"Content-Type: {got.headers['Content-Type']}\r\n\r\n".encode() + got.body).get_payload()
    fields = {p.get_param("name", header="content-disposition"): p.get_payload(decode=True).decode() for p in parts}
    assert fields == {"text": "一\r\n--二", "a%22b": '{"n":1}'}


@pytest.mark.parametrize(
    ("credential", "header", "value"),
    [
        ({"bearer": "a-long-token\n"}, "Authorization", "Bearer a-long-token"),
        ({"basic": {"username": "u", "password": "p"}}, "Authorization", f"Basic {base64.b64encode(b'u:p').decode()}"),
        ({"headers": {"X-Key": "a-long-token"}, "hosts": ["127.0.0.0/8"]}, "X-Key", "a-long-token"),
    ],
)
async def test_a_credential_wins_over_a_header_of_the_tool(open_reach, upstream, credential, header, value):
    tool = upstream.tool("find", execution={"credential": "shop", "headers": {header.lower(): "other"}})
    got = await sent(open_reach, upstream, tool, {}, credentials={"shop": credential})
    assert got.headers.get_all(header) == [value]


async def test_a_credential_wins_over_an_argument(open_reach, upstream):
    tool = upstream.tool("find", args=ANY, execution={"credential": "shop"})
    got = await sent(
        open_reach, upstream, tool, {"key": "mine"}, credentials={"shop": {"query": {"key": "a+b/c=long"}}}
    )
    assert got.query == {"key": ["a+b/c=long"]}


@pytest.mark.parametrize("host", ["shop.example", "127.0.0.1:1", "https://127.0.0.1", "10.0.0.0/8"])
async def test_a_credential_goes_only_to_its_hosts(open_reach, upstream, host):
    tool = upstream.write("save", gate="none", execution={"credential": "shop"})
    reach = await open_reach(tool, credentials={"shop": {"bearer": "a-long-token", "hosts": [host]}})
    action = await reach.call("save", {})
    assert (action.status, action.error["code"], upstream.received) == ("error", "credential_host", [])


@pytest.mark.parametrize(
    ("execution", "words"),
    [
        ({"endpoint": "http://{host}/a"}, "cannot stand in the host"),
        ({"endpoint": "shop.example/a"}, "must be a URL"),
        ({"credential": "nobody"}, "none named"),
        ({"body": '{"a": "{{ args.a }}"}'}, "nested keys"),
        ({"method": "FETCH"}, "method"),
    ],
)
async def test_a_request_that_cannot_be_made_safely_stops_start_up(open_reach, upstream, execution, words):
    with pytest.raises(ConfigError, match=rf"\(save\): execution: .*{words}"):
        await open_reach(upstream.write("save", execution=execution))


async def test_an_exploded_object_cannot_replace_a_bound_field_of_a_form(open_reach, upstream):
    execution = {"body_type": "form", "parameters": {"more": {"in": "body", "explode": True}}}
    tool = upstream.write("save", args=schema(more="object"), bind={"owner": "me"}, gate="none", execution=execution)
    reach = await open_reach(tool)
    assert (await reach.call("save", {"more": {"owner": "you"}})).status == "param_error"
    await reach.call("save", {"more": {"colour": "red"}})
    assert [sorted(each.body.split(b"&")) for each in upstream.received] == [[b"colour=red", b"owner=me"]]


async def test_lines_of_json_go_as_text(open_reach, upstream):
    execution = {"headers": {"Content-Type": "application/x-ndjson"}, "body": "{{ args.lines }}"}
    reach = await open_reach(upstream.write("bulk", args=schema(lines="string"), gate="none", execution=execution))
    await reach.call("bulk", {"lines": "{}\n{}\n"})
    assert upstream.received[0].body == b"{}\n{}\n"
