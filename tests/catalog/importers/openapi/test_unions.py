from email import message_from_bytes

import pytest

from agent_reach import ConfigError
from support.people import FOR_MEI
from support.upstream import schema

CAT = schema(kind={"enum": ["cat"]}, owner="string", lives="integer")
DOG = schema(kind={"enum": ["dog"]}, owner="string", breed="string")
FILE = {"type": "string", "format": "binary"}
OWN = {"bind": {"owner": "{{ user.name }}"}}


def body(value, media="application/json", **keys):
    return {"requestBody": {"required": True, "content": {media: {"schema": value, **keys}}}}


def override(keys):
    return {"overrides": {"op": {"gate": "none", **keys}}}


def parts(sent):
    return message_from_bytes(f"Content-Type: {sent.headers['Content-Type']}\n\n".encode() + sent.body).get_payload()


@pytest.mark.parametrize(
    "value",
    [
        {"oneOf": [CAT, DOG]},
        {"anyOf": [{"oneOf": [CAT, DOG]}, {"type": "array"}, {"type": "null"}]},
        {**schema(owner="string"), "oneOf": [schema(kind="string", lives="integer"), schema(breed="string")]},
        {"type": "object"},
    ],
)
async def test_a_binding_reaches_a_body_of_any_shape_of_object(upstream, imported, value):
    reach = await imported(body(value), path="/{id}", entry=override(OWN))
    action = await reach.call("op", {"id": "1", "kind": "cat", "lives": 9, "Owner": "tao"}, **FOR_MEI)
    assert action.status == "ok", action.summary
    assert upstream.received[0].json == {"kind": "cat", "lives": 9, "owner": "mei"}
    assert "owner" not in str(next(each for each in reach.tools(**FOR_MEI) if each["name"] == "op"))


async def test_a_bound_union_is_still_held_to_one_branch(upstream, imported):
    keys = {"bind": {"kind": "dog"}, "permission": {"scope": "personal", "scope_arg": "owner"}}
    reach = await imported(body({"oneOf": [CAT, DOG]}), entry=override(keys))
    calls = [{"lives": 9}, {"breed": "pug", "owner": "tao"}, {"breed": "pug"}]
    assert [(await reach.call("op", each, **FOR_MEI)).status for each in calls] == ["param_error", "denied", "ok"]
    assert [each.json for each in upstream.received] == [{"breed": "pug", "kind": "dog", "owner": "mei"}]


async def test_a_binding_with_nowhere_to_go_stops_start_up(imported):
    with pytest.raises(ConfigError, match=r'overrides\.op: "owner" would never be sent'):
        await imported(body({"type": "array", "items": CAT}), entry=override(OWN))


async def test_an_unbound_union_is_one_argument(upstream, imported):
    dog = {"kind": "dog", "owner": "a", "breed": "pug"}
    await (await imported(body({"oneOf": [CAT, DOG]}))).call("op", {"body": dog})
    assert upstream.received[0].json == dog


async def test_an_object_or_null_is_an_object(upstream, imported):
    reach = await imported(body({"anyOf": [schema(a="integer"), {"type": "null"}]}), version="3.1.0")
    await reach.call("op", {"a": 1})
    assert upstream.received[0].json == {"a": 1}


@pytest.mark.parametrize(
    "file", [{"anyOf": [FILE, {"type": "null"}]}, {"type": "string", "contentEncoding": "binary"}], ids=str
)
@pytest.mark.parametrize("union", [False, True])
async def test_a_file_is_sent_as_one_however_it_is_declared(upstream, imported, file, union):
    value = schema(f=file)
    args = {"f": "data:image/png;base64,AP8="}
    reach = await imported(body({"oneOf": [value, CAT]} if union else value, "multipart/form-data"))
    await reach.call("op", {"body": args} if union else args)
    (part,) = parts(upstream.received[0])
    assert (part.get_filename(), part.get_payload(decode=True)) == ("upload.png", b"\0\xff")


async def test_a_part_that_is_declared_as_json_is_sent_whole(upstream, imported):
    media = body(schema(ids="array"), "multipart/form-data", encoding={"ids": {"contentType": "application/json"}})
    await (await imported(media)).call("op", {"ids": [1, 2]})
    (part,) = parts(upstream.received[0])
    assert (part.get_content_type(), part.get_payload()) == ("application/json", "[1,2]")
