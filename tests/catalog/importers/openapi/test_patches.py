import pytest

from support.openapi import request_body
from support.upstream import schema

JSON_PATCH = "application/json-patch+json"
MERGE = "application/merge-patch+json"
STRATEGIC = "application/strategic-merge-patch+json"
APPLY = "application/apply-patch+yaml"
OBJECT = {"type": "object"}
LIST = {"type": "array", "items": OBJECT}
CHANGE = {"replicas": 2, "note": None}
STEP = {"op": "replace", "path": "/replicas", "value": 2}


@pytest.mark.parametrize("version", ["2.0", "3.0.3"])
@pytest.mark.parametrize(
    ("offered", "value", "given", "media_type", "sent"),
    [
        ([APPLY, JSON_PATCH, MERGE, STRATEGIC], OBJECT, CHANGE, STRATEGIC, CHANGE),
        ([APPLY, JSON_PATCH, MERGE], OBJECT, CHANGE, MERGE, CHANGE),
        ([APPLY, JSON_PATCH, MERGE, STRATEGIC], OBJECT, [STEP], JSON_PATCH, [STEP]),
        ([MERGE, JSON_PATCH], {}, STEP, JSON_PATCH, [STEP]),
        ([MERGE, STRATEGIC], OBJECT, CHANGE, MERGE, CHANGE),
        ([JSON_PATCH, APPLY], OBJECT, CHANGE, APPLY, CHANGE),
        ([MERGE, JSON_PATCH], LIST, [STEP], JSON_PATCH, [STEP]),
        ([JSON_PATCH, "application/json"], OBJECT, CHANGE, "application/json", CHANGE),
        ([JSON_PATCH], OBJECT, [STEP], JSON_PATCH, [STEP]),
        ([JSON_PATCH], schema(op="string", path="string"), [STEP], JSON_PATCH, [STEP]),
        ([JSON_PATCH], OBJECT, CHANGE, None, None),
        ([JSON_PATCH], {}, CHANGE, None, None),
        ([JSON_PATCH, "application/vnd.api+json"], OBJECT, CHANGE, "application/vnd.api+json", CHANGE),
    ],
)
async def test_the_media_type_fits_the_body(upstream, imported, version, offered, value, given, media_type, sent):
    swagger = {"consumes": offered, "parameters": [{"name": "b", "in": "body", "required": True, "schema": value}]}
    reach = await imported(
        swagger if version == "2.0" else request_body(value, *offered), method="patch", version=version
    )
    assert (await reach.call("op", {"body": given})).status == ("ok" if sent else "param_error")
    assert [(each.headers["Content-Type"], each.json) for each in upstream.received] == [(media_type, sent)] * bool(
        sent
    )


async def test_each_media_type_keeps_its_own_schema(upstream, imported):
    content = {JSON_PATCH: {"schema": LIST}, MERGE: {"schema": schema(None, replicas="integer", note="string")}}
    reach = await imported({"requestBody": {"content": content}}, method="patch")
    statuses = [(await reach.call("op", {"body": each})).status for each in ([STEP], CHANGE, {"replicas": "many"})]
    assert statuses == ["ok", "ok", "param_error"]
    sent = [(each.headers["Content-Type"], each.json) for each in upstream.received]
    assert sent == [(JSON_PATCH, [STEP]), (MERGE, CHANGE)]


async def test_fields_go_as_a_merge_patch(upstream, imported):
    reach = await imported(
        request_body(schema(None, replicas="integer", note="string"), JSON_PATCH, MERGE), method="patch"
    )
    await reach.call("op", CHANGE)
    assert (upstream.received[0].headers["Content-Type"], upstream.received[0].json) == (MERGE, CHANGE)
