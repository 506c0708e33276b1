from email import message_from_bytes

import pytest

from support.upstream import schema

LIST = ["a,b", "c"]
PAIR = {"x": 1, "y": "甲"}
JIA = "%E7%94%B2"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
BINARY = {"type": "string", "format": "binary"}
PNG = "data:image/png;base64,AP8="


def body(value, media="application/json", required=True, **keys):
    return {"requestBody": {"required": required, "content": {media: {"schema": value, **keys}}}}


@pytest.mark.parametrize(
    ("place", "keys", "value", "target"),
    [
        ("path", {}, LIST, "/api/a%2Cb,c"),
        ("path", {"explode": True}, PAIR, f"/api/x=1,y={JIA}"),
        ("path", {"style": "label", "explode": True}, LIST, "/api/.a%2Cb.c"),
        ("path", {"style": "matrix"}, 5, "/api/;v=5"),
        ("path", {"style": "matrix", "explode": True}, LIST, "/api/;v=a%2Cb;v=c"),
        ("query", {}, LIST, "/api?v=a%2Cb&v=c"),
        ("query", {}, PAIR, f"/api?x=1&y={JIA}"),
        ("query", {"explode": False}, PAIR, f"/api?v=x,1,y,{JIA}"),
        ("query", {"style": "spaceDelimited"}, ["a", "b"], "/api?v=a%20b"),
        ("query", {"style": "deepObject"}, {"x": {"y": True}}, "/api?v%5Bx%5D%5By%5D=true"),
        ("query", {"content": {"application/json": {"schema": {}}}}, [1], "/api?v=%5B1%5D"),
    ],
)
async def test_a_parameter_is_spelled_in_its_style(upstream, imported, place, keys, value, target):
    parameter = {"name": "v", "in": place, "schema": {}, **keys}
    reach = await imported({"parameters": [parameter]}, method="get", path="/{v}" * (place == "path"))
    await reach.call("op", {"v": value})
    assert [each.target for each in upstream.received] == [target]


async def test_clashing_names_each_reach_their_place(upstream, imported):
    parameters = [
        {"name": "id", "in": place, "schema": {"type": "string"}} for place in ("query", "header", "cookie", "path")
    ]
    reach = await imported({"parameters": parameters, **body(schema(id="integer"))}, method="put", path="/{id}")
    await reach.call("op", {"id": "p", "query_id": "q", "header_id": "h", "cookie_id": "c; d=e", "body_id": "5"})
    (sent,) = upstream.received
    assert (sent.target, sent.headers["id"], sent.headers["Cookie"], sent.json) == (
        "/api/p?id=q",
        "h",
        "id=c%3B%20d%3De",
        {"id": 5},
    )
    assert (await reach.call("op", {"id": "p", "body_id": 1, "header_id": "a\r\nb: c"})).status == "param_error"


async def test_a_body_inherits_and_leaves_out_what_is_not_the_callers(upstream, imported):
    base = {**schema(id={"type": "integer", "readOnly": True}, name="string"), "additionalProperties": False}
    more = schema(
        "id",
        size={"type": "integer", "default": 1, "minimum": 0, "exclusiveMinimum": True},
        parent={"allOf": [{"$ref": "#/c/Pet"}], "nullable": True},
    )
    reach = await imported(body({"$ref": "#/c/Pet"}), c={"Base": base, "Pet": {"allOf": [{"$ref": "#/c/Base"}, more]}})
    pet = {"name": "a", "parent": {"name": "b", "parent": None}}
    statuses = [(await reach.call("op", each)).status for each in (pet, {**pet, "id": 1}, {**pet, "size": 0}, {})]
    assert statuses == ["ok", "param_error", "param_error", "param_error"] and upstream.received[0].json == pet


async def test_an_optional_body_is_sent_whole_or_not_at_all(upstream, imported):
    reach = await imported(
        body(schema("a", a="string", b="string"), "application/merge-patch+json", required=False), method="delete"
    )
    assert [(await reach.call("op", each)).status for each in ({}, {"b": "1"}, {"a": "1"})] == [
        "ok",
        "param_error",
        "ok",
    ]
    assert [each.body for each in upstream.received] == [b"", b'{"a":"1"}']
    assert upstream.received[1].headers["Content-Type"] == "application/merge-patch+json"


@pytest.mark.parametrize(
    ("media", "given", "sent"),
    [("text/xml", "<a>甲</a>", "<a>甲</a>".encode()), ("image/png", "data:image/png;base64,AP8=", b"\0\xff")],
)
async def test_any_other_body_is_one_argument(upstream, imported, media, given, sent):
    await (await imported(body({}, media))).call("op", {"body": given})
    assert (upstream.received[0].body, upstream.received[0].headers["Content-Type"]) == (sent, media)


async def test_swagger_forms_files_and_collections(upstream, imported):
    words = {"type": "array", "items": {"type": "string"}}
    parameters = [
        {"name": "q", "in": "query", **words},
        {"name": "tags", "in": "formData", "collectionFormat": "pipes", **words},
        {"name": "f", "in": "formData", "type": "file"},
    ]
    await (await imported({"parameters": parameters}, version="2.0")).call(
        "op", {"q": "a,b", "tags": ["x", "y"], "f": "你好"}
    )
    (sent,) = upstream.received
    parts = message_from_bytes(f"Content-Type: {sent.headers['Content-Type']}\n\n".encode() + sent.body).get_payload()
    assert sent.target == "/api?q=a,b"
    assert {part.get_filename(): part.get_payload(decode=True) for part in parts} == {
        None: b"x|y",
        "upload.txt": "你好".encode(),
    }


async def test_the_model_is_not_asked_for_what_the_credential_or_a_binding_supplies(upstream, imported):
    parameters = [{"name": name, "in": "query", "required": True, "schema": {}} for name in ("key", "owner", "filter")]
    reach = await imported(
        {"parameters": parameters},
        method="get",
        components={"securitySchemes": {"k": {"type": "apiKey", "in": "query", "name": "key"}}},
        credentials={"api": {"query": {"key": "key-of-the-api"}}},
        entry={"credential": "api", "overrides": {"op": {"bind": {"owner": "me"}}}},
    )
    assert [(await reach.call("op", {"filter": each})).status for each in ({"owner": "you"}, "all")] == [
        "param_error",
        "ok",
    ]
    assert upstream.received[0].query == {"owner": ["me"], "filter": ["all"], "key": ["key-of-the-api"]}


async def test_a_credential_supplies_a_name_only_in_its_own_place(upstream, imported):
    parameters = [{"name": name, "in": "query", "required": True, "schema": {}} for name in ("access_token", "version")]
    credentials = {"api": {"query": {"access_token": "key-of-the-api"}, "headers": {"Version": "2024-01-01"}}}
    reach = await imported({"parameters": parameters}, credentials=credentials, entry={"credential": "api"})
    assert (await reach.call("op", {"version": "2"})).status == "ok"
    assert upstream.received[0].query == {"version": ["2"], "access_token": ["key-of-the-api"]}


@pytest.mark.parametrize(
    ("path", "place", "target"),
    [
        ("/{v:[0-9]{1,3}}", "path", "/api/7"),
        ("/{v+}", "Path", "/api/7"),
        ("/:v", "path", "/api/7"),
        ("{?v}", "query", "/api?v=7"),
        ("?a=b&v={v}", "query", "/api?a=b&v=7"),
    ],
)
async def test_a_path_as_a_router_writes_it(upstream, imported, path, place, target, caplog):
    parameter = {"name": "v", "in": place, "schema": {"type": "integer", "enum": ["7"], "maximum": float("inf")}}
    await (await imported({"parameters": [parameter]}, path=path)).call("op", {"v": 7})
    assert [each.target for each in upstream.received] == [target] and "api.json" not in caplog.text


async def test_a_parameter_that_the_path_fixes_is_not_asked_for(upstream, imported):
    parameter = {"name": "Action", "in": "query", "required": True, "schema": {}}
    await (await imported({"parameters": [parameter]}, path="?Action=List")).call("op")
    assert upstream.received[0].target == "/api?Action=List"


async def test_a_child_is_an_object_though_its_parent_lists_it(upstream, imported):
    cat = {"allOf": [{"$ref": "#/c/Pet"}, schema(lives="integer")]}
    pet = {**schema(name="string"), "oneOf": [{"$ref": "#/c/Cat"}, schema(breed="string")]}
    await (await imported(body({"$ref": "#/c/Cat"}), c={"Pet": pet, "Cat": cat})).call("op", {"name": "a", "lives": 9})
    assert upstream.received[0].json == {"name": "a", "lives": 9}


@pytest.mark.parametrize(
    ("content", "args", "sent"),
    [
        ({FORM: {"schema": {"type": "string"}}}, {"body": "a=1&b=2"}, b"a=1&b=2"),
        ({"*/*": {"schema": BINARY}}, {"body": PNG}, b"\0\xff"),
        ({each: {"schema": schema(f=BINARY)} for each in (FORM, MULTIPART)}, {"f": PNG}, b"\0\xff"),
        ({MULTIPART: {"schema": schema(f={}), "encoding": {"f": {"contentType": "image/*"}}}}, {"f": PNG}, b"\0\xff"),
    ],
)
async def test_what_is_not_data_arrives_as_it_is(upstream, imported, content, args, sent):
    await (await imported({"requestBody": {"content": content}})).call("op", args)
    assert sent in upstream.received[0].body.split(b"\r\n")
